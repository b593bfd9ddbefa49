// What a running copy tells its page.

#include "copy/running_copy.h"

namespace tailrace::migrate {

void RunningCopy::show(Stage stage) {
  const FeedMonitor::View view = feed_.monitor().view();
  // The feed's error lasts until its next commit, but a ready copy has just seen it work.
  std::optional<Error> outage = outage_;
  if (!outage && stage < Stage::ready) outage = view.error;
  if (stage != Stage::cutting_over) {
    if (watch_.is_throttled) stage = Stage::awaiting_replica;
    if (is_wanted_) stage = Stage::preparing_cutover;
    if (outage) stage = Stage::awaiting_server;
  }
  CopyReport report{.source = stay_.server.name(),
                    .target = options_.move.target.address.name(),
                    .stage = stage,
                    .lag_seconds = std::chrono::duration<double>{feed_.monitor().lag()}.count(),
                    .error = outage      ? outage
                             : obstacle_ ? obstacle_
                                         : failure_};
  if (!options_.lock.is_given()) report.refusal = no_lock(options_);
  if (!options_.listen.empty()) report.tables = table_reports(view);
  status_.show(std::move(report));
}

std::vector<CopyReport::Table> RunningCopy::table_reports(const FeedMonitor::View& view) const {
  const double rate = static_cast<double>(feed_.monitor().rows()) /
                      std::chrono::duration<double>{Steady::now() - started_}.count();
  std::vector<CopyReport::Table> tables;
  for (const auto& [name, estimate] : tables_.estimated_rows()) {
    const LiveCheck::TableState checked = check_.state_of(name);
    // Only a recheck tells whether the keys that a comparison has doubted really differ.
    const bool is_verified = checked.is_compared && watch_.is_tracked(name) &&
                             (has_rechecked_ || check_.is_clean({name}));
    CopyReport::Table& table = tables.emplace_back(
        CopyReport::Table{name.text(), options_.move.target.renames.of(name).text(),
                          checked.differences != 0 ? "differs"
                          : is_verified            ? "verified"
                                                   : "verifying",
                          checked.rows_compared, estimate, std::nullopt, checked.differences});
    if (!view.is_unscanned(name)) continue;
    const bool is_scanning = view.scan && view.scan->table == name;
    table.state = is_scanning ? "copying" : "waiting";
    table.rows = is_scanning ? view.scan->rows : 0;
    if (rate >= 1 && estimate > table.rows)
      table.seconds_left = static_cast<double>(estimate - table.rows) / rate;
  }
  return tables;
}

}  // namespace tailrace::migrate
