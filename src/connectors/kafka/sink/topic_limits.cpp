#include "connectors/kafka/sink/topic_limits.h"

#include "base/text/text.h"

namespace tailrace::kafka {

TopicLimits::TopicLimits(const Config& settings, const SinkOptions& options,
                         std::size_t service_bytes, const Refusals& learned)
    : codec_{options.compression},
      level_{options.compression_level},
      stored_codec_{value_in(settings, "compression.type")} {
  if (stored_codec_ == "producer" || stored_codec_ == codec_) stored_codec_.clear();
  most_bytes_ = parse_number<std::size_t>(value_in(settings, "max.message.bytes"))
                    .value_or(largest_record_bytes);
  // Our codecs and librdkafka's differ by less than this.
  most_measured_bytes_ = most_bytes_ + (codec_ == "none" ? 0 : most_bytes_ / 16);
  for (const std::size_t bound : {largest_record_bytes, service_bytes, learned.most_bytes}) {
    most_bytes_ = std::min(most_bytes_, bound);
    most_measured_bytes_ = std::min(most_measured_bytes_, bound);
  }

  if (const std::string policy = value_in(settings, "cleanup.policy"); !policy.empty()) {
    needs_keys_ = lower_case(policy).find("compact") != std::string::npos;
  } else if (learned.needs_keys) {
    needs_keys_ = true;
  }
  if (value_in(settings, "message.timestamp.type") != "CreateTime") return;
  most_before_ms_ =
      parse_number<std::int64_t>(value_in(settings, "message.timestamp.before.max.ms"));
  most_after_ms_ = parse_number<std::int64_t>(value_in(settings, "message.timestamp.after.max.ms"));
}

std::size_t TopicLimits::measure(const RecordParts& record) const {
  const std::size_t sent = batch_bytes_of(record, codec_, level_);
  return stored_codec_.empty() ? sent : std::max(sent, batch_bytes_of(record, stored_codec_));
}

std::optional<std::size_t> TopicLimits::excess_of(const RecordParts& record) const {
  std::size_t plain = record.key.size() + record.value.size();
  for (const auto& [name, value] : record.headers) plain += name.size() + value.size();
  // The client queues a record before it compresses it.
  if (plain > largest_record_bytes) return plain;
  const std::size_t bytes = measure(record);
  return bytes > most_measured_bytes_ ? std::optional{bytes} : std::nullopt;
}

bool TopicLimits::takes_timestamp(std::int64_t timestamp_ms, WallTime now) const {
  if (timestamp_ms <= 0) return true;
  const std::int64_t ahead = timestamp_ms - now.time_since_epoch() / std::chrono::milliseconds{1};
  return ahead <= most_after_ms_.value_or(ahead) && -ahead <= most_before_ms_.value_or(-ahead);
}

}  // namespace tailrace::kafka
