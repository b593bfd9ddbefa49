#include "compat/adopt/sent_records.h"

#include <boost/json.hpp>

namespace tailrace::migrate {
namespace {

constexpr std::int64_t first_tail_records = 64;
constexpr std::int64_t longest_tail_records = 1 << 20;
constexpr std::int64_t tail_growth = 4;

}  // namespace

std::optional<RecordId> RecordId::of(std::string_view topic, Bytes key, Bytes value) {
  boost::json::error_code error;
  // The schema is most of a record, and holds no such member.
  constexpr Bytes payload = R"(,"payload":)";
  if (const std::size_t at = value.find(payload);
      value.starts_with(R"({"schema":)") && at != Bytes::npos) {
    value = value.substr(at + payload.size(), value.size() - at - payload.size() - 1);
  }
  const boost::json::value record = boost::json::parse(value, error, {}, {.max_depth = 300});
  const auto member = [&](std::string_view pointer) {
    const boost::json::value* found = record.find_pointer(pointer, error);
    return found != nullptr ? *found : nullptr;
  };
  const auto id = [&](const boost::json::array& parts, const boost::json::value& when,
                      Duration unit) {
    const std::int64_t most = WallTime::max().time_since_epoch() / unit;
    const std::int64_t count =
        std::clamp<std::int64_t>(when.is_int64() ? when.get_int64() : 0, 0, most);
    return RecordId{std::hash<std::string>{}(boost::json::serialize(parts)), WallTime{count * unit},
                    member("/op") == "d"};
  };
  if (member("/op").is_string()) {
    const boost::json::value file = member("/source/file");
    const boost::json::value offset = member("/source/pos");
    RecordId found = id({topic, std::hash<Bytes>{}(key), member("/op"), member("/source/server_id"),
                         file, offset, member("/source/row")},
                        member("/source/ts_ms"), std::chrono::milliseconds{1});
    if (member("/op") != "r" && file.is_string() && offset.is_int64())
      found.coordinate = {file.get_string().c_str(),
                          static_cast<std::uint64_t>(offset.get_int64())};
    return found;
  }
  if (member("/xid").is_null() || (member("/xoffset").is_null() && member("/commit").is_null())) {
    return std::nullopt;
  }
  return id({member("/database"), member("/table"), member("/type"), member("/ts"), member("/xid"),
             member("/xoffset")},
            member("/ts"), std::chrono::seconds{1});
}

SentRecords::SentRecords(KafkaCluster& cluster, const std::set<std::string>& topics,
                         bool has_tombstones)
    : cluster_{cluster}, has_tombstones_{has_tombstones} {
  for (const std::string& topic : topics) spans_.merge(cluster.spans(topic));
  tails_ = spans_;
  for (auto& [partition, tail] : tails_)
    tail.begin = std::max(tail.begin, tail.end - first_tail_records);
  read_tails();
}

void SentRecords::read_back_to(WallTime since) {
  while (lengthen_tails(since)) read_tails();
}

bool SentRecords::lengthen_tails(WallTime since) {
  bool is_longer = false;
  for (const auto& [partition, first_time] : first_times_) {
    kafka::Span& tail = tails_.at(partition);
    const std::int64_t begin = spans_.at(partition).begin;
    const std::int64_t length = tail.end - tail.begin;
    if (first_time < since || tail.begin == begin || length >= longest_tail_records) continue;
    tail.begin = std::max(begin, tail.end - length * tail_growth);
    is_longer = true;
  }
  return is_longer;
}

void SentRecords::read_tails() {
  whole_.clear();
  first_times_.clear();
  std::map<std::string, std::int64_t> latest_ms;  // By topic.
  std::map<kafka::Partition, std::size_t> awaiting_tombstone;
  cluster_.read(tails_, kafka::Isolation::committed, [&](const kafka::Record& record) {
    if (std::int64_t& latest = latest_ms[record.partition.topic]; record.timestamp_ms >= latest) {
      latest = record.timestamp_ms;
      last_keys_[record.partition.topic] = record.key.value_or("");
    }
    const auto awaited = awaiting_tombstone.extract(record.partition);
    if (awaited) whole_.insert(awaited.mapped());
    const auto id =
        RecordId::of(record.partition.topic, record.key.value_or(""), record.value.value_or(""));
    if (!id) return;
    first_times_.emplace(record.partition, id->time);
    if (!newest_ || id->time >= newest_->time) newest_ = id;
    if (id->is_removal && has_tombstones_ && record.key) {
      awaiting_tombstone[record.partition] = id->hash;
    } else {
      whole_.insert(id->hash);
    }
  });
  unfinished_.clear();
  for (const auto& [partition, hash] : awaiting_tombstone) unfinished_.insert(hash);
}

bool SentRecords::take(const RecordId& id) { return !whole_.extract(id.hash).empty(); }

bool SentRecords::has_grown() {
  // One more may be the marker of a transaction that has just ended.
  return std::ranges::any_of(spans_, [&](const auto& each) {
    return span_of(cluster_.client, each.first).end > each.second.end + 1;
  });
}

}  // namespace tailrace::migrate
