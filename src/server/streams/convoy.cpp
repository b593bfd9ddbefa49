// Why a client loses nothing and gets nothing twice.
//
//   Joining  Between transactions the convoy notes its position, and how many of the bytes that it
//            holds lie before that. A client joins only at a position equal to its own, and is not
//            sent those bytes. One that is ahead waits for the convoy to get there.
//   Riding   Every rider is offered every later byte, in order.
//   Leaving  What a socket does not take stays with the rider's connection, to be sent first. The
//            rider is given the convoy's bookmark, which is just after those very bytes.

#include "server/streams/convoy.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <set>
#include <thread>

#include "base/log.h"
#include "server/streams/stream_text.h"

namespace tailrace {
namespace {

// A send costs the same for one row as for many, so with more riders rows gather for longer.
constexpr Duration gathering_time_per_rider = std::chrono::microseconds{30};
constexpr std::size_t most_gathered_bytes = 32 << 10;
constexpr Duration longest_wait_to_join = std::chrono::milliseconds{100};

}  // namespace

class Convoy final : public StreamText {
 public:
  struct Rider {
    enum class State { waiting, riding, turned_away, left_behind, ended };

    http::Exchange& exchange;
    Position place;
    State state = State::waiting;
    std::size_t sent_bytes = 0;  // Of those that the convoy holds.
    std::shared_ptr<const Bookmark> left_at;
    std::condition_variable_any has_news;
  };

  Convoy(std::shared_ptr<const StreamRequest> request, const Follower& founder, Bookmark start,
         const StreamSources& sources)
      : StreamText{*request},
        request_{std::move(request)},
        follower_{sources.open(request_->source, stop_.get_token()), founder, start,
                  stop_.get_token()},
        here_{std::move(start.position)},
        thread_{[this] { drive(); }} {}

  ~Convoy() override {
    stop_.request_stop();
    thread_.join();
  }

  [[nodiscard]] bool has_ended() {
    const std::lock_guard lock{mutex_};
    return has_ended_;
  }

  // Returns where the rider was left behind, or nothing if it has not boarded.
  std::optional<Bookmark> carry(Rider& rider, Follower& own, const std::stop_token& stop) {
    using enum Rider::State;
    std::unique_lock lock{mutex_};
    if (has_ended_) return std::nullopt;
    const std::shared_ptr<void> seat{nullptr, [&](void*) {
                                       if (!lock) lock.lock();
                                       riders_.remove(&rider);
                                     }};
    riders_.push_back(&rider);
    consider(rider);
    rider.has_news.wait_for(lock, stop, longest_wait_to_join,
                            [&] { return rider.state != waiting; });
    if (rider.state == waiting || rider.state == turned_away) return std::nullopt;

    lock.unlock();
    own.let_go();
    lock.lock();
    rider.has_news.wait(lock, stop, [&] { return rider.state != riding; });
    if (rider.state == ended) std::rethrow_exception(ending_);
    if (rider.state == riding) throw Stopped{};
    return *rider.left_at;
  }

 private:
  void drive() {
    pthread_setname_np(pthread_self(), "convoy");
    const log::QuietRepeats quiet;
    std::exception_ptr ending = std::make_exception_ptr(Stopped{});
    try {
      follower_.run(*this);
    } catch (...) {
      ending = std::current_exception();
    }
    // After a failure the position may count a row that was not written, so nobody gets it.
    {
      const std::lock_guard lock{mutex_};
      has_ended_ = true;
      ending_ = std::move(ending);
    }
    send_held({});
    const std::lock_guard lock{mutex_};
    for (Rider* rider : riders_) {
      if (rider->state == Rider::State::waiting) tell(*rider, Rider::State::turned_away);
      if (rider->state == Rider::State::riding) tell(*rider, Rider::State::ended);
    }
  }

  static void tell(Rider& rider, Rider::State state) {
    rider.state = state;
    rider.has_news.notify_one();
  }

  void consider(Rider& rider) {
    if (rider.state != Rider::State::waiting || !here_) return;
    if (rider.place == *here_) {
      rider.sent_bytes = bytes_before_here_;
      tell(rider, Rider::State::riding);
    } else if (here_->coordinate.has_reached(rider.place.coordinate)) {
      tell(rider, Rider::State::turned_away);
    } else {
      has_waiting_ = true;
    }
  }

  void between_transactions(Follower& from, bool /*is_idle*/) override {
    const std::lock_guard lock{mutex_};
    has_waiting_ |= !here_;
    here_ = from.position();
    bytes_before_here_ = held_bytes();
    if (!std::exchange(has_waiting_, false)) return;
    for (Rider* rider : riders_) consider(*rider);
  }

  void transmit(Bytes bytes, const net::OnStall& /*on_stall*/) override {
    Deadline next_send = Steady::now();
    {
      const std::lock_guard lock{mutex_};
      here_.reset();
      std::shared_ptr<const Bookmark> bookmark;
      for (Rider* rider : riders_) {
        if (rider->state != Rider::State::riding) continue;
        next_send += gathering_time_per_rider;
        const Bytes due = bytes.substr(std::exchange(rider->sent_bytes, 0));
        if (rider->exchange.offer(due) || has_ended_) continue;
        if (!bookmark) bookmark = std::make_shared<const Bookmark>(follower_.bookmark());
        rider->left_at = bookmark;
        tell(*rider, Rider::State::left_behind);
      }
    }
    if (bytes.size() < most_gathered_bytes) std::this_thread::sleep_until(next_send);
  }

  std::shared_ptr<const StreamRequest> request_;
  std::stop_source stop_;
  Follower follower_;

  std::mutex mutex_;
  std::list<Rider*> riders_;
  std::optional<Position> here_;  // Nothing once bytes that may lie after it have been sent.
  std::size_t bytes_before_here_ = 0;
  bool has_waiting_ = false;
  bool has_ended_ = false;
  std::exception_ptr ending_;

  std::thread thread_;
};

void Meeting::ride(http::Exchange& exchange, Follower& follower, const StreamRequest& request,
                   const StreamSources& sources) {
  std::shared_ptr<Convoy> convoy;
  {
    const std::lock_guard lock{mutex_};
    convoy = convoy_.lock();
    if (!convoy || convoy->has_ended()) {
      convoy_ = convoy = std::make_shared<Convoy>(std::make_shared<const StreamRequest>(request),
                                                  follower, follower.bookmark(), sources);
    }
  }
  Convoy::Rider rider{exchange, follower.position()};
  std::optional<Bookmark> left_at = convoy->carry(rider, follower, exchange.request().stop);
  if (!left_at) return;
  follower.move_to(std::move(*left_at));
  convoy.reset();
  exchange.send({}, {});
}

std::shared_ptr<Meeting> Meetings::of(const StreamRequest& request) {
  const Subscription& subscription = request.subscription;
  std::set<std::string> tables;
  for (const TablePattern& table : subscription.options.filter.tables) tables.insert(table.text());
  for (const auto& each : subscription.options.first_versions) {
    tables.insert(request.shown_name(each.first));
  }
  std::string key = fmt::format(
      "{} {} {} {} {} {} {} {}", std::holds_alternative<StartingWith>(subscription.start),
      request.is_sse, request.is_wrapped, subscription.options.before_images,
      subscription.options.accept_current_schema, subscription.mode == CoordinateMode::gtid,
      request.source.size(), request.source);
  for (const std::string& table : tables) key += "," + table;
  for (const TablePattern& table : subscription.options.filter.vouched_tables)
    key += " " + table.text();

  const std::lock_guard lock{mutex_};
  std::erase_if(meetings_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Meeting> meeting = meetings_[key].lock();
  if (!meeting) meetings_[key] = meeting = std::make_shared<Meeting>();
  return meeting;
}

}  // namespace tailrace
