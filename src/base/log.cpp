#include "base/log.h"

#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <string>

namespace tailrace::log {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

std::mutex mutex;
std::string status;

std::string_view prefix(Level level) {
  switch (level) {
    case Level::warning: return "tailrace: warning: ";
    case Level::error: return "tailrace: error: ";
    default: return "tailrace: ";
  }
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

void write(Level level, std::string_view message) {
  const std::lock_guard lock{mutex};
  put(fmt::format("{}{}{}\n{}", status.empty() ? "" : erase_line, prefix(level), printable(message),
                  status));
}

bool show_status(std::string_view line) {
  if (isatty(STDERR_FILENO) == 0) return false;
  const std::lock_guard lock{mutex};
  status = printable(line);
  put(fmt::format("{}{}", erase_line, status));
  return true;
}

}  // namespace tailrace::log
