#include "base/log.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "base/text/json_text.h"
#include "base/text/time_text.h"
#include "base/workers/wait.h"

namespace tailrace::log {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

std::mutex mutex;
std::string status;
Format chosen_format = Format::text;

struct Job {
  std::uint64_t id = 0;
  std::set<std::string, std::less<>> subjects;  // Under the mutex.
};
Job no_job;
thread_local std::shared_ptr<Job> job;

thread_local std::vector<std::string>* collected_warnings = nullptr;
thread_local bool hides_repeats = false;

// Under the mutex.
bool is_repeat(std::string_view message) {
  constexpr std::size_t max_remembered = 10'000;
  constexpr Duration memory_period = std::chrono::minutes{10};
  static std::set<std::size_t> said;
  static Deadline forget_at;
  if (const Deadline now = Steady::now(); now >= forget_at || said.size() >= max_remembered) {
    said.clear();
    forget_at = now + memory_period;
  }
  return !said.insert(std::hash<std::string_view>{}(message)).second;
}

std::string_view prefix(Level level) {
  switch (level) {
    case Level::warning: return "tailrace: warning: ";
    case Level::error: return "tailrace: error: ";
    default: return "tailrace: ";
  }
}

std::string json_line(Level level, std::string_view message) {
  constexpr std::array levels{"info", "warning", "error"};
  Buffer text;
  append_json_string(text, message);
  return fmt::format(R"({{"time": "{}", "level": "{}", {}"message": {}}})",
                     to_text(WallTime{std::chrono::system_clock::now()}),
                     levels.at(static_cast<std::size_t>(level)),
                     job ? fmt::format(R"("job": {}, )", job->id) : "", text.view());
}

void put(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

std::string printable(std::string_view text) {
  std::string result{text};
  for (char& c : result) {
    if ((static_cast<unsigned char>(c) < 0x20 && c != '\n') || c == 0x7f) c = ' ';
  }
  return result;
}

void set_format(Format format) {
  const std::lock_guard lock{mutex};
  chosen_format = format;
}

JobScope::JobScope(std::uint64_t job_id) { job = std::make_shared<Job>(Job{job_id}); }
JobScope::~JobScope() { job.reset(); }

std::function<void()> in_this_job(std::function<void()> work) {
  return [work = std::move(work), own = job] {
    job = own;
    work();
  };
}

bool is_first_time(std::string_view subject) {
  const std::lock_guard lock{mutex};
  return (job ? *job : no_job).subjects.emplace(subject).second;
}

WarningCollector::WarningCollector(std::vector<std::string>& into) { collected_warnings = &into; }
WarningCollector::~WarningCollector() { collected_warnings = nullptr; }

QuietRepeats::QuietRepeats() { hides_repeats = true; }
QuietRepeats::~QuietRepeats() { hides_repeats = false; }

void write(Level level, std::string_view message) {
  if (level == Level::warning && collected_warnings != nullptr) {
    collected_warnings->emplace_back(message);
  }
  const std::lock_guard lock{mutex};
  if (hides_repeats && is_repeat(message)) return;
  if (chosen_format == Format::json) return put(json_line(level, message) + "\n");
  put(fmt::format("{}{}{}{}\n{}", status.empty() ? "" : erase_line, prefix(level),
                  job ? fmt::format("job {}: ", job->id) : "", printable(message), status));
}

bool show_status(std::string_view line) {
  if (job) return true;
  if (isatty(STDERR_FILENO) == 0) return false;
  const std::lock_guard lock{mutex};
  status = printable(line);
  put(fmt::format("{}{}", erase_line, status));
  return true;
}

}  // namespace tailrace::log
