#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Messages for the operator, on stderr. Safe from any thread.
namespace tailrace::log {

enum class Level { info, warning, error };

// Table names and SQL must not steer the terminal. Every message passes through this.
[[nodiscard]] std::string printable(std::string_view text);

// `json` gives one object a line: time, level, message, and `job` where there is one.
enum class Format { text, json };
void set_format(Format format);

// While it lives, this thread's messages name that job, and it shows no status line.
class JobScope {
 public:
  explicit JobScope(std::uint64_t job_id);
  JobScope(const JobScope&) = delete;
  JobScope& operator=(const JobScope&) = delete;
  ~JobScope();
};

// For another thread: `work`, in the JobScope that the calling thread is in.
[[nodiscard]] std::function<void()> in_this_job(std::function<void()> work);

// True the first time that this job asks about `subject`. Outside any job, the process counts.
[[nodiscard]] bool is_first_time(std::string_view subject);

// While it lives, this thread's warnings are also kept for whoever asked for the work.
class WarningCollector {
 public:
  explicit WarningCollector(std::vector<std::string>& into);
  WarningCollector(const WarningCollector&) = delete;
  WarningCollector& operator=(const WarningCollector&) = delete;
  ~WarningCollector();
};

// While it lives, this thread leaves out what any such thread has said in the last few minutes.
// A thousand clients of one source would otherwise each repeat its troubles.
class QuietRepeats {
 public:
  QuietRepeats();
  QuietRepeats(const QuietRepeats&) = delete;
  QuietRepeats& operator=(const QuietRepeats&) = delete;
  ~QuietRepeats();
};

void write(Level level, std::string_view message);

// Shows `line` under the messages, in place of the last one; empty removes it. Returns false,
// and shows nothing, when stderr is not a terminal.
bool show_status(std::string_view line);

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tailrace::log
