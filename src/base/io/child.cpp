#include "base/io/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <vector>

#include "base/io/file.h"

namespace tailrace {
namespace {

int spawn(pid_t& id, const std::string& command, int output, Child::Errors errors,
          std::string& variable) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (errors == Child::Errors::dropped) {
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  // A process group of its own, and none of the signals that we block.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  std::vector<char*> variables;
  for (char** each = environ; *each != nullptr; ++each) variables.push_back(*each);
  if (!variable.empty()) variables.push_back(variable.data());
  // The command may hold a secret. Every user can read a process's arguments, but not its
  // environment.
  std::string command_variable = "TAILRACE_COMMAND=unset TAILRACE_COMMAND; " + command;
  variables.push_back(command_variable.data());
  variables.push_back(nullptr);
  const std::array<const char*, 4> arguments{"sh", "-c", R"(eval "$TAILRACE_COMMAND")", nullptr};
  const int error = ::posix_spawn(&id, "/bin/sh", &files, &attributes,
                                  const_cast<char* const*>(arguments.data()), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

Child::Child(const std::string& command, Errors errors, std::string variable) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw_errno("create a pipe");
  output_ = pipe[0];
  const int error = spawn(id_, command, pipe[1], errors, variable);
  ::close(pipe[1]);
  if (error != 0) {
    ::close(output_);
    errno = error;
    throw_errno("start /bin/sh");
  }
}

Child::~Child() {
  ::close(output_);
  if (status_) return;
  ::kill(-id_, SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

std::optional<int> Child::read_into(std::string& text) {
  if (int status = 0; !status_ && ::waitpid(id_, &status, WNOHANG) == id_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  pollfd watched{.fd = closed_ ? -1 : output_, .events = POLLIN};
  if (::poll(&watched, 1, status_ ? 0 : closed_ ? 1 : 10) <= 0) return status_;
  std::array<char, 4096> block{};
  const ssize_t size = ::read(output_, block.data(), block.size());
  closed_ = size == 0;
  if (size > 0) text.append(block.data(), size);
  return std::nullopt;
}

}  // namespace tailrace
