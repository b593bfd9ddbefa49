#include "cli/shell/input.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/io/file.h"
#include "sql/statement.h"

namespace tailrace::shell {
namespace {

// For a signal that comes just before the wait begins.
constexpr int signal_check_ms = 250;

volatile std::sig_atomic_t noted_signal = 0;
volatile std::sig_atomic_t second_signal_kills = 0;

std::array<char, 4096> block;
std::string_view unread;
bool follows_carriage_return = false;

void on_signal(int signal) {
  if (noted_signal != 0 && second_signal_kills != 0) std::_Exit(128 + signal);
  if (noted_signal != SIGTERM) noted_signal = signal;
}

}  // namespace

void note_signals(bool is_interactive) {
  second_signal_kills = is_interactive ? 0 : 1;
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
}

void check_signals() {
  if (noted_signal != 0) throw Stopped{};
}

bool forget_interrupt() {
  if (noted_signal == SIGTERM) return false;
  noted_signal = 0;
  unread = {};
  return true;
}

std::optional<char> read_byte() {
  while (unread.empty()) {
    check_signals();
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (::poll(&input, 1, signal_check_ms) <= 0) continue;
    const ssize_t size = ::read(STDIN_FILENO, block.data(), block.size());
    if (size == 0) return std::nullopt;
    if (size < 0 && errno != EAGAIN) throw_errno("read the input");
    if (size > 0) unread = {block.data(), static_cast<std::size_t>(size)};
  }
  const char byte = unread.front();
  unread.remove_prefix(1);
  return byte;
}

std::optional<std::string> read_script_line() {
  std::string line;
  while (const std::optional<char> byte = read_byte()) {
    if (std::exchange(follows_carriage_return, byte == '\r') && byte == '\n') continue;
    if (byte == '\n' || byte == '\r') return line;
    if (byte == '\0') {
      throw Error{"the input holds NUL bytes, as UTF-16 text does", Fix{"save it as UTF-8"}};
    }
    if (line.size() == max_statement_bytes) {
      throw Error{"the input has a line of over 1 MiB", Fix{"give each statement its own line"}};
    }
    line += *byte;
  }
  if (line.empty()) return std::nullopt;
  return line;
}

}  // namespace tailrace::shell
