#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "source/mysql/shared/server_share.h"

namespace tailrace {

class SourceShare {
 public:
  // One URL may give several addresses, as its password may come from elsewhere. A connection is
  // shared only among those who could have made it.
  [[nodiscard]] std::shared_ptr<mysql::ServerShare> of(const mysql::ServerAddress& address) {
    const std::lock_guard lock{mutex_};
    for (const auto& [known, share] : servers_) {
      if (known == address) return share;
    }
    return servers_.emplace_back(address, std::make_shared<mysql::ServerShare>()).second;
  }

  // Why the latest try to reach the source failed, if it did.
  [[nodiscard]] std::optional<std::string> last_failure() {
    const std::lock_guard lock{mutex_};
    return last_failure_;
  }
  void note_failure(std::optional<std::string> cause) {
    const std::lock_guard lock{mutex_};
    last_failure_ = std::move(cause);
  }

 private:
  std::mutex mutex_;
  std::vector<std::pair<mysql::ServerAddress, std::shared_ptr<mysql::ServerShare>>> servers_;
  std::optional<std::string> last_failure_;
};

}  // namespace tailrace
