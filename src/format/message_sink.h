#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "base/settings/settings.h"
#include "change/schema_cache.h"
#include "format/message.h"

namespace tailrace {

// The views last for one call.
struct Message {
  std::string_view topic;
  std::uint32_t schema_version = 1;
  Bytes value;  // Without a newline. Empty for a null one.
  Bytes key;    // For a sink that needs keys. Empty for a null one.
  const TableName* table = nullptr;
  bool is_row = true;  // The others, DDL and markers, stand in order with all of a table's rows.
  const Routing* routing = nullptr;  // In another program's envelope, and of a routed row.
  Bytes primary_key;                 // For `Keys::for_order`, where `key` is another.
  Bytes header_line;                 // Under `csv_header`: what goes before a run of such values.
  const RecordLayout* layout = nullptr;  // In a format of records.

  [[nodiscard]] bool has_routed_topic() const {
    return routing != nullptr && routing->is_named_by_row;
  }
};

// When a batch of messages goes out: at the first of these that is reached. Zero is no limit.
struct FlushLimits {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  Duration frequency{};

  // From the group `Flush` of a sink's config. Throws UsageError.
  [[nodiscard]] static FlushLimits take(Settings& flush) {
    const FlushLimits limits{flush.take_count("Messages").value_or(0),
                             flush.take_count("Bytes").value_or(0),
                             flush.take_duration("Frequency").value_or(Duration{})};
    if ((limits.messages > 1 || limits.bytes != 0) && limits.frequency == Duration{}) {
      flush.refuse("Frequency", "a duration such as \"1s\", as there is a limit of size");
    }
    return limits;
  }
};

// The base of sinks that deliver messages. It encodes the rows and events, and refuses those that
// the format cannot hold.
class MessageSink : public Sink {
 public:
  enum class Keys { in_value, apart, for_order };

  MessageSink(MessageShape shape, Keys keys) : shape_{std::move(shape)}, keys_{keys} {}

  std::size_t write(const RowEvent& row) final;
  std::size_t write(const TableEvent& event) final;
  void check(const RowEvent& row) final;
  void commit(const Commit& commit) final;

  // These two fail as `write` and `commit` do. `resolved` is the message, if there is to be one.
  virtual void send(const Message& message) = 0;
  virtual void commit_messages(const Commit& commit, Bytes resolved) = 0;
  // Throws Refused if `send` would.
  virtual void check_message(const Message& /*message*/) {}
  // Equal for topics that the destination does not keep apart, and that get an event only once.
  [[nodiscard]] virtual std::string place_of(std::string_view topic) const {
    return std::string{topic};
  }

 protected:
  [[nodiscard]] const MessageShape& shape() const { return shape_; }
  // For `recover`: some envelopes name the job.
  void set_job(const SinkRun& run) { shape_.job_id = run.job_id; }
  // In Avro, each topic has a resolved message of its own. Ends the view of any earlier one.
  [[nodiscard]] Bytes resolved_for(std::string_view topic, const Commit& commit);

  // For a sink that writes all values as one run of lines, and so need not copy them. The first
  // keeps the value at hand. The second's result is valid until the next value is encoded.
  void keep_line() {
    values_.append('\n');
    kept_bytes_ = values_.size();
  }
  [[nodiscard]] Bytes take_lines() {
    return values_.view().substr(0, std::exchange(kept_bytes_, 0));
  }
  [[nodiscard]] std::size_t kept_bytes() const { return kept_bytes_; }

 private:
  struct Encoders {
    std::unique_ptr<RowEncoder> row;
    std::unique_ptr<RowEncoder> key;  // Null unless the key is another than the row's.
    std::string header_line;
    RecordLayout layout;
  };

  [[nodiscard]] Encoders& encoders_for(const RowEvent& row);
  [[nodiscard]] Encoders make_encoders(const RowEvent& row) const;
  std::size_t write_compatible(const RowEvent& row, Encoders& encoders);
  [[nodiscard]] Message encode(const RowEvent& row, Encoders& encoders, const Routing* routing);
  [[nodiscard]] Message encode(const TableEvent& event);
  void add_route(const RowEvent& row, Encoders& encoders, Message& message);

  // Unlike truncating, clearing gives back the memory of an outsized value.
  void start_value() { kept_bytes_ == 0 ? values_.clear() : values_.truncate(kept_bytes_); }
  [[nodiscard]] Bytes value() const { return values_.view().substr(kept_bytes_); }

  MessageShape shape_;
  Keys keys_;
  SchemaCache<Encoders> encoders_;
  SchemaCache<std::map<std::string, Encoders, std::less<>>> encoders_by_topic_;
  Buffer values_;  // The kept lines, and then the value at hand.
  std::size_t kept_bytes_ = 0;
  Buffer key_;
  Buffer primary_key_;
  Routing routing_;
  RecordLayout event_layout_;
};

}  // namespace tailrace
