#pragma once

#include "feed/feed_setup.h"
#include "migrate/table_move.h"

namespace tailrace::migrate {

// A shell command, a URL to POST to, or `read-only`. It may hold a secret.
struct Hook {
  std::string text;
  std::string payload;
  bool means_success = false;  // Its receiver does not look at how the cutover ended.

  [[nodiscard]] bool is_read_only() const { return text == "read-only"; }
};

// docs/copy.md describes each.
struct CopyOptions {
  TableMove move;
  OptionList feed_options;
  bool cuts_over = false;  // Without being asked.
  Hook lock;
  Hook unlock;
  Hook give_back;
  Duration max_pause = std::chrono::seconds{10};
  std::optional<mysql::ServerAddress> primary;
  std::optional<mysql::ServerAddress> watched_replica;
  Duration max_lag = std::chrono::seconds{1};
  std::string listen;
  Answer answer = Answer::none;
  bool restarts = false;
};

}  // namespace tailrace::migrate
