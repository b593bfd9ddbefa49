#pragma once

#include <memory>
#include <optional>
#include <string>

#include "change/schema_cache.h"
#include "format/message.h"
#include "format/records/json_records.h"
#include "server/streams/schema_lines.h"
#include "server/streams/stream_request.h"

namespace tailrace {

// An SSE comment, with its end.
[[nodiscard]] std::string sse_comment(std::string_view text);

// The body of an HTTP stream, as SSE or JSON lines. `request` outlives it.
class StreamText : public StreamClient {
 public:
  explicit StreamText(const StreamRequest& request) : request_{request} {}

  void write(const Change& row, const TransactionInfo& transaction, Follower& from) final;
  void write_schema(const SchemaPtr& schema) final { add_schema_line(schema, false); }
  void write_gap(const Notice& notice, std::string_view warning, Follower& from) final;
  void write_end(const TransactionInfo& transaction, Follower& from) final;
  [[nodiscard]] bool wants_schema_of(const TableName& table) const final;
  void note_ddl(const TransactionInfo& transaction) final { schema_lines_.note_ddl(transaction); }
  [[nodiscard]] std::size_t held_bytes() const final { return held_.size(); }
  void send_held(const net::OnStall& on_stall) final;
  Deadline tick(Follower& from) final;

  void add_failure(const Error& error);

 protected:
  virtual void transmit(Bytes bytes, const net::OnStall& on_stall) = 0;

 private:
  struct Plan {
    std::optional<records::JsonRecords> records;
    std::unique_ptr<RowEncoder> messages;
  };

  [[nodiscard]] Plan plan_for(const SchemaPtr& schema) const;
  void add_event(std::string_view name, const TableEvent& event, Follower& from);
  void add_id(std::string_view id);
  void add_schema_line(const SchemaPtr& schema, bool is_wide);

  const StreamRequest& request_;
  SchemaCache<Plan> plans_;
  SchemaLines schema_lines_{records::Dialect::funnel};
  Buffer held_;
  Deadline last_sent_ = Steady::now();
  bool has_id_ = false;
  std::string last_lone_id_;
};

}  // namespace tailrace
