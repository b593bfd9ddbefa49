#include "connectors/mysql/source/shared/server_share.h"

#include <malloc.h>

#include <thread>
#include <utility>

#include "base/log.h"
#include "connectors/mysql/source/dump.h"
#include "connectors/mysql/source/shared/ring_writer.h"

namespace tailrace::mysql {
namespace {

using namespace std::chrono_literals;

// With a short dump beside each connection for queries, that is 96 and the shared dump at the very
// most: well within the servers' default max_connections of 151.
constexpr Slots::Limits query_limits{.usual = 4, .patience = 1s, .most = 16};
constexpr Slots::Limits scan_limits{.usual = 8, .patience = 5s, .most = 16};
constexpr Slots::Limits dump_limits{.usual = 16, .patience = 2s, .most = 48};

constexpr Ring::Limits ring_limits;
// A batch wakes every reader, so the more there are, the longer small commits gather.
constexpr Duration gathering_time_per_reader = std::chrono::microseconds{50};
constexpr Duration shrink_period = std::chrono::seconds{1};

// A server begins a file when it starts, and its readers are then at the end of the one before.
FileCoordinate starting_file_head(const std::vector<LogFile>& files) {
  const bool is_young = files.size() > 1 && files.back().size < ring_limits.capacity_bytes / 2;
  return files[files.size() - (is_young ? 2 : 1)].begin();
}

}  // namespace

// Fills a Ring from one dump, on a thread of its own. It does not reconnect: whatever ends the dump
// closes the ring.
class SharedDump {
 public:
  // Reads the server that `link` has reached.
  SharedDump(const ServerLink& link, const FileCoordinate& start, std::shared_ptr<Ring> ring)
      : ring_{std::move(ring)},
        link_{link.copy(stop_.get_token())},
        thread_{[this, start] { run(start); }} {}

  ~SharedDump() {
    ring_->close({});
    stop_.request_stop();
    thread_.join();
    ring_->clear();
  }

 private:
  void run(const FileCoordinate& start) try {
    fill(start);  // Until the ring is closed.
  } catch (const Stopped&) {
    ring_->close({});
  } catch (const TransientError& error) {
    ring_->close({.cut = error});
  } catch (const std::exception& error) {
    // Each affected reader meets the error again in its own dump, and reports it in full.
    if (!ring_->ending()) log::warn("the shared dump has ended: {}", error.what());
    ring_->close({.is_unreadable = true});
  }

  void fill(const FileCoordinate& start) {
    Dump dump{link_, Coordinate{start}, replica_id(link_.address()), [] {}};
    RingWriter writer{*ring_, start};
    Deadline next_batch;
    Deadline next_shrink;
    for (bool has_shrunk = false;;) {
      const Deadline deadline = writer.has_unpublished() ? next_batch : next_shrink;
      if (const std::optional<Bytes> event = dump.next(deadline, writer.coordinate())) {
        writer.add(*event);
        continue;
      }
      const Deadline now = Steady::now();
      if (writer.has_unpublished()) {
        writer.publish();
        next_batch = now + gathering_time_per_reader * static_cast<int>(ring_->reader_count());
      }
      if (now < next_shrink) continue;
      if (ring_->ending()) return;
      next_shrink = now + shrink_period;
      // Freed batches lie all over the heap, which by itself gives back only its top.
      if (const bool had_shrunk = std::exchange(has_shrunk, ring_->shrink());
          had_shrunk && !has_shrunk) {
        malloc_trim(0);
      }
    }
  }

  std::shared_ptr<Ring> ring_;
  std::stop_source stop_;
  ServerLink link_;
  std::thread thread_;
};

ServerShare::ServerShare()
    : query_pool_{std::make_shared<ConnectionPool>(query_limits)}, dump_slots_{dump_limits} {}

std::shared_ptr<ConnectionPool> ServerShare::scan_pool() {
  const std::lock_guard lock{mutex_};
  std::shared_ptr<ConnectionPool> pool = scan_pool_.lock();
  if (!pool) scan_pool_ = pool = std::make_shared<ConnectionPool>(scan_limits);
  return pool;
}

std::string ServerShare::replicated(const std::function<std::string()>& ask) {
  std::unique_lock lock{mutex_};
  if (replicated_ && Steady::now() < replicated_holds_until_) return *replicated_;
  replicated_holds_until_ = Steady::now() + 1s;  // Others do not wait for this answer.
  lock.unlock();
  std::string answer = ask();
  lock.lock();
  replicated_ = answer;
  return answer;
}

// A dump may not notice that its log was reset, and new coordinates would pass for old ones.
void ServerShare::close_if_ahead_of_log(ServerLink& link) {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<Ring> ring = current_.ring;
  lock.unlock();
  if (!ring) return;
  const std::optional<FileCoordinate> head = ring->head();
  if (head > log_end(link.control())) ring->close({});
}

std::shared_ptr<Ring> ServerShare::ring(Log& log, ServerLink& link, bool tracks_gtids) {
  const ServerLink::Visit visit{link};
  close_if_ahead_of_log(link);
  const std::vector<LogFile> files = log.files();
  const FileCoordinate end = log_end(link.control());
  const std::string server = link.control().identity();

  std::shared_ptr<SharedDump> old;  // Outlives the lock, as its end waits for a thread.
  const std::lock_guard lock{mutex_};
  old = current_.dump.lock();
  if (current_.ring) {
    const std::optional<Ring::Ending> ending = current_.ring->ending();
    if (old && !ending && current_.server == server &&
        (!tracks_gtids || current_.file_start || current_.ring->knows_gtids())) {
      return {old, current_.ring.get()};
    }
    if (ending && ending->is_unreadable) unreadable_start_ = current_.file_start;
    current_.ring->close({});
  }

  current_ = {.ring = std::make_shared<Ring>(ring_limits), .server = server};
  if (tracks_gtids || !can_dump_from(end)) current_.file_start = starting_file_head(files);
  const bool from_head = current_.file_start && current_.file_start != unreadable_start_;
  const bool from_end = !from_head && can_dump_from(end);
  const auto dump =
      std::make_shared<SharedDump>(link, from_end ? end : *current_.file_start, current_.ring);
  current_.dump = dump;
  return {dump, current_.ring.get()};
}

std::shared_ptr<ServerShare> share_of(SourceShare* share, const ServerAddress& address) {
  struct Servers {
    std::mutex mutex;
    std::vector<std::pair<ServerAddress, std::shared_ptr<ServerShare>>> shares;
  };
  if (share == nullptr) return nullptr;
  auto& servers = share->part<Servers>();
  const std::lock_guard lock{servers.mutex};
  for (const auto& [known, found] : servers.shares) {
    if (known == address) return found;
  }
  return servers.shares.emplace_back(address, std::make_shared<ServerShare>()).second;
}

}  // namespace tailrace::mysql
