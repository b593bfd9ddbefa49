#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "connectors/mysql/source/event_queue.h"
#include "connectors/mysql/source/log/log.h"
#include "connectors/mysql/source/server_link.h"

namespace tailrace::mysql {

// The server's binlog from some coordinate on, over a connection and a thread of its own.
class Dump final : public EventSource {
 public:
  // Without a replica id to follow the log as, it stops at today's end. `explain` may throw a
  // better error for the server's catch-all that it cannot read the log.
  Dump(ServerLink& link, const Coordinate& from, std::optional<std::uint32_t> follow_as,
       std::function<void()> explain);
  ~Dump() override;

  // As EventQueue::pop. `coordinate` is for messages.
  [[nodiscard]] std::optional<Bytes> next(Deadline deadline, const FileCoordinate& coordinate) try {
    return queue_.pop(deadline);
  } catch (const SqlError& error) {
    throw_refused(error, coordinate);
  }

  Stream::Step feed(binlog::Decoder& decoder, Deadline deadline) override;
  void wake() override { queue_.wake(); }
  [[nodiscard]] bool skips_by_gtid() const override { return true; }

 private:
  void receive();
  [[noreturn]] void throw_refused(const SqlError& error, const FileCoordinate& coordinate) const;

  // A short dump keeps its link's slot in the pool, so the pool bounds these dumps too.
  std::optional<ServerLink::Visit> visit_;
  std::unique_ptr<Connection> connection_;
  bool follow_;
  std::function<void()> explain_;
  EventQueue queue_;
  std::jthread receiver_;
};

// The server ends an earlier dump with the same id.
[[nodiscard]] std::uint32_t replica_id(const ServerAddress& address);
[[nodiscard]] std::uint32_t random_replica_id();

// Whether this user may ask for the binlog at all. Given the log's `end`, the server reads nothing.
[[nodiscard]] bool may_dump(ServerLink& link, const std::optional<FileCoordinate>& end);

}  // namespace tailrace::mysql
