#include "sink/mysql/lanes.h"

#include "base/crash_point.h"
#include "source/mysql/time_zone.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t most_queued_bytes = 12 << 20;
// After a stop, so that the last commit can finish, but not hang.
constexpr Duration grace = std::chrono::seconds{10};

}  // namespace

Lanes::Lanes(const Target& target, unsigned count, std::uint64_t job_id,
             const std::stop_token& stop)
    : target_{target}, job_id_{job_id}, feed_stop_{stop}, lanes_(std::min(count, most_lanes)) {}

Lanes::~Lanes() {
  {
    const std::lock_guard lock{mutex_};
    closing_.request_stop();
    changed_.notify_all();
  }
  for (Lane& lane : lanes_) lane.thread = {};
}

void Lanes::apply(Batch batch, bool is_ordered) {
  const auto held = std::make_shared<Batch>(std::move(batch));
  submit({.bytes = held->bytes(), .run = [held](Connection& to) { held->apply(to); }}, is_ordered);
}

void Lanes::execute(std::string sql) {
  submit({.run =
              [sql = std::move(sql)](Connection& to) {
                const ApplicationZone zone{to};
                to.execute(sql);
              }},
         true);
}

void Lanes::commit(Progress progress, bool may_lag) {
  submit({.bytes = progress.checkpoint.size(),
          .run =
              [this, progress = std::move(progress)](Connection& to) {
                write_progress(to, job_id_, progress);
                crash_point("before-checkpoint");
                to.execute("COMMIT");
                crash_point("after-checkpoint");
              },
          .commits = true},
         false);
  const std::uint64_t ended = open_++;
  current_ = may_lag && !*target_.is_serial ? (current_ + 1) % lanes_.size() : 0;
  std::unique_lock lock{mutex_};
  await(lock, [&] { return committed_ + (may_lag ? lanes_.size() + 1 : 0) >= ended; });
}

void Lanes::submit(Work work, bool is_ordered) {
  work.transaction = open_;
  work.after = is_ordered || work.commits ? open_ - 1 : std::min(last_ordered_, open_ - 1);
  if (is_ordered) last_ordered_ = open_;
  std::unique_lock lock{mutex_};
  await(lock, [&] { return queued_bytes_ < most_queued_bytes; });
  queued_bytes_ += work.bytes;
  Lane& lane = lanes_[current_];
  lane.queue.push_back(std::move(work));
  if (!lane.thread.joinable()) lane.thread = std::jthread{&Lanes::serve, this, current_};
  changed_.notify_all();
}

void Lanes::await(std::unique_lock<std::mutex>& lock, const std::function<bool()>& condition) {
  const auto is_over = [&] { return failure_ || condition(); };
  while (!changed_.wait_for(lock, std::chrono::milliseconds{200}, is_over)) {
    if (feed_stop_.stop_requested() && !changed_.wait_for(lock, grace, is_over)) throw Stopped{};
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Lanes::serve(unsigned lane) try {
  const std::unique_ptr<Connection> connection = target_.connect(closing_.get_token());
  enlist(*connection, job_id_, lane);
  connection->execute("SET autocommit = 0");
  std::deque<Work>& queue = lanes_[lane].queue;
  for (std::unique_lock lock{mutex_};;) {
    changed_.wait(lock, [&] {
      return closing_.stop_requested() || (!queue.empty() && committed_ >= queue.front().after);
    });
    if (closing_.stop_requested()) return;
    const Work work = std::move(queue.front());
    queue.pop_front();
    lock.unlock();
    try {
      work.run(*connection);
    } catch (const LockError&) {
      *target_.is_serial = true;
      throw;
    }
    lock.lock();
    queued_bytes_ -= work.bytes;
    if (work.commits) committed_ = work.transaction;
    changed_.notify_all();
  }
} catch (...) {
  const std::lock_guard lock{mutex_};
  if (!failure_) failure_ = std::current_exception();
  changed_.notify_all();
}

}  // namespace tailrace::mysql
