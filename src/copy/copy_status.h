#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/workers/wait.h"

namespace tailrace::migrate {

// What a finished cutover prints.
struct CutoverResult {
  std::string source_coordinate;
  std::optional<std::string> target_coordinate;
  double writes_stopped_seconds = 0;
};

struct CopyReport {
  enum class Stage {
    starting,
    copying,
    verifying,
    following,
    awaiting_replica,
    awaiting_server,
    ready,
    preparing_cutover,
    cutting_over,
    // The rest are final.
    cut_over,
    failed,
    paused,
    stopped
  };

  struct Table {
    std::string source;
    std::string target;
    std::string_view state;
    std::uint64_t rows = 0;  // Copied or compared, as the state has it.
    std::uint64_t estimated_rows = 0;
    std::optional<double> seconds_left;
    std::size_t differences = 0;
  };

  std::string source;
  std::string target;
  Stage stage = Stage::starting;
  std::optional<Error> refusal;  // Why this run will not cut over, however ready.
  double lag_seconds = 0;
  std::optional<Error> error;
  std::optional<CutoverResult> result;
  std::vector<Table> tables;

  [[nodiscard]] bool has_ended() const { return stage >= Stage::cut_over; }
};

// Stands between a copy and its operator: reports go one way, and requests for a cutover the other.
// A request exists only while its caller waits for the answer, so none is left to run later. Safe
// from any thread.
class CopyStatus {
 public:
  explicit CopyStatus(CopyReport first) : report_{std::move(first)} {}

  // Waits that long unless the copy ends. A copy that has gone silent is not reported as ready.
  [[nodiscard]] CopyReport report(Duration wait = {}) const;
  [[nodiscard]] CopyReport::Stage stage() const;
  // Returns nothing once the copy has begun the cutover, or else why it will not.
  [[nodiscard]] std::optional<Error> request_cutover();

  // The rest is for the copy. Any stage but `ready` refuses the request that waits.
  void show(CopyReport report);
  // The tables stay as they were last shown.
  void end(CopyReport::Stage stage, std::optional<Error> error,
           std::optional<CutoverResult> result = {});
  [[nodiscard]] bool is_requested() const;
  // False if no request waits any more.
  [[nodiscard]] bool accept_request();

 private:
  enum class Request { none, waiting, accepted, refused };

  [[nodiscard]] Deadline silent_from() const;
  [[nodiscard]] std::optional<Error> obstacle() const;
  void refuse_request();

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  CopyReport report_;
  Deadline shown_at_ = Steady::now();
  Duration step_time_{};  // Between the last two reports.
  Request request_ = Request::none;
  std::optional<Error> refusal_;  // Of that request.
};

}  // namespace tailrace::migrate
