#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "change/schema_cache.h"
#include "feed/source.h"
#include "server/net/channel.h"
#include "sql/projection.h"

namespace tailrace {

// What a server offers to the clients of its streams.
struct StreamSources {
  // By its name. Throws UsageError.
  std::function<std::unique_ptr<Source>(const std::string& name, const std::stop_token&)> open;
  std::vector<TablePattern> streamable;
};

struct Subscription {
  StreamOptions options;
  bool accepts_binlog_filter = true;
  PositionSpec start = Earliest{};
  CoordinateMode mode = CoordinateMode::file;
  bool is_resumed = false;  // Its tables need not exist any more.

  // Adds `db.table`, which may end in a version as in `db.table.000002`. Throws UsageError.
  void add_table(std::string_view text, std::string_view default_database);
};

// A GTID as a record has it, or MySQL's `UUID:NUMBER`. Throws UsageError.
[[nodiscard]] PositionSpec parse_first_gtid(std::string_view text);

class Follower;

// The client's side of a stream. Calls that send throw Stopped once the client has gone.
class StreamClient {
 public:
  virtual ~StreamClient() = default;

  // These three only add to the held bytes. If `write` throws, it adds nothing of the row.
  virtual void write(const Change& row, const TransactionInfo& transaction, Follower& from) = 0;
  // Gives the current schema of a named table that has had no row so far.
  virtual void write_schema(const SchemaPtr& schema) = 0;
  // Rows have changed that cannot be delivered. `warning` says why, unless it is a cascade.
  virtual void write_gap(const Notice& /*notice*/, std::string_view /*warning*/,
                         Follower& /*from*/) {}

  // Under `StreamOptions::reads_ends`, after a transaction of which something has been written.
  virtual void write_end(const TransactionInfo& /*transaction*/, Follower& /*from*/) {}

  [[nodiscard]] virtual bool wants_schema_of(const TableName& table) const = 0;
  virtual void note_ddl(const TransactionInfo& /*transaction*/) {}
  [[nodiscard]] virtual std::size_t held_bytes() const = 0;
  virtual void send_held(const net::OnStall& on_stall) = 0;
  // Periodic work, such as keep-alives. Called between rows; returns when it is next due.
  virtual Deadline tick(Follower& from) = 0;
  // Before each read of the source. If `is_idle`, nothing is held, and `from` may be moved.
  virtual void between_transactions(Follower& /*from*/, bool /*is_idle*/) {}
};

// Streams a source's changes to one client, on the client's thread. It reconnects by itself, and
// closes the stream while the client is not reading. Unlike a feed it has no clock and stores no
// checkpoint, so a thousand followers cost little.
class Follower {
 public:
  // Throws UnknownTable.
  Follower(std::unique_ptr<Source> source, Subscription subscription,
           const std::vector<TablePattern>& streamable, std::stop_token stop);
  // With the subscription of `model`, which has been opened.
  Follower(std::unique_ptr<Source> source, const Follower& model, SourceCheckpoint start,
           std::stop_token stop);

  // Tries the start once, so that a refusal can come before any output. Throws Error.
  void open();
  // Returns when a source of files ends. Throws Stopped, or an Error that is not transient.
  void run(StreamClient& client);

  // All three are just after the last row written. Until the source has been reached there is only
  // the text, which is empty.
  [[nodiscard]] Position position() const;
  [[nodiscard]] SourceCheckpoint checkpoint();
  [[nodiscard]] std::string_view position_text();

  // After either, `run` opens another stream.
  void close_stream();
  void move_to(SourceCheckpoint checkpoint);

 private:
  void find_start();
  void look_back_for_prepared();
  void follow(StreamClient& client);
  void deliver(Transaction& transaction, StreamClient& client);
  void handle(const Notice& notice, const TransactionInfo& transaction, StreamClient& client);
  void write_missing_schemas(StreamClient& client);
  void tick(StreamClient& client);
  void send(StreamClient& client);

  std::unique_ptr<Source> source_;
  Subscription subscription_;
  std::stop_token stop_;
  std::optional<SourceCheckpoint> checkpoint_;  // Out of date while there is a stream.
  std::unique_ptr<Stream> stream_;
  std::optional<std::stop_callback<std::function<void()>>> wake_at_stop_;
  Transaction* transaction_ = nullptr;
  SchemaCache<Projection> projections_;
  bool may_lack_prepared_ = false;
  // Whether the open transaction has given a message. Unset until one has been read.
  std::optional<bool> owes_end_;
  Deadline next_tick_;
  Deadline schemas_due_ = Deadline::max();

  Buffer position_;
  // Where `position_` has its count, if the rest of it holds for the open transaction.
  std::optional<std::size_t> count_at_;
  std::string after_count_;
};

}  // namespace tailrace
