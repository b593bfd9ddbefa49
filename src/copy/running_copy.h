#pragma once

#include "copy/copy_status.h"
#include "copy/cutover.h"
#include "copy/running_feed.h"
#include "copy/table_list.h"

namespace tailrace::migrate {

// A copy whose feed runs, until its cutover or a failover. Verification and the cutover wait for
// file coordinates, and vouch for one server's rows, so they begin anew on another.
class RunningCopy {
 public:
  // After `feed_stopped`, a cutover has failed in its last step, and the copy needs a new feed.
  enum class End { cutover, stop, failover, feed_stopped };

  // All of these outlive it.
  RunningCopy(const CopyOptions& options, CopyStore& store, WriteGate& gate, CopyWatch& watch,
              CopyStatus& status, RunningFeed& feed);

  // Throws FeedPaused, or another Error.
  [[nodiscard]] End run();

 private:
  using Stage = CopyReport::Stage;

  // Following and verifying. `step` is true once a cutover has stopped the feed.
  [[nodiscard]] End follow();
  [[nodiscard]] bool step(const FeedMonitor::View& view);
  [[nodiscard]] bool is_on_one_server();
  void list_tables(const FeedMonitor::View& view);
  [[nodiscard]] bool have_tables_changed();
  void note_outage(const Error& error);
  void refuse(const WrongTarget& error);

  // Cutting over.
  void announce();
  void begin_last_round(const FeedMonitor::View& view);
  void drop_request(const Error& cause);
  void drop_stalled_request(const FeedMonitor::View& view);
  void note_failure(const Error& error);
  [[nodiscard]] bool are_objects_ready(const std::optional<Error>& obstacle);
  [[nodiscard]] bool may_lock();
  [[nodiscard]] bool try_cutover(const FeedMonitor::View& view);
  void give_back(CopyStore::Stage stage);
  void postpone();
  [[nodiscard]] bool create_triggers(CopyStore::Stage stage, Deadline deadline);
  void finish(const Cutover::Ends& ends, Deadline began);

  // Reporting.
  void show(Stage stage);
  [[nodiscard]] std::vector<CopyReport::Table> table_reports(const FeedMonitor::View& view) const;

  const CopyOptions& options_;
  CopyStore& store_;
  WriteGate& gate_;
  CopyWatch& watch_;
  CopyStatus& status_;
  RunningFeed& feed_;
  RunningFeed::Stay stay_;
  std::unique_ptr<Source> source_;
  Sides sides_;
  LiveCheck check_;
  TargetGuard guard_;
  ObjectMover objects_;
  TableList tables_;

  std::string server_;  // As mysql::server_of names it.
  std::string identity_;
  std::shared_ptr<const std::vector<std::string>> known_topics_;
  std::vector<TableName> loaded_;  // As of this step's start.
  std::uint64_t settled_ddl_ = 0;  // So many statements can no longer explain an error.
  Deadline started_ = Steady::now();
  bool has_loaded_ = false;
  bool has_joined_rows_ = false;
  std::optional<Deadline> compared_at_;  // The last range.
  bool has_rechecked_ = false;           // Since then.
  // The first comparison runs straight into the cutover, and so need not be repeated.
  bool is_comparison_fresh_ = options_.cuts_over;
  Duration last_took_ = Duration::max();  // Of the rechecks.

  bool is_announced_ = false;
  bool is_wanted_ = false;
  bool may_be_locked_ = false;
  bool is_cut_over_ = false;
  std::uint64_t feed_errors_ = 0;  // When the cutover was asked for.
  Backoff attempts_{std::chrono::seconds{4}, std::chrono::minutes{5}};
  Deadline next_attempt_;
  std::optional<Error> failure_;   // Of the last cutover that was asked for.
  std::optional<Error> obstacle_;  // What is wrong with the target.
  std::optional<Error> outage_;    // Until both servers answer again.
};

}  // namespace tailrace::migrate
