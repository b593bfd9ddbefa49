#pragma once

#include "connectors/mysql/sink/mysql_sink.h"
#include "copy/hook.h"
#include "copy/table_move.h"
#include "feed/feed_setup.h"

namespace tailrace::migrate {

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
  bool trusts_target_log = false;
  bool accepts_target_ddl = false;

  [[nodiscard]] FeedPlan plan() const {
    return plan_feed(mysql::sink_address(move.target), feed_options);
  }
};

}  // namespace tailrace::migrate
