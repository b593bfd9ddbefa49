#include "copy/enter_key.h"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "base/log.h"

namespace tailrace::migrate {
namespace {

constexpr std::chrono::milliseconds key_wait{50};

void read_keys(const std::stop_token& stop, CopyStatus& status) try {
  // A hook may ask for a password at the same terminal.
  const auto is_ours = [&] {
    return has_terminal() && status.stage() < CopyReport::Stage::cutting_over;
  };
  while (!stop.stop_requested()) {
    if (!is_ours()) {
      while (!is_ours()) sleep_for(key_wait, stop);
      tcflush(STDIN_FILENO, TCIFLUSH);  // What was typed meanwhile does not count.
    }
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, key_wait.count()) <= 0 || !is_ours()) continue;
    char line[256];
    const ssize_t size = read(STDIN_FILENO, line, sizeof line);
    if (size <= 0) {
      sleep_for(key_wait, stop);
    } else if (line[size - 1] == '\n') {
      if (const std::optional<Error> refusal = status.request_cutover())
        log::warn("{}", describe(*refusal));
    }
  }
} catch (const Stopped&) {  // The copy has ended.
}

}  // namespace

bool has_terminal() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return isatty(STDIN_FILENO) != 0 && (foreground <= 0 || foreground == getpgrp());
}

std::jthread watch_enter_key(CopyStatus& status) {
  if (isatty(STDIN_FILENO) == 0) return {};
  if (has_terminal()) tcflush(STDIN_FILENO, TCIFLUSH);
  return std::jthread{read_keys, std::ref(status)};
}

}  // namespace tailrace::migrate
