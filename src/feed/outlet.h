#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "feed/options.h"
#include "feed/topics.h"
#include "sink/sink.h"
#include "source/source.h"

namespace tailrace {

// Turns what a feed delivers into messages, and hands them to its sink.
//
// An Error from here that leaves `is_broken` false is about that one message, of which nothing
// was written.
class Outlet {
 public:
  struct Count {
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
  };

  Outlet(Source& source, Sink& sink, Checkpoint& state, const FeedOptions& options)
      : source_{source},
        sink_{sink},
        topics_{state, options.full_table_name},
        shape_{options.shape},
        needs_keys_{sink.needs_keys()},
        tables_{sink.tables()} {}

  void write_row(const Change& change, const Stamp& stamp, bool is_scanned = false) {
    if (tables_ != nullptr) [[unlikely]] {
      return apply_row(change, is_scanned);
    }
    if (change.schema.get() != schema_) [[unlikely]] {
      switch_to(change.schema);
    }
    if (shape_.is_borrowed()) [[unlikely]] {
      return write_borrowed(change, stamp);
    }
    send_row(change, stamp, nullptr);
  }
  void write_ddl(const TableName& table, std::string_view statement, const Stamp& stamp);
  // Writes nothing in an envelope that has no such message.
  void write_gap(const Notice& notice, const Stamp& stamp);
  void write_scan_marker(const TableName& table, ScanMarker marker, const Stamp& stamp);
  void forget(const TableName& dropped);

  // These matter only to a sink that keeps tables.
  [[nodiscard]] bool applies_ddl() const { return tables_ != nullptr; }
  void apply_ddl(const Notice& notice);
  void expect_scan(const TableName& table);
  void begin_scan(const TableName& table, bool is_rescan);

  // Returns when to call it again at the latest.
  Deadline idle();
  void commit(const Checkpoint& checkpoint, bool is_resolved, bool may_lag);

  // The sink or the catalog has failed, so what was written since the last commit is lost.
  [[nodiscard]] bool is_broken() const { return is_broken_; }
  [[nodiscard]] bool has_uncommitted() const { return has_uncommitted_; }
  [[nodiscard]] bool wants_commit() const { return sink_.wants_commit(); }
  [[nodiscard]] bool may_repeat() const { return sink_.may_repeat(); }
  [[nodiscard]] Count written() const { return written_; }

 private:
  struct Plan {
    SchemaPtr schema;  // Keeps the address from being used again.
    std::unique_ptr<RowEncoder> encoder;
    Topics::Topic* topic = nullptr;
    std::uint64_t columns_digest = 0;
  };

  void switch_to(const SchemaPtr& schema);
  void forget_plans();

  template <typename Call>
  void use_sink(Call call) {
    is_broken_ = true;
    try {
      call();
    } catch (const MessageRefused&) {
      is_broken_ = false;
      throw;
    }
    is_broken_ = false;
  }

  void apply_row(const Change& change, bool is_scanned);
  void write_borrowed(const Change& change, const Stamp& stamp);

  void send_row(const Change& change, const Stamp& stamp, const Routing* routing) {
    message_.clear();
    plan_->encoder->append_value(message_, change, stamp);
    if (needs_keys_) encode_key(change);
    send(*plan_->topic, {.key = key_.view(), .table = &schema_->name, .routing = routing});
    ++written_.rows;
  }

  void encode_key(const Change& change) {
    key_.clear();
    plan_->encoder->append_key(key_, change);
  }

  void send(const Topics::Topic& topic, Message message) {
    message.topic = topic.first;
    message.schema_version = topic.second.version;
    message.value = message_.view();
    use_sink([&] { sink_.write(message); });
    has_uncommitted_ = true;
    written_.bytes += message_.size() + 1;
  }

  Source& source_;
  Sink& sink_;
  Topics topics_;
  MessageShape shape_;
  std::unordered_map<const TableSchema*, Plan> plans_;
  const TableSchema* schema_ = nullptr;
  Plan* plan_ = nullptr;  // That of `schema_`.
  Buffer message_;
  Buffer key_;
  bool needs_keys_;
  TableSink* tables_;
  Count written_;
  bool has_uncommitted_ = false;
  bool is_broken_ = false;
};

}  // namespace tailrace
