#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "feed/options.h"
#include "feed/topics.h"
#include "sink/sink.h"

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

  Outlet(Sink& sink, Checkpoint& state, const FeedOptions& options)
      : sink_{sink},
        topics_{state, options.full_table_name},
        shape_{options.shape},
        needs_keys_{sink.needs_keys()} {}

  void write_row(const Change& change, const Stamp& stamp) {
    if (change.schema.get() != schema_) [[unlikely]] {
      switch_to(change.schema);
    }
    message_.clear();
    plan_->encoder->append_value(message_, change, stamp);
    if (needs_keys_) {
      key_.clear();
      plan_->encoder->append_key(key_, change);
    }
    send(*plan_->topic, key_.view());
    ++written_.rows;
  }
  void write_ddl(const TableName& table, std::string_view statement, const Stamp& stamp);
  void write_scan_marker(const TableName& table, ScanMarker marker, const Stamp& stamp);
  void forget(const TableName& dropped);

  void idle();
  void commit(const Checkpoint& checkpoint, bool is_resolved);

  // The sink has failed, so what it took since the last commit is lost.
  [[nodiscard]] bool is_broken() const { return is_broken_; }
  [[nodiscard]] bool has_uncommitted() const { return has_uncommitted_; }
  [[nodiscard]] bool wants_commit() const { return sink_.wants_commit(); }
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
    call();
    is_broken_ = false;
  }

  void send(const Topics::Topic& topic, Bytes key = {}) {
    use_sink([&] { sink_.write({topic.first, topic.second.version, message_.view(), key}); });
    has_uncommitted_ = true;
    written_.bytes += message_.size() + 1;
  }

  Sink& sink_;
  Topics topics_;
  MessageShape shape_;
  std::unordered_map<const TableSchema*, Plan> plans_;
  const TableSchema* schema_ = nullptr;
  Plan* plan_ = nullptr;  // That of `schema_`.
  Buffer message_;
  Buffer key_;
  bool needs_keys_;
  Count written_;
  bool has_uncommitted_ = false;
  bool is_broken_ = false;
};

}  // namespace tailrace
