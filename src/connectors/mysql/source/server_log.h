#pragma once

#include <filesystem>
#include <optional>

#include "connectors/mysql/source/log/log.h"
#include "connectors/mysql/source/server_link.h"

namespace tailrace::mysql {

// A server's binlog, with an archive of its files to stand in for what it has purged.
class ServerLog final : public Log {
 public:
  // `link` outlives this.
  ServerLog(ServerLink& link, std::optional<std::filesystem::path> archive)
      : link_{link}, archive_{std::move(archive)} {}

  std::vector<LogFile> files() override;
  std::unique_ptr<EventSource> open(const Coordinate& from, bool follow) override;

  // All that is logged, or was; and the part of it that is not in the server's files any more.
  [[nodiscard]] GtidSet logged_gtids();
  [[nodiscard]] GtidSet purged_gtids();

  // For what has been read from another server. A MariaDB domain that this one has never heard of
  // has then not been deleted, but missed. Throws GapError.
  void require_delivered(const GtidSet& delivered);

 private:
  void require(const Coordinate& from);
  void require_gtids(const GtidSet& from);
  [[nodiscard]] GtidSet never_logged(const GtidSet& from);

  ServerLink& link_;
  std::optional<std::filesystem::path> archive_;
  bool warned_of_domains_ = false;
};

}  // namespace tailrace::mysql
