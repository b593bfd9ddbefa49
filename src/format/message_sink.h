#pragma once

#include <memory>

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
  const Routing* routing = nullptr;  // In another program's envelope.
};

// The base of sinks that deliver messages. It encodes the rows and events, and refuses those that
// the format cannot hold.
class MessageSink : public Sink {
 public:
  enum class Keys { in_value, apart };

  MessageSink(MessageShape shape, Keys keys)
      : shape_{std::move(shape)}, needs_keys_{keys == Keys::apart} {}

  std::size_t write(const RowEvent& row) final;
  std::size_t write(const TableEvent& event) final;
  void commit(const Commit& commit) final;

  // These two fail as `write` and `commit` do. `resolved` is the message, if there is to be one.
  virtual void send(const Message& message) = 0;
  virtual void commit_messages(const Commit& commit, Bytes resolved) = 0;

 protected:
  [[nodiscard]] const MessageShape& shape() const { return shape_; }

 private:
  MessageShape shape_;
  bool needs_keys_;
  SchemaCache<std::unique_ptr<RowEncoder>> encoders_;
  Buffer value_;
  Buffer key_;
};

}  // namespace tailrace
