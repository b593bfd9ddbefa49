#pragma once

#include <functional>
#include <optional>

#include "format/records/avro_records.h"
#include "format/records/json_records.h"
#include "server/streams/follower.h"
#include "server/streams/schema_lines.h"

namespace tailrace::cdc {

// One table's schemas and records, as JSON lines or as Avro container files.
class CdcClient final : public StreamClient {
 public:
  // `listen` is called now and then, and throws Stopped if the client has asked to close.
  // `after_first_schema`, if given, is called once the first schema is sent, before any record.
  CdcClient(net::Channel& channel, records::Dialect dialect, unsigned first_version,
            std::function<void()> listen, std::function<void()> after_first_schema);

  void write(const Change& row, const TransactionInfo& transaction, Follower& from) override;
  [[nodiscard]] bool wants_schema_of(const TableName&) const override { return !schema_; }
  void write_schema(const SchemaPtr& schema) override { use(schema, false); }
  void note_ddl(const TransactionInfo& transaction) override {
    schema_lines_.note_ddl(transaction);
  }
  [[nodiscard]] std::size_t held_bytes() const override { return held_.size() + block_.size(); }
  void send_held(const net::OnStall& on_stall) override;
  Deadline tick(Follower& from) override;

 private:
  void use(const SchemaPtr& schema, bool is_wide);
  void end_block();

  net::Channel& channel_;
  records::Dialect dialect_;
  unsigned first_version_;
  std::function<void()> listen_;
  std::function<void()> after_first_schema_;
  Deadline next_listen_;
  SchemaLines schema_lines_;
  SchemaPtr schema_;
  std::optional<records::JsonRecords> json_;
  std::optional<records::AvroRecords> avro_;
  Buffer held_;
  Buffer block_;  // Avro records that follow `held_`.
  std::uint64_t block_count_ = 0;
};

}  // namespace tailrace::cdc
