#pragma once

#include "base/text/time_text.h"
#include "connectors/kafka/sink/destination.h"
#include "connectors/kafka/sink/record_size.h"

namespace tailrace::kafka {

// Which records a topic takes, by its settings and by what its broker has refused.
class TopicLimits {
 public:
  static constexpr std::size_t largest_record_bytes = 63 << 20;
  static constexpr const char* setting_names[] = {"max.message.bytes",
                                                  "cleanup.policy",
                                                  "compression.type",
                                                  "message.timestamp.type",
                                                  "message.timestamp.before.max.ms",
                                                  "message.timestamp.after.max.ms"};

  TopicLimits() = default;
  // `settings` is empty if this user may not read them.
  TopicLimits(const Config& settings, const SinkOptions& options, std::size_t service_bytes,
              const Refusals& learned);

  // A batch of this size is taken, compressed or not.
  [[nodiscard]] std::size_t most_bytes() const { return most_bytes_; }
  // The record's size as the broker will measure it. It takes compressing the record.
  [[nodiscard]] std::size_t measure(const RecordParts& record) const;
  // That size, if it is too much. A record that is too close to call is left to the broker.
  [[nodiscard]] std::optional<std::size_t> excess_of(const RecordParts& record) const;

  [[nodiscard]] bool needs_keys() const { return needs_keys_.value_or(false); }
  [[nodiscard]] bool may_need_keys() const { return !needs_keys_; }
  [[nodiscard]] bool takes_timestamp(std::int64_t timestamp_ms, WallTime now) const;

 private:
  std::size_t most_bytes_ = largest_record_bytes;
  std::size_t most_measured_bytes_ = largest_record_bytes;
  std::string codec_;
  std::optional<std::int64_t> level_;
  std::string stored_codec_;  // If the broker compresses anew, it measures that too.
  std::optional<bool> needs_keys_;
  std::optional<std::int64_t> most_before_ms_;
  std::optional<std::int64_t> most_after_ms_;
};

}  // namespace tailrace::kafka
