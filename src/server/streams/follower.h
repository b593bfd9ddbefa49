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

// The client's side of a stream. Calls that send throw Stopped once it has gone.
class StreamClient {
 public:
  virtual ~StreamClient() = default;

  // These only add to what is held. `write` leaves nothing of a row that it throws for.
  virtual void write(const Change& row, const TransactionInfo& transaction, Follower& from) = 0;
  // A named table has had no row so far. These are its columns today.
  virtual void introduce(const SchemaPtr& schema) = 0;
  // Rows have changed that cannot be given. `warning` says why, unless it is a cascade.
  virtual void write_gap(const Notice& /*notice*/, std::string_view /*warning*/,
                         Follower& /*from*/) {}

  [[nodiscard]] virtual bool wants_schema_of(const TableName& table) const = 0;
  virtual void note_ddl(const TransactionInfo& /*transaction*/) {}
  [[nodiscard]] virtual std::size_t held_bytes() const = 0;
  virtual void send_held(const net::OnStall& on_stall) = 0;
  // Between rows, at the latest by the time that it last returned.
  virtual Deadline attend(Follower& from) = 0;
  // Before each read of the source. If `is_idle`, nothing is held, and it may move the follower.
  virtual void between_transactions(Follower& /*from*/, bool /*is_idle*/) {}
};

// Leads one client through a source's changes, on the client's thread. It reconnects by itself, and
// lets go of the source while the client is not reading. Unlike a feed it has no clock and no
// checkpoint, so a thousand of them cost little.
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
  // Until it throws Stopped, or an Error that will not pass, or a source of files has ended.
  void run(StreamClient& client);

  // All three are just after the last row written. Until the source has been reached there is only
  // the text, which is empty.
  [[nodiscard]] Position position() const;
  [[nodiscard]] SourceCheckpoint checkpoint();
  [[nodiscard]] std::string_view position_text();

  // Closes the stream, for `run` to open another.
  void let_go();
  void move_to(SourceCheckpoint checkpoint);

 private:
  void find_start();
  void look_back_for_prepared();
  void follow(StreamClient& client);
  void deliver(Transaction& transaction, StreamClient& client);
  void handle(const Notice& notice, const TransactionInfo& transaction, StreamClient& client);
  void introduce_tables(StreamClient& client);
  void attend(StreamClient& client);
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
  Deadline attention_due_;
  Deadline introductions_due_ = Deadline::max();

  Buffer position_;
  // Where `position_` has its count, if the rest of it holds for the open transaction.
  std::optional<std::size_t> count_at_;
  std::string after_count_;
};

}  // namespace tailrace
