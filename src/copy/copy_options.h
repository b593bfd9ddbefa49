#pragma once

#include <string>
#include <string_view>

#include "base/workers/wait.h"
#include "connectors/mysql/sink/mysql_sink.h"
#include "copy/objects/leave.h"
#include "copy/table_move.h"
#include "feed/feed_setup.h"

namespace tailrace::migrate {

// A shell command or a URL to POST to; as a lock, also `read-only` or `none`. It may hold a secret.
struct Hook {
  std::string text;
  std::string payload;

  [[nodiscard]] bool is_given() const { return !text.empty(); }
  [[nodiscard]] bool is_read_only() const { return text == "read-only"; }
  [[nodiscard]] bool is_none() const { return text == "none"; }
  // Whether there is a command or a URL to run.
  [[nodiscard]] bool is_callable() const { return is_given() && !is_read_only() && !is_none(); }
  [[nodiscard]] bool is_url() const {
    return text.starts_with("http://") || text.starts_with("https://");
  }

  // Does nothing unless it is callable. `step` tells a hook that serves several steps which one
  // this is. Throws Error, which names `flag`.
  void run(std::string_view flag, const std::string& step, Deadline deadline) const;
};

// docs/copy.md describes each.
struct CopyOptions {
  TableMove move;
  OptionList feed_options;
  Leave leave;
  std::string definer;     // Quoted, or CURRENT_USER.
  bool cuts_over = false;  // Without being asked.
  Hook lock;
  Hook unlock;
  Hook give_back;
  Duration max_pause = std::chrono::seconds{10};
  std::optional<mysql::ServerAddress> primary;
  std::optional<mysql::ServerAddress> watched_replica;
  std::string lag_query;  // If given, its one value is the lag, in seconds.
  Duration max_lag = std::chrono::seconds{1};
  std::string listen;
  Answer answer = Answer::none;
  bool restarts = false;
  bool keeps_engines = false;
  bool trusts_target_log = false;
  bool accepts_target_ddl = false;

  [[nodiscard]] FeedPlan plan() const {
    OptionList given = feed_options;
    given.try_emplace("on_drop", "apply");
    if (!move.where.empty()) given["where"] = move.where;
    return plan_feed(mysql::sink_address(move.target), given);
  }
};

// Reads a file of `ghostferry-copydb` or `ghostferry-sharding`. Warns of each key that is known to
// make no difference to what arrives, and throws UsageError for any other that it cannot honour.
[[nodiscard]] CopyOptions read_ghostferry_config(const std::string& path);

}  // namespace tailrace::migrate
