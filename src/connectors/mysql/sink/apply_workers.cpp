#include "connectors/mysql/sink/apply_workers.h"

#include "base/crash_point.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/sink/exact_write.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t most_queued_bytes = 16 << 20;
// How long the last commit may take after a stop request.
constexpr Duration grace = std::chrono::seconds{10};
constexpr Duration clash_patience = std::chrono::seconds{3};

}  // namespace

ApplyWorkers::ApplyWorkers(const Target& target, unsigned count, std::uint64_t job_id,
                           const std::stop_token& stop)
    : target_{target},
      job_id_{job_id},
      feed_stop_{stop},
      sessions_(std::min(count, most_workers)),
      pool_{most_workers} {
  // A distant target takes many round trips to log in to, and the owner has others to make.
  pool_.post([this](unsigned worker) { connect(worker); }, 0);
}

void ApplyWorkers::apply(Batch batch, Turn turn) {
  const auto held = std::make_shared<Batch>(std::move(batch));
  submit({.bytes = held->weight(), .run = [held](Connection& to) { held->apply(to); }}, turn);
}

void ApplyWorkers::run(std::function<void(Connection&)> work, std::size_t bytes) {
  submit({.bytes = bytes, .run = std::move(work)}, Turn::ordered);
}

void ApplyWorkers::drain() {
  await([&] { return queued_ == 0; });
}

void ApplyWorkers::commit(Progress progress, HeldParts::Difference parts, bool may_lag) {
  const std::size_t bytes = progress.checkpoint.record.size();
  auto run = [this, progress = std::move(progress), parts = std::move(parts)](Connection& to) {
    crash_point("before-checkpoint");
    commit_progress(to, job_id_, progress, parts);
    crash_point("after-checkpoint");
  };
  submit({.bytes = bytes, .run = std::move(run), .commits = true}, Turn::scanned);
  const std::uint64_t ended = open_++;
  current_ = may_lag && !*target_.is_serial ? (current_ + 1) % sessions_.size() : 0;
  await([&] { return committed_ + (may_lag ? sessions_.size() + 1 : 0) >= ended; });
}

std::size_t ApplyWorkers::lagging() {
  std::uint64_t committed = 0;
  pool_.update([&] { committed = committed_; });
  return open_ - 1 - committed;
}

void ApplyWorkers::submit(Work work, Turn turn) {
  // The transaction that must have committed before this work runs.
  const std::uint64_t after = turn == Turn::ordered || work.commits ? open_ - 1
                              : turn == Turn::scanned ? std::min(last_ordered_, open_ - 1)
                                                      : 0;
  if (turn != Turn::scanned) last_ordered_ = open_;
  await([&] { return queued_bytes_ < most_queued_bytes; });
  pool_.update([&] {
    ++queued_;
    queued_bytes_ += work.bytes;
  });

  auto task = [this, after, transaction = open_, work = std::move(work)](unsigned worker) {
    try {
      Connection& connection = connection_of(worker);
      pool_.wait([&] { return committed_ >= after; });
      work.run(connection);
    } catch (const LockError&) {
      *target_.is_serial = true;
      throw;
    } catch (const KeyClash& clash) {
      if (may_pass(worker)) throw TransientError{clash.what()};
      throw;
    }
    pool_.update([&] {
      --queued_;
      queued_bytes_ -= work.bytes;
      if (work.commits) committed_ = transaction;
    });
  };
  pool_.post(std::move(task), current_);
}

// A row may have come from a tenant whose own job has yet to delete it there.
bool ApplyWorkers::may_pass(unsigned worker) {
  if (!target_.is_shared() || !has_other_writers(connection_of(worker), job_id_)) return false;
  std::atomic<Deadline>& first = *target_.clashed_at;
  const Deadline now = Steady::now();
  if (now > first.load() + 10 * clash_patience) first = now;
  return now < first.load() + clash_patience;
}

void ApplyWorkers::await(const std::function<bool()>& condition) {
  while (!pool_.wait(condition, Steady::now() + std::chrono::milliseconds{200})) {
    if (feed_stop_.stop_requested() && !pool_.wait(condition, Steady::now() + grace))
      throw Stopped{};
  }
}

void ApplyWorkers::connect(unsigned worker) try {
  std::unique_ptr<Connection>& connection = sessions_[worker].connection;
  if (!connection)
    connection = target_.connect(pool_.closing().get_token(), Connection::Statements::many);
} catch (const TooManyConnections&) {
  if (worker != 0) *target_.is_serial = true;
  throw;
}

// A session is registered only now, when those of earlier runs have been ended.
Connection& ApplyWorkers::connection_of(unsigned worker) {
  connect(worker);
  Session& session = sessions_[worker];
  if (!session.is_registered) register_session(*session.connection, job_id_, worker);
  session.is_registered = true;
  return *session.connection;
}

}  // namespace tailrace::mysql
