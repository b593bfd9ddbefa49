// Why a client loses nothing and gets nothing twice.
//
//   Joining  Between transactions the stream notes its position, and how many of its held bytes lie
//            before that. A client joins only at a position equal to its own, and is not sent those
//            bytes. A client that is ahead waits for the stream to get there.
//   Sharing  Every subscriber is offered every later byte, in order.
//   Leaving  Bytes that a socket does not take stay with its connection, to be sent first. The
//            subscriber is given the stream's checkpoint, which is just after those very bytes.

#include "server/streams/shared_stream.h"

#include <pthread.h>

#include <condition_variable>
#include <list>
#include <set>
#include <thread>

#include "base/log.h"
#include "server/streams/stream_text.h"

namespace tailrace {
namespace {

// A send costs the same for one row as for many, so with more subscribers rows gather for longer.
constexpr Duration gathering_time_per_subscriber = std::chrono::microseconds{30};
constexpr std::size_t most_gathered_bytes = 32 << 10;
constexpr Duration longest_wait_to_join = std::chrono::milliseconds{100};

}  // namespace

class SharedStream final : public StreamText {
 public:
  struct Subscriber {
    enum class State { waiting, joined, refused, left_behind, ended };

    http::Exchange& exchange;
    Position position;
    State state = State::waiting;
    std::size_t sent_bytes = 0;  // Of those that the stream holds.
    std::shared_ptr<const SourceCheckpoint> left_at;
    std::condition_variable_any state_changed;
  };

  SharedStream(std::shared_ptr<const StreamRequest> request, const Follower& model,
               SourceCheckpoint start, const StreamSources& sources)
      : StreamText{*request},
        request_{std::move(request)},
        follower_{sources.open(request_->source, stop_.get_token()), model, start,
                  stop_.get_token()},
        boundary_{std::move(start.position)},
        thread_{[this] { run(); }} {}

  ~SharedStream() override {
    stop_.request_stop();
    thread_.join();
  }

  [[nodiscard]] bool has_ended() {
    const std::lock_guard lock{mutex_};
    return has_ended_;
  }

  // Returns the checkpoint at which the subscriber was left behind, or nothing if it did not join.
  std::optional<SourceCheckpoint> serve(Subscriber& subscriber, Follower& own,
                                        const std::stop_token& stop) {
    using enum Subscriber::State;
    std::unique_lock lock{mutex_};
    if (has_ended_) return std::nullopt;
    const auto unsubscribe = [&](void*) {
      if (!lock) lock.lock();
      subscribers_.remove(&subscriber);
    };
    const std::shared_ptr<void> at_exit{nullptr, unsubscribe};
    subscribers_.push_back(&subscriber);
    try_to_join(subscriber);
    subscriber.state_changed.wait_for(lock, stop, longest_wait_to_join,
                                      [&] { return subscriber.state != waiting; });
    if (subscriber.state == waiting || subscriber.state == refused) return std::nullopt;

    lock.unlock();
    own.close_stream();
    lock.lock();
    subscriber.state_changed.wait(lock, stop, [&] { return subscriber.state != joined; });
    if (subscriber.state == ended) std::rethrow_exception(ending_);
    if (subscriber.state == joined) throw Stopped{};
    return *subscriber.left_at;
  }

 private:
  void run() {
    pthread_setname_np(pthread_self(), "shared-stream");
    const log::QuietRepeats quiet;
    std::exception_ptr ending = std::make_exception_ptr(Stopped{});
    try {
      follower_.run(*this);
    } catch (...) {
      ending = std::current_exception();
    }
    // After a failure the position may count a row that was not written, so no subscriber gets it.
    {
      const std::lock_guard lock{mutex_};
      has_ended_ = true;
      ending_ = std::move(ending);
    }
    send_held({});
    const std::lock_guard lock{mutex_};
    for (Subscriber* subscriber : subscribers_) {
      if (subscriber->state == Subscriber::State::waiting)
        set_state(*subscriber, Subscriber::State::refused);
      if (subscriber->state == Subscriber::State::joined)
        set_state(*subscriber, Subscriber::State::ended);
    }
  }

  static void set_state(Subscriber& subscriber, Subscriber::State state) {
    subscriber.state = state;
    subscriber.state_changed.notify_one();
  }

  void try_to_join(Subscriber& subscriber) {
    if (subscriber.state != Subscriber::State::waiting || !boundary_) return;
    if (subscriber.position == *boundary_) {
      subscriber.sent_bytes = bytes_before_boundary_;
      set_state(subscriber, Subscriber::State::joined);
    } else if (boundary_->coordinate.has_reached(subscriber.position.coordinate)) {
      set_state(subscriber, Subscriber::State::refused);
    } else {
      has_waiting_ = true;
    }
  }

  void between_transactions(Follower& from, bool /*is_idle*/) override {
    const std::lock_guard lock{mutex_};
    has_waiting_ |= !boundary_;
    boundary_ = from.position();
    bytes_before_boundary_ = held_bytes();
    if (!std::exchange(has_waiting_, false)) return;
    for (Subscriber* subscriber : subscribers_) try_to_join(*subscriber);
  }

  void transmit(Bytes bytes, const net::OnStall& /*on_stall*/) override {
    Deadline next_send = Steady::now();
    {
      const std::lock_guard lock{mutex_};
      boundary_.reset();
      std::shared_ptr<const SourceCheckpoint> checkpoint;
      for (Subscriber* subscriber : subscribers_) {
        if (subscriber->state != Subscriber::State::joined) continue;
        next_send += gathering_time_per_subscriber;
        const Bytes due = bytes.substr(std::exchange(subscriber->sent_bytes, 0));
        if (subscriber->exchange.offer(due) || has_ended_) continue;
        if (!checkpoint)
          checkpoint = std::make_shared<const SourceCheckpoint>(follower_.checkpoint());
        subscriber->left_at = checkpoint;
        set_state(*subscriber, Subscriber::State::left_behind);
      }
    }
    if (bytes.size() < most_gathered_bytes) std::this_thread::sleep_until(next_send);
  }

  std::shared_ptr<const StreamRequest> request_;
  std::stop_source stop_;
  Follower follower_;

  std::mutex mutex_;
  std::list<Subscriber*> subscribers_;
  std::optional<Position> boundary_;  // Where clients can join. Reset when bytes are sent.
  std::size_t bytes_before_boundary_ = 0;
  bool has_waiting_ = false;
  bool has_ended_ = false;
  std::exception_ptr ending_;

  std::thread thread_;
};

void SharingGroup::subscribe(http::Exchange& exchange, Follower& follower,
                             const StreamRequest& request, const StreamSources& sources) {
  std::shared_ptr<SharedStream> shared;
  {
    const std::lock_guard lock{mutex_};
    shared = shared_.lock();
    if (!shared || shared->has_ended()) {
      shared_ = shared = std::make_shared<SharedStream>(
          std::make_shared<const StreamRequest>(request), follower, follower.checkpoint(), sources);
    }
  }
  SharedStream::Subscriber subscriber{exchange, follower.position()};
  std::optional<SourceCheckpoint> left_at =
      shared->serve(subscriber, follower, exchange.request().stop);
  if (!left_at) return;
  follower.move_to(std::move(*left_at));
  shared.reset();
  exchange.send({}, {});
}

std::shared_ptr<SharingGroup> SharingGroups::of(const StreamRequest& request) {
  const Subscription& subscription = request.subscription;
  std::set<std::string> tables;
  for (const TablePattern& table : subscription.options.filter.tables) tables.insert(table.text());
  for (const auto& each : subscription.options.first_versions) {
    tables.insert(request.shown_name(each.first));
  }
  std::string key = fmt::format(
      "{} {} {} {} {} {} {} {} {}", subscription.options.reads_ends,
      std::holds_alternative<StartingWith>(subscription.start), request.is_sse, request.is_wrapped,
      subscription.options.before_images, subscription.options.accept_current_schema,
      subscription.mode == CoordinateMode::gtid, request.source.size(), request.source);
  for (const std::string& table : tables) key += "," + table;
  for (const TablePattern& table : subscription.options.filter.ignored_statement_tables)
    key += " " + table.text();

  const std::lock_guard lock{mutex_};
  std::erase_if(groups_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<SharingGroup> group = groups_[key].lock();
  if (!group) groups_[key] = group = std::make_shared<SharingGroup>();
  return group;
}

}  // namespace tailrace
