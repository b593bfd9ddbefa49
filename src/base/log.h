#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

// Messages for the operator, on stderr. Safe from any thread.
namespace tailrace::log {

enum class Level { info, warning, error };

// Table names and SQL must not steer the terminal. Every message passes through this.
[[nodiscard]] std::string printable(std::string_view text);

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
