#include "feed/dead_letters.h"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <tuple>
#include <utility>

#include "base/log.h"
#include "change/gap.h"
#include "feed/former_names.h"
#include "feed/pause.h"

namespace tailrace {
namespace {

[[noreturn]] void throw_lost(const GapError& loss) {
  throw TableError{{.kind = Pause::Kind::lost_letters, .cause = loss.what()}, {}};
}

}  // namespace

void DeadLetters::recover(bool accept_loss) try {
  const PendingLetters& pending = state_.pending_letters.value();
  if (options_.dead_letters && options_.dead_letters->identity == pending.place) {
    open({.notes = pending.notes, .clock = state_.clock, .accept_loss = accept_loss});
    sink_.reset();
  } else if (!accept_loss) {
    throw TableError{{.kind = Pause::Kind::lost_letters,
                      .cause = fmt::format(
                          "dead letters are staged in {}, and dead_letters no longer leads there",
                          pending.place)},
                     Fix{"give that dead_letters once more, so that they are published"}};
  }
  state_.pending_letters.reset();
} catch (const GapError& loss) {
  throw_lost(loss);
}

std::size_t DeadLetters::write(const RowEvent& row, const RowRefused& refusal) {
  if (!sink_) {
    first_time_ = row.stamp.updated;
    open({.clock = first_time_});
  }
  Change change = row.change;
  const Shown& shown = shown_.get(change.schema, [&] { return shown_of(*row.change.schema); });
  std::vector<Value> before{change.before.begin(), change.before.end()};
  std::vector<Value> after{change.after.begin(), change.after.end()};
  for (const std::size_t column : shown.withheld) {
    if (!before.empty()) before[column] = {};
    if (!after.empty()) after[column] = {};
  }
  change.schema = shown.schema;
  change.before = before;
  change.after = after;
  const std::string table = change.schema->name.text();
  const std::size_t bytes = sink_->write({.change = change,
                                          .topic = {table, row.topic.schema_version},
                                          .stamp = row.stamp,
                                          .refusal = refusal.what()});
  if (uncommitted_++ == 0) first_cause_ = refusal.what();
  return bytes;
}

void DeadLetters::commit(std::function<void()> commit_feed) {
  commit_feed_ = std::move(commit_feed);
  try {
    sink_->commit({.clock = first_time_.next_tick()});
  } catch (const GapError& loss) {
    if (commit_feed_) throw;  // It is the feed's own sink's.
    throw_lost(loss);
  }
  sink_.reset();
  state_.pending_letters.reset();
  log::warn("{} {} went to the dead letters in {}: {}", uncommitted_,
            uncommitted_ == 1 ? "row" : "rows", options_.dead_letters.value().identity,
            first_cause_);
  uncommitted_ = 0;
}

void DeadLetters::save_checkpoint(const StoredCheckpoint& /*checkpoint*/, Bytes notes) {
  state_.pending_letters =
      PendingLetters{options_.dead_letters.value().identity, std::string{notes}};
  commit_feed_();
  commit_feed_ = nullptr;
}

void DeadLetters::open(SinkRun run) {
  run.job_id = run_.job_id;
  run.epoch = run_.epoch;
  run.store = this;
  sink_ = options_.dead_letters.value().open(run_.stop);
  sink_->recover(run);
}

DeadLetters::Shown DeadLetters::shown_of(const TableSchema& schema) const {
  const SinkTraits& traits = options_.sink;
  TableSchema copy = schema;
  std::vector<std::size_t> withheld;
  for (std::size_t i = 0; i < copy.columns.size(); ++i) {
    Column& column = copy.columns[i];
    const bool is_unselected = column.is_hidden && traits.omits_keys && !traits.shows_keys;
    if (!is_unselected && !is_masked(schema.name, column, traits.masks)) continue;
    column.is_hidden = true;
    withheld.push_back(i);
  }
  return {std::make_shared<const TableSchema>(std::move(copy)), std::move(withheld)};
}

std::pair<std::string, Fix> about_dead_letters(const Error& error) {
  const auto reworded = [](std::string text) {
    boost::replace_all(text, "the sink URI", "that URI");
    return text;
  };
  return {"cannot use dead_letters: " + reworded(error.what()), Fix{reworded(error.fix().text)}};
}

void probe_dead_letters(const FeedOptions& options, const std::stop_token& stop) try {
  if (options.dead_letters) options.dead_letters->open(stop)->probe();
} catch (const UsageError& error) {
  throw std::make_from_tuple<UsageError>(about_dead_letters(error));
} catch (const Error& error) {
  throw std::make_from_tuple<Error>(about_dead_letters(error));
}

void publish_pending_letters(const FeedOptions& options, FeedStore& store, const StoredFeed& stored,
                             Checkpoint& state, bool accept_loss, const std::stop_token& stop) {
  if (!state.pending_letters) return;
  DeadLetters{options, {store.job_id(), stored.epoch, stop}, state}.recover(accept_loss);
  store.save_checkpoint(state.store([&] { return store.takes_parts(); }), stored.sink_notes);
}

}  // namespace tailrace
