#include "compat/adopt/sent_records.h"

#include <algorithm>
#include <utility>

namespace tailrace::migrate {
namespace {

constexpr std::int64_t first_tail_records = 64;
constexpr std::int64_t longest_tail_records = 1 << 20;
constexpr std::int64_t tail_growth = 4;

// The first of that name; empty if there is none.
Bytes header_of(const kafka::Record& record, const char* name) {
  rd_kafka_headers_t* headers = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  if (rd_kafka_message_headers(record.message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR ||
      rd_kafka_header_get(headers, 0, name, &value, &size) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    return {};
  }
  return {static_cast<const char*>(value), size};
}

// An outbox's row may give its record any time.
WallTime time_of(const kafka::Record& record) {
  constexpr std::chrono::milliseconds unit{1};
  const std::int64_t most = WallTime::max().time_since_epoch() / unit - 1;
  return WallTime{std::clamp<std::int64_t>(record.timestamp_ms, 0, most) * unit};
}

}  // namespace

SentRecords::SentRecords(KafkaCluster& cluster, const std::set<std::string>& topics,
                         RecordForm form)
    : cluster_{cluster}, form_{std::move(form)} {
  open(topics);
}

void SentRecords::open(const Names& names) {
  for (const std::string& name : names) {
    Topic& topic = topics_[name];
    for (const auto& [partition, span] : cluster_.spans(name))
      topic.tails[partition] = {span,
                                {std::max(span.begin, span.end - first_tail_records), span.end}};
  }
  read_tails(names);
}

void SentRecords::read_back_to(WallTime since) {
  since_ = since;
  Names all;
  for (const auto& [name, topic] : topics_) all.insert(name);
  read_back(std::move(all));
}

void SentRecords::add_topic(const std::string& topic) {
  if (topics_.contains(topic)) return;
  open({topic});
  read_back({topic});
}

void SentRecords::read_back(Names names) {
  while (!names.empty()) {
    std::erase_if(names, [&](const std::string& name) {
      bool is_longer = false;
      for (auto& [partition, tail] : topics_.at(name).tails) {
        const std::int64_t length = tail.read.end - tail.read.begin;
        if (!tail.first_time || *tail.first_time < since_ || tail.read.begin == tail.whole.begin ||
            length >= longest_tail_records) {
          continue;
        }
        tail.read.begin = std::max(tail.whole.begin, tail.read.end - length * tail_growth);
        is_longer = true;
      }
      return !is_longer;
    });
    read_tails(names);
  }
}

void SentRecords::read_tails(const Names& names) {
  std::map<kafka::Partition, kafka::Span> spans;
  for (const std::string& name : names) {
    Topic& topic = topics_.at(name);
    topic = {std::move(topic.tails)};
    for (auto& [partition, tail] : topic.tails) {
      tail = {tail.whole, tail.read};
      spans[partition] = tail.read;
    }
  }
  if (spans.empty()) return;
  cluster_.read(spans, kafka::Isolation::committed,
                [&](const kafka::Record& record) { note(record); });
}

void SentRecords::note(const kafka::Record& record) {
  const std::string& name = record.partition.topic;
  Topic& topic = topics_.at(name);
  Tail& tail = topic.tails.at(record.partition);
  const WallTime sent_at = time_of(record);
  if (sent_at >= topic.latest) {
    topic.latest = sent_at;
    last_keys_[name] = record.key.value_or("");
  }
  if (sent_at >= latest_) {
    latest_ = sent_at;
    has_context_headers_ = !header_of(record, "__debezium.context.connectorName").empty();
  }
  if (const auto awaited = std::exchange(tail.unfinished, std::nullopt)) {
    topic.whole.insert(*awaited);
    if (!record.value) return;
  }
  const auto id = form_.id_of(
      {name, record.key.value_or(""), record.value.value_or(""), header_of(record, "id"), sent_at});
  if (!id) return;
  if (!tail.first_time) tail.first_time = id->time;
  if (!newest_ || id->time >= newest_->time) newest_ = id;
  if (!id->is_unique) {
    topic.alike.emplace(id->hash, sent_at);
    rd_kafka_timestamp_type_t kind{};
    rd_kafka_message_timestamp(record.message, &kind);
    has_producers_times_ &= kind == RD_KAFKA_TIMESTAMP_CREATE_TIME;
  } else if (id->is_removal && form_.has_tombstones && record.key) {
    tail.unfinished = id->hash;
  } else {
    topic.whole.insert(id->hash);
  }
}

bool SentRecords::take(const RecordId& id) {
  const auto topic = topics_.find(id.topic);
  return topic != topics_.end() && !topic->second.whole.extract(id.hash).empty();
}

bool SentRecords::lacks_tombstone(const RecordId& id) const {
  const auto topic = topics_.find(id.topic);
  return topic != topics_.end() && std::ranges::any_of(topic->second.tails, [&](const auto& each) {
           return each.second.unfinished == id.hash;
         });
}

bool SentRecords::has_alike(const RecordId& id, WallTime since) const {
  const auto topic = topics_.find(id.topic);
  if (topic == topics_.end()) return false;
  const auto first = topic->second.alike.lower_bound({id.hash, since});
  return first != topic->second.alike.end() && first->first == id.hash;
}

std::optional<WallTime> SentRecords::take_alike(const RecordId& id, WallTime since) {
  if (!has_alike(id, since)) return std::nullopt;
  auto& alike = topics_.at(id.topic).alike;
  return alike.extract(std::prev(alike.upper_bound({id.hash, WallTime::max()}))).value().second;
}

std::size_t SentRecords::count_untaken(WallTime since) const {
  std::size_t count = 0;
  for (const auto& [name, topic] : topics_)
    count +=
        std::ranges::count_if(topic.alike, [&](const auto& each) { return each.second >= since; });
  return count;
}

bool SentRecords::has_grown() {
  for (const auto& [name, topic] : topics_) {
    for (const auto& [partition, tail] : topic.tails) {
      // One more may be the marker of a transaction that has just ended.
      if (span_of(cluster_.client, partition).end > tail.whole.end + 1) return true;
    }
  }
  return false;
}

}  // namespace tailrace::migrate
