#include "server/streams/follower.h"

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "base/workers/retry.h"
#include "change/position/numbering.h"
#include "feed/notice_policy.h"

namespace tailrace {
namespace {

constexpr std::size_t block_bytes = 64 << 10;
// How long a row may be held while the source is busy with other tables.
constexpr Duration longest_hold = std::chrono::milliseconds{20};
// A table's first row brings the schema that fits it, so the current schema is only a fallback.
constexpr Duration wait_for_first_rows = std::chrono::milliseconds{500};
constexpr std::size_t max_version_digits = 6;

}  // namespace

void Subscription::add_table(std::string_view text, std::string_view default_database) {
  text = trim_typed(text);
  const std::size_t dot = text.rfind('.');
  const std::string_view ending = text.substr(dot + 1);
  const bool has_version =
      dot != text.find('.') && all_digits(ending) && ending.size() <= max_version_digits;
  for (TablePattern& table :
       parse_tables(has_version ? text.substr(0, dot) : text, default_database)) {
    options.filter.tables.push_back(std::move(table));
  }
  const TablePattern& last = options.filter.tables.back();
  if (!has_version || last.has_wildcard()) return;
  options.first_versions[{last.database.name(), last.table.name()}] =
      parse_number<unsigned>(ending).value_or(0);
}

PositionSpec parse_first_gtid(std::string_view text) {
  const Fix fix{
      "give one, as DOMAIN-SERVER_ID-SEQUENCE or UUID:NUMBER; to start after a set, use since"};
  GtidSet set;
  try {
    set = GtidSet::parse(text);
  } catch (const UsageError&) {
    throw UsageError{quoted_excerpt(text) + " is not a GTID", fix};
  }
  if (set.mariadb().size() == 1) {
    const MariadbGtid gtid = set.mariadb().begin()->second;
    return gtid.sequence == 0 ? PositionSpec{Earliest{}} : StartingWith{gtid};
  }
  if (set.mysql().size() == 1) {
    const auto& [source, intervals] = *set.mysql().begin();
    if (intervals.front().first == intervals.back().last) {
      return StartingWith{number_of(MysqlGtid{source, intervals.front().first}, 0)};
    }
  }
  throw UsageError{quoted_excerpt(text) + " is not a single GTID", fix};
}

Follower::Follower(std::unique_ptr<Source> source, Subscription subscription,
                   const std::vector<TablePattern>& streamable, std::stop_token stop)
    : source_{std::move(source)}, subscription_{std::move(subscription)}, stop_{std::move(stop)} {
  require_streamable(subscription_.options.filter.tables, streamable);
  subscription_.options.filter.bounds = streamable;
}

Follower::Follower(std::unique_ptr<Source> source, const Follower& model, SourceCheckpoint start,
                   std::stop_token stop)
    : source_{std::move(source)},
      subscription_{model.subscription_},
      stop_{std::move(stop)},
      checkpoint_{std::move(start)},
      may_lack_prepared_{model.may_lack_prepared_} {}

void Follower::find_start() {
  const WallTime asked = std::chrono::system_clock::now();
  PositionSpec& start = subscription_.start;
  try {
    source_->prepare(subscription_.options.filter,
                     {.mode = subscription_.mode,
                      .is_new = !subscription_.is_resumed,
                      .log = {.accept_binlog_filter = subscription_.accepts_binlog_filter},
                      .start = start});
    checkpoint_ = {source_->resolve(start, subscription_.mode)};
  } catch (const TransientError&) {
    // Fix `now` at the time of the request, or changes made until the retry would be skipped.
    if (const auto* ago = std::get_if<FromNow>(&start)) start = asked + ago->offset;
    if (std::holds_alternative<Now>(start)) start = asked;
    throw;
  }
  schemas_due_ = Steady::now() + wait_for_first_rows;
  may_lack_prepared_ = std::holds_alternative<StartingWith>(start);
}

// A client that resumes by GTID cannot tell us which XA transactions were prepared before it.
void Follower::look_back_for_prepared() {
  transaction_->put_back();
  close_stream();
  checkpoint_.value().position.xa_from =
      source_->resolve(Earliest{}, subscription_.mode).coordinate;
  may_lack_prepared_ = false;
}

void Follower::open() {
  if (!checkpoint_) find_start();
  stream_ = source_->stream(*checkpoint_, subscription_.options);
  wake_at_stop_.emplace(stop_, [this] { stream_->wake(); });
}

void Follower::close_stream() {
  if (stream_) checkpoint_ = stream_->checkpoint();
  wake_at_stop_.reset();
  transaction_ = nullptr;
  stream_.reset();
  source_->rest();
}

void Follower::move_to(SourceCheckpoint checkpoint) {
  close_stream();
  checkpoint_ = std::move(checkpoint);
  owes_end_.reset();
}

void Follower::run(StreamClient& client) {
  for (Backoff backoff{first_retry_wait, longest_retry_wait};;) {
    std::optional<Deadline> opened;
    try {
      if (!stream_) open();
      opened = Steady::now();
      follow(client);
      if (stream_) return send(client);
    } catch (const TransientError& error) {
      close_stream();
      log::warn("{}; streams are trying again", error.what());
      if (opened && Steady::now() - *opened > longest_retry_wait) backoff.reset();
      for (const Deadline again = Steady::now() + backoff.next(); Steady::now() < again;) {
        tick(client);
        sleep_for(std::min(again, next_tick_) - Steady::now(), stop_);
      }
    }
  }
}

// Returns at the source's end, or once the stream is closed.
void Follower::follow(StreamClient& client) {
  using enum Stream::Step::State;
  tick(client);
  Deadline next_send = Steady::now() + longest_hold;
  for (bool is_idle = false; stream_;) {
    if (stop_.stop_requested()) throw Stopped{};
    source_->rest();
    client.between_transactions(*this, is_idle);
    if (!stream_) return;
    const Stream::Step step =
        stream_->advance(is_idle ? std::min(next_tick_, schemas_due_) : Deadline{});
    if (step.state == ended) return;
    if (step.transaction != nullptr) deliver(*step.transaction, client);
    const Deadline now = Steady::now();
    if (std::exchange(is_idle, step.state == idle)) next_send = now + longest_hold;
    if (!stream_ || (!is_idle && now < next_send)) continue;
    if (now >= schemas_due_) write_missing_schemas(client);
    tick(client);
    next_send = Steady::now() + longest_hold;
  }
}

void Follower::deliver(Transaction& transaction, StreamClient& client) {
  transaction_ = &transaction;
  count_at_.reset();
  // A client that resumes inside a transaction has had its position from a message.
  if (!owes_end_) owes_end_ = transaction.count() != 0;
  while (const Change* change = transaction.next()) {
    if (change->kind == Change::Kind::notice) {
      if (may_lack_prepared_ && transaction.info().two_phase &&
          change->notice->kind == Notice::Kind::rows_unlogged) {
        return look_back_for_prepared();
      }
      handle(*change->notice, transaction.info(), client);
    } else {
      try {
        Projection& projection = projections_.get(change->schema, [&] {
          return Projection{change->schema, subscription_.options.filter};
        });
        client.write(projection.apply(*change), transaction.info(), *this);
        owes_end_ = true;
      } catch (const DecodeError& error) {
        throw DecodeError{placed(change->schema->name, transaction.info().name(), error.what()),
                          error.fix()};
      }
    }
    if (client.held_bytes() < block_bytes) continue;
    if (stop_.stop_requested()) throw Stopped{};
    send(client);
    if (!stream_) return;
  }
  transaction_ = nullptr;
  if (owes_end_ == true && subscription_.options.reads_ends)
    client.write_end(transaction.info(), *this);
  owes_end_ = false;
}

void Follower::handle(const Notice& notice, const TransactionInfo& transaction,
                      StreamClient& client) {
  if (notice.is_ddl()) client.note_ddl(transaction);
  const FeedOptions defaults;
  const Reaction reaction = NoticePolicy{defaults, subscription_.options.filter}.react_to(notice);
  if (reaction.kind == Reaction::Kind::none) return;
  const Error error{placed(notice.table, transaction.name(), reaction.cause), reaction.fix};
  if (reaction.kind == Reaction::Kind::halt) throw Error{error};
  if (!reaction.cause.empty()) log::warn("{}", describe(error));
  if (reaction.kind != Reaction::Kind::gap) return;
  client.write_gap(notice, reaction.cause.empty() ? "" : error.what(), *this);
  owes_end_ = true;
}

void Follower::write_missing_schemas(StreamClient& client) {
  for (const TablePattern& table : subscription_.options.filter.tables) {
    const TableName name{table.database.name(), table.table.name()};
    if (table.has_wildcard() || !client.wants_schema_of(name)) continue;
    if (const SchemaPtr schema = source_->schema(name))
      client.write_schema(Projection{schema, subscription_.options.filter}.schema());
  }
  schemas_due_ = Deadline::max();
}

void Follower::tick(StreamClient& client) {
  next_tick_ = client.tick(*this);
  send(client);
}

// A stalled client must not hold a binlog dump, and maybe a large transaction, that others need.
void Follower::send(StreamClient& client) {
  if (client.held_bytes() != 0) client.send_held([this] { close_stream(); });
}

Position Follower::position() const {
  return stream_ ? stream_->position() : checkpoint_.value().position;
}

SourceCheckpoint Follower::checkpoint() {
  return stream_ ? stream_->checkpoint() : checkpoint_.value();
}

std::string_view Follower::position_text() {
  const Delivered delivered =
      transaction_ != nullptr ? transaction_->delivered_so_far() : Delivered{};
  if (delivered.changes != 0 && count_at_) {
    position_.truncate(*count_at_);
    position_.advance_to(write_delivered(position_.room(max_delivered_bytes), delivered));
    position_.append(after_count_);
    return position_.view();
  }
  position_.clear();
  count_at_.reset();
  if (!checkpoint_) return {};
  const std::string text = position().text();
  position_.append(text.empty() ? "''" : text);
  if (delivered.changes != 0) {
    count_at_ = text.find('/');
    after_count_ = text.substr(std::min(text.find('@', *count_at_), text.size()));
  }
  return position_.view();
}

}  // namespace tailrace
