#include "connectors/mysql/source/shared/server_share.h"

#include "connectors/mysql/source/shared/hub.h"

namespace tailrace::mysql {
namespace {

using namespace std::chrono_literals;

// With a short dump beside each connection for queries, that is 96 and the hub's at the very most:
// well within the servers' default max_connections of 151.
constexpr Slots::Limits query_limits{.usual = 4, .patience = 1s, .most = 16};
constexpr Slots::Limits scan_limits{.usual = 8, .patience = 5s, .most = 16};
constexpr Slots::Limits dump_limits{.usual = 16, .patience = 2s, .most = 48};

constexpr Ring::Limits ring_limits;

// A server begins a file when it starts, and its readers are then at the end of the one before.
FileCoordinate lasting_start(const std::vector<LogFile>& files) {
  const bool is_young = files.size() > 1 && files.back().size < ring_limits.capacity_bytes / 2;
  return files[files.size() - (is_young ? 2 : 1)].begin();
}

}  // namespace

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

// A dump may not notice that its log has been reset, and new places would be taken for old ones.
void ServerShare::close_if_ahead_of_log(ServerLink& link) {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<Ring> ring = current_.ring;
  lock.unlock();
  if (!ring) return;
  const std::optional<FileCoordinate> head = ring->head();
  if (head > log_end(link.control())) ring->close({});
}

std::shared_ptr<Ring> ServerShare::ring(Log& log, ServerLink& link, bool lasting) {
  const ServerLink::Visit visit{link};
  close_if_ahead_of_log(link);
  const std::vector<LogFile> files = log.files();
  const FileCoordinate end = log_end(link.control());
  const std::string server = link.control().identity();

  std::shared_ptr<Hub> old;  // Outlives the lock, as its end waits for a thread.
  const std::lock_guard lock{mutex_};
  old = current_.hub.lock();
  if (current_.ring) {
    const std::optional<Ring::Ending> ending = current_.ring->ending();
    if (old && !ending && current_.server == server &&
        (!lasting || current_.lasting_start || current_.ring->knows_gtids())) {
      return {old, current_.ring.get()};
    }
    if (ending && ending->is_unreadable) unreadable_start_ = current_.lasting_start;
    current_.ring->close({});
  }

  current_ = {.ring = std::make_shared<Ring>(ring_limits), .server = server};
  if (lasting || !can_dump_from(end)) current_.lasting_start = lasting_start(files);
  const bool from_head = current_.lasting_start && current_.lasting_start != unreadable_start_;
  const bool from_end = !from_head && can_dump_from(end);
  const auto hub =
      std::make_shared<Hub>(link, from_end ? end : *current_.lasting_start, current_.ring);
  current_.hub = hub;
  return {hub, current_.ring.get()};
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
