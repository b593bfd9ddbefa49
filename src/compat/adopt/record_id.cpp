#include "compat/adopt/record_id.h"

#include <algorithm>
#include <boost/json.hpp>

namespace tailrace::migrate {
namespace {

constexpr std::size_t max_record_depth = 300;

// The schema is most of a record, and holds no such member.
Bytes without_schema(Bytes value) {
  constexpr Bytes payload = R"(,"payload":)";
  const std::size_t at = value.find(payload);
  if (!value.starts_with(R"({"schema":)") || at == Bytes::npos) return value;
  return value.substr(at + payload.size(), value.size() - at - payload.size() - 1);
}

// Debezium's truncation can leave half of a surrogate pair, which the parser would refuse. Ours and
// theirs get the same other character in its place.
std::string without_surrogates(Bytes value) {
  std::string text{value};
  for (std::size_t at = 0; (at = text.find("\\u", at)) != std::string::npos;) {
    at += 2;
    if (text[at] == 'D' || text[at] == 'd') text[at] = '0';
  }
  return text;
}

boost::json::value member_at(const boost::json::value& record, std::string_view pointer) {
  boost::json::error_code error;
  const boost::json::value* found = record.find_pointer(pointer, error);
  return found != nullptr ? *found : nullptr;
}

std::size_t hash_of_parts(const boost::json::array& parts) {
  return std::hash<std::string>{}(boost::json::serialize(parts));
}

WallTime time_in(const boost::json::value& count, Duration unit) {
  const std::int64_t most = WallTime::max().time_since_epoch() / unit;
  return WallTime{std::clamp<std::int64_t>(count.is_int64() ? count.get_int64() : 0, 0, most) *
                  unit};
}

RecordId id_of_envelope(const RecordParts& parts, const boost::json::value& record) {
  const auto member = std::bind_front(member_at, std::cref(record));
  const boost::json::value file = member("/source/file");
  const boost::json::value offset = member("/source/pos");
  RecordId id{hash_of_parts({parts.topic, std::hash<Bytes>{}(parts.key), member("/op"),
                             member("/source/server_id"), file, offset, member("/source/row")}),
              time_in(member("/source/ts_ms"), std::chrono::milliseconds{1}), member("/op") == "d"};
  if (member("/op") != "r" && file.is_string() && offset.is_int64())
    id.coordinate = {file.get_string().c_str(), static_cast<std::uint64_t>(offset.get_int64())};
  return id;
}

std::optional<RecordId> id_of_maxwells(const boost::json::value& record) {
  const auto member = std::bind_front(member_at, std::cref(record));
  if (member("/xid").is_null() || (member("/xoffset").is_null() && member("/commit").is_null()))
    return std::nullopt;
  return RecordId{hash_of_parts({member("/database"), member("/table"), member("/type"),
                                 member("/ts"), member("/xid"), member("/xoffset")}),
                  time_in(member("/ts"), std::chrono::seconds{1})};
}

}  // namespace

std::optional<RecordId> RecordForm::id_of(RecordParts record) const {
  std::string key_json;
  std::string value_json;
  if (key_as_json) record.key = key_json = key_as_json(record.key);
  if (value_as_json) record.value = value_json = value_as_json(record.value);
  const std::string value = without_surrogates(without_schema(record.value));
  boost::json::error_code error;
  boost::json::value parsed = boost::json::parse(value, error, {}, {.max_depth = max_record_depth});
  const bool is_event = has_outbox && !record.event_id.empty();
  std::optional<RecordId> id;
  if (!is_event && member_at(parsed, "/op").is_string() &&
      member_at(parsed, "/source").is_object()) {
    id = id_of_envelope(record, parsed);
  } else if (keeps_envelopes) {
    id = id_of_maxwells(parsed);
  } else {
    if (boost::json::object* row = parsed.if_object()) {
      for (const std::string& field : unsteady_fields) row->stable_erase(field);
    }
    const std::hash<Bytes> hash;
    id = RecordId{.hash = hash_of_parts({hash(record.key), hash(record.event_id),
                                         error ? hash(value) : hash(serialize(parsed))}),
                  .time = record.sent_at,
                  .is_unique = is_event};
  }
  if (id) id->topic = record.topic;
  return id;
}

}  // namespace tailrace::migrate
