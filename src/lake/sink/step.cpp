#include "lake/sink/step.h"

#include "base/text/text.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace::lake {

static_assert(sizeof(RowId) == 24);

Step Step::parse(Bytes bytes) {
  using stored::member;
  const Bytes head = bytes.substr(0, bytes.find('\n'));
  const Bytes ids = bytes.substr(std::min(head.size() + 1, bytes.size()));
  return stored::parse("batch in the lake", head, [&](const boost::json::value& record) {
    Step step{
        member<std::string>(record, "previous"), member<bool>(record, "replaces"),
        Layout::parse(record.at("schema").as_object(), member<std::vector<int>>(record, "key"),
                      member<int>(record, "last_id"))};
    if (ids.size() != member<std::size_t>(record, "removed") * sizeof(RowId))
      throw std::invalid_argument{"size"};
    step.removed.resize(ids.size() / sizeof(RowId));
    ids.copy(reinterpret_cast<char*>(step.removed.data()), ids.size());
    if (const boost::json::value* file = record.as_object().if_contains("data")) {
      step.data = {.path = member<std::string>(*file, "path"),
                   .rows = member<std::uint64_t>(*file, "rows"),
                   .bytes = member<std::uint64_t>(*file, "bytes"),
                   .encoded = from_hex(file->at("entry").as_string()).value()};
    }
    return step;
  });
}

std::string Step::bytes() const {
  boost::json::object record{{"version", stored::format_version},
                             {"previous", previous},
                             {"replaces", replaces},
                             {"schema", layout.schema()},
                             {"key", boost::json::value_from(layout.key)},
                             {"last_id", layout.last_id},
                             {"removed", removed.size()}};
  if (data) {
    record["data"] = {{"path", data->path},
                      {"rows", data->rows},
                      {"bytes", data->bytes},
                      {"entry", to_hex(data->encoded)}};
  }
  std::string text = boost::json::serialize(record) + '\n';
  text += Bytes{reinterpret_cast<const char*>(removed.data()), removed.size() * sizeof(RowId)};
  return text;
}

}  // namespace tailrace::lake
