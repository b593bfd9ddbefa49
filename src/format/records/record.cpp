#include "format/records/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/position/numbering.h"
#include "format/json/value_writer.h"

namespace tailrace::records {
namespace {

constexpr std::array<std::string_view, 6> avro_names{"int",    "long",   "float",
                                                     "double", "string", "bytes"};

std::string plain_name(const std::string& name, Dialect dialect) {
  std::string plain = name;
  std::ranges::replace_if(
      plain, [](char c) { return !is_alphanumeric(c); }, '_');
  if (dialect == Dialect::avro && (plain.empty() || is_digit(plain.front()))) {
    plain.insert(plain.begin(), '_');
  }
  const auto clashes = [&](std::string_view own) { return equal_ignoring_case(own, plain); };
  const bool is_taken = std::ranges::any_of(fixed_fields, clashes) ||
                        (dialect == Dialect::funnel && clashes("table"));
  return is_taken ? plain + "_" : plain;
}

Field type_of(const Column& column) {
  const std::string word = lower_case(column.declared.type);
  const bool is_unsigned = column.declared.is_unsigned;
  switch (column.type) {
    case ColumnType::float32: return {.type = AvroType::float32};
    case ColumnType::float64: return {.type = AvroType::float64};
    case ColumnType::signed_integer:
    case ColumnType::unsigned_integer:
    case ColumnType::decimal: break;  // As every number from MaxScale is.
    default: {
      const bool is_bytes = word.ends_with("text") || word.ends_with("blob") || word == "binary";
      return {.type = is_bytes ? AvroType::bytes : AvroType::string};
    }
  }
  if (word == "bigint") return {.type = AvroType::int64, .may_overflow = is_unsigned};
  if (word == "int" || word == "integer") {
    return {.type = is_unsigned ? AvroType::int64 : AvroType::int32};
  }
  if (word.ends_with("int")) return {.type = AvroType::int32};
  if (word == "float") return {.type = AvroType::float32};
  return {.type = AvroType::float64, .may_overflow = word != "double"};
}

std::string quoted_text(std::string_view text) { return without_braces(json_quoted(text)); }

}  // namespace

Head::Head(const Change& change, const TransactionInfo& transaction) {
  const MariadbGtid gtid = number_of(transaction);
  const auto second = std::chrono::floor<std::chrono::seconds>(transaction.commit_time);
  numbers = {gtid.domain, gtid.server_id, gtid.sequence, change.image_number,
             static_cast<std::uint64_t>(second.time_since_epoch().count())};
  if (change.kind == Change::Kind::remove) {
    event_type = change.is_half_of_update ? 1 : 3;
  } else {
    event_type = change.is_half_of_update ? 2 : 0;
  }
}

bool Head::is_wide() const { return std::ranges::max(numbers) > INT32_MAX; }

std::vector<Field> fields_of(const TableSchema& schema, Dialect dialect) {
  // A column whose name needs no change keeps it, wherever it stands.
  std::set<std::string> taken;
  for (const Column& column : schema.columns) {
    if (plain_name(column.name, dialect) == column.name) taken.insert(column.name);
  }
  std::vector<Field> fields;
  for (const Column& column : schema.columns) {
    Field& field = fields.emplace_back(type_of(column));
    field.name = plain_name(column.name, dialect);
    if (field.name == column.name) continue;
    while (!taken.insert(field.name).second) field.name += '_';
  }
  return fields;
}

std::string fields_json(const TableSchema& schema, Dialect dialect, bool is_wide) {
  std::string text = "[";
  for (std::size_t i = 0; i + 1 < fixed_fields.size(); ++i) {
    text += fmt::format(R"({{"name":"{}","type":"{}"}},)", fixed_fields.at(i),
                        is_wide ? "long" : "int");
  }
  text += fmt::format(
      R"({{"name":"event_type","type":{{"type":"enum","name":"EVENT_TYPES","symbols":["{}"]}}}})",
      fmt::join(event_types, R"(",")"));
  const std::vector<Field> fields = fields_of(schema, dialect);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    const Declaration& declared = schema.columns[i].declared;
    text += fmt::format(
        R"(,{{"name":"{}","type":["null","{}"{}],"real_type":{},"length":{},"unsigned":{}}})",
        field.name, avro_names.at(static_cast<std::size_t>(field.type)),
        field.may_overflow && dialect == Dialect::avro ? R"(,"string")" : "",
        quoted_text(declared.type), declared.length, declared.is_unsigned);
  }
  return text + "]";
}

std::string schema_json(const SchemaLabel& label, std::string_view fields) {
  return fmt::format(
      R"({{"namespace":"MaxScaleChangeDataSchema.avro","type":"record","name":"ChangeRecord",)"
      R"("table":{},"database":{},"version":{},"gtid":"{}","fields":{}}})",
      quoted_text(label.table), quoted_text(label.database), label.version, to_text(label.last_ddl),
      fields);
}

std::string without_braces(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '{' || c == '}') {
      escaped += c == '{' ? R"(\u007b)" : R"(\u007d)";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace tailrace::records
