// Gives one text to both sides of MaxScale's CDC protocol, and to the readers of URLs and of Avro
// schemas and records. Lines that are accepted from MaxScale must come out as JSON records, which
// read back the same.

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "compat/adopt/offsets_file.h"
#include "compat/maxscale/line_reader.h"
#include "compat/maxscale/table_positions.h"
#include "format/avro/record_reader.h"
#include "format/avro/registry.h"
#include "format/records/avro_records.h"
#include "format/records/json_records.h"
#include "json_check.h"
#include "server/cdc/messages.h"
#include "server/cdc/users.h"
#include "server/streams/stream_request.h"

namespace tailrace {
namespace {

const TableName table{"db", "t"};

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s\n", what);
  std::abort();
}

void may_refuse(auto read) {
  try {
    read();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the one way to refuse.
  }
}

void as_client(std::string input) {
  const cdc::Login login = cdc::parse_login(input);
  if (login.state == cdc::Login::State::whole) {
    require(login.proof.size() == cdc::hash_bytes && login.user.size() <= cdc::max_user_bytes &&
                from_hex(input.substr(0, login.size)) == login.user + ":" + login.proof,
            "login");
    input.erase(0, login.size);
  }
  while (const auto message = cdc::take_message(input)) {
    const cdc::Command command = cdc::parse_command(*message);
    may_refuse([&] { Subscription{}.add_table(command.table, "db"); });
    may_refuse([&] { std::ignore = parse_first_gtid(command.gtid); });
  }
}

void pass_on(const maxscale::Record& record) {
  const std::vector<Value> row = record.values();
  const records::Head head{{.image_number = record.event_number}, {.gtid = record.gtid}};
  Buffer out;
  for (const auto dialect : {records::Dialect::funnel, records::Dialect::json}) {
    out.clear();
    records::JsonRecords{record.schema, dialect, "db.t"}.append(out, head, row);
    const std::string fields = records::fields_json(*record.schema, dialect, head.is_wide());
    require(is_json_line(out.view()) && is_json_line(records::schema_json({}, fields)), "JSON");
  }
  const auto again = maxscale::LineReader{table}.read(out.view());
  require(again && again->gtid == record.gtid && again->cells.size() == row.size(), "record");
  for (std::size_t i = 0; i < row.size(); ++i) {
    const auto& [was, is] = std::tie(record.cells[i], again->cells[i]);
    require(is == was || is == was.value_or("") + ".0", "value");
  }
  may_refuse([&] { records::AvroRecords{record.schema}.append(out, head, row); });
}

void as_maxscale(std::string_view input) {
  maxscale::LineReader reader{table};
  for (const std::string_view line : split(input, '\n')) {
    std::optional<maxscale::Record> record;
    may_refuse([&] { record = reader.read(line); });
    if (record) pass_on(*record);
  }
}

void as_offsets_file(std::string_view input) {
  may_refuse([&] { std::ignore = migrate::parse_offsets_file(input); });
}

void as_registry(std::string_view input) {
  const Cut schema = cut(input, '\n');
  may_refuse(
      [&] { std::ignore = avro::RecordReader{schema.before}.json_of(schema.after.value_or("")); });
  may_refuse([&] { std::ignore = avro::RegistryAddress::parse(input); });
  may_refuse([&] {
    const avro::SchemaOutline outline{input};
    std::ignore = outline.changes_since(avro::SchemaOutline{R"("long")"});
  });
}

void as_url(const std::string& input) {
  may_refuse([&] { std::ignore = StreamRequest{{.query = input}, {}, "db"}; });
  may_refuse([&] { std::ignore = maxscale::marks_in(Position::parse(input), {&table, 1}); });
}

}  // namespace
}  // namespace tailrace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input{reinterpret_cast<const char*>(data), size};
  tailrace::as_client(input);
  tailrace::as_maxscale(input);
  tailrace::as_url(input);
  tailrace::as_registry(input);
  tailrace::as_offsets_file(input);
  return 0;
}
