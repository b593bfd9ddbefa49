#include "copy/copy_status.h"

#include <utility>

namespace tailrace::migrate {
namespace {

// A ready copy reports several times a second, unless a server keeps it waiting.
constexpr Duration longest_silence = std::chrono::seconds{3};

Error server_is_silent() {
  return Error{"the source or the target does not answer",
               Fix{"check both servers, and the network to them"}};
}

}  // namespace

Deadline CopyStatus::silent_from() const { return shown_at_ + longest_silence + 2 * step_time_; }

CopyReport CopyStatus::report(Duration wait) const {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, wait, [&] { return report_.has_ended(); });
  CopyReport report = report_;
  if (report.stage == CopyReport::Stage::ready && Steady::now() >= silent_from()) {
    report.stage = CopyReport::Stage::awaiting_server;
    report.error = server_is_silent();
  }
  return report;
}

CopyReport::Stage CopyStatus::stage() const {
  const std::lock_guard lock{mutex_};
  return report_.stage;
}

std::optional<Error> CopyStatus::obstacle() const {
  using enum CopyReport::Stage;
  if (report_.has_ended()) return Error{"the copy has ended", Fix{"see its output for how"}};
  if (report_.refusal) return report_.refusal;
  if (report_.stage == preparing_cutover || report_.stage == cutting_over)
    return Error{"a cutover is under way already", Fix{"wait for its end"}};
  if (report_.stage == ready && Steady::now() < silent_from()) return std::nullopt;
  const std::string cause = "the copy is not ready for a cutover";
  const std::optional<Error> reason = report_.stage == ready ? server_is_silent() : report_.error;
  if (!reason) return Error{cause, Fix{"ask again once it has been verified and has caught up"}};
  return Error{cause + ": " + reason->what(),
               reason->fix().text.empty() ? Fix{"ask again once it is ready"} : reason->fix()};
}

std::optional<Error> CopyStatus::request_cutover() {
  std::unique_lock lock{mutex_};
  if (std::optional<Error> error = obstacle()) return error;
  if (request_ != Request::none)
    return Error{"a cutover has just been asked for", Fix{"wait for the answer to that"}};
  request_ = Request::waiting;
  while (request_ == Request::waiting) {
    changed_.wait_until(lock, silent_from());
    refuse_request();
  }
  return std::exchange(request_, Request::none) == Request::accepted ? std::nullopt : refusal_;
}

// Refuses a request that waits, if something stands in its way.
void CopyStatus::refuse_request() {
  if (request_ != Request::waiting) return;
  refusal_ = obstacle();
  if (refusal_) request_ = Request::refused;
}

void CopyStatus::show(CopyReport report) {
  const std::lock_guard lock{mutex_};
  step_time_ = Steady::now() - shown_at_;
  shown_at_ = Steady::now();
  report_ = std::move(report);
  refuse_request();
  changed_.notify_all();
}

void CopyStatus::end(CopyReport::Stage stage, std::optional<Error> error,
                     std::optional<CutoverResult> result) {
  const std::lock_guard lock{mutex_};
  if (report_.has_ended()) return;
  report_.stage = stage;
  report_.error = std::move(error);
  report_.result = std::move(result);
  report_.refusal.reset();
  for (CopyReport::Table& table : report_.tables) table.seconds_left.reset();
  refuse_request();
  changed_.notify_all();
}

bool CopyStatus::is_requested() const {
  const std::lock_guard lock{mutex_};
  return request_ == Request::waiting;
}

bool CopyStatus::accept_request() {
  const std::lock_guard lock{mutex_};
  if (request_ != Request::waiting) return false;
  request_ = Request::accepted;
  report_.stage = CopyReport::Stage::preparing_cutover;
  report_.error.reset();
  changed_.notify_all();
  return true;
}

}  // namespace tailrace::migrate
