#include "sink/s3/credential_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/json/parse.hpp>
#include <cerrno>
#include <csignal>
#include <optional>

#include "base/error.h"
#include "base/file.h"

namespace tailrace {
namespace {

constexpr std::size_t max_output_bytes = 64 << 10;
constexpr std::chrono::seconds patience{60};
// Long enough for the process to supply the last commit before a stop.
constexpr std::chrono::seconds patience_when_stopping{3};

const Fix try_it{"run that command by hand to see what it says"};

// A shell command whose stdout is a pipe. Destroying it while it runs kills all that it started.
class Child {
 public:
  explicit Child(const std::string& command) {
    std::array<int, 2> pipe{};
    if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw_errno("create a pipe");
    output_ = pipe[0];
    const int error = spawn(command, pipe[1]);
    ::close(pipe[1]);
    if (error != 0) {
      ::close(output_);
      errno = error;
      throw_errno("start /bin/sh");
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    ::close(output_);
    if (status_) return;
    ::kill(-id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  // Waits briefly for more output. Returns the wait status once it has ended and all is read.
  std::optional<int> read_into(std::string& text) {
    if (int status = 0; !status_ && ::waitpid(id_, &status, WNOHANG) == id_) status_ = status;
    pollfd watched{.fd = closed_ ? -1 : output_, .events = POLLIN};
    if (::poll(&watched, 1, status_ ? 0 : 10) <= 0) return status_;
    std::array<char, 4096> block{};
    const ssize_t size = ::read(output_, block.data(), block.size());
    closed_ = size == 0;
    if (size > 0) text.append(block.data(), size);
    return std::nullopt;
  }

 private:
  int spawn(const std::string& command, int output) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    // A process group of its own, and none of the signals that we block.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    const std::array<const char*, 4> arguments{"sh", "-c", command.c_str(), nullptr};
    const int error = ::posix_spawn(&id_, "/bin/sh", &files, &attributes,
                                    const_cast<char* const*>(arguments.data()), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
  }

  pid_t id_ = 0;
  int output_ = -1;
  bool closed_ = false;
  std::optional<int> status_;
};

std::string output_of(const std::string& command, const std::string& origin,
                      const std::stop_token& stop) {
  const auto start = Steady::now();
  Child child{command};
  std::string output;
  std::optional<int> status;
  while (!(status = child.read_into(output))) {
    const Duration waited = Steady::now() - start;
    if (stop.stop_requested() && waited > patience_when_stopping) throw Stopped{};
    if (waited > patience) {
      throw TransientError{fmt::format("{} did not end within {}", origin, to_text(patience)),
                           try_it};
    }
    if (output.size() > max_output_bytes) {
      throw Error{fmt::format("{} printed over {} KiB", origin, max_output_bytes >> 10), try_it};
    }
  }
  if (*status != 0) {
    const int code = WIFEXITED(*status) ? WEXITSTATUS(*status) : 128 + WTERMSIG(*status);
    throw TransientError{fmt::format("{} failed with status {}", origin, code), try_it};
  }
  return output;
}

}  // namespace

Credentials run_credential_process(const std::string& command, const std::string& origin,
                                   const std::stop_token& stop) {
  const auto refuse = [&](std::string_view problem) {
    return Error{fmt::format("{} {}", origin, problem),
                 Fix{R"(make it print {"Version": 1, "AccessKeyId": "...", "SecretAccessKey": )"
                     R"("..."}, and if needed "SessionToken" and an RFC 3339 "Expiration")"}};
  };
  boost::json::error_code error;
  boost::json::value document = boost::json::parse(output_of(command, origin, stop), error);
  if (error || !document.is_object()) throw refuse("did not print a JSON object");
  boost::json::object& fields = document.get_object();
  if (fields["Version"] != 1) throw refuse("did not print Version 1");
  const auto text = [&](const char* name) {
    const boost::json::value& value = fields[name];
    if (!value.is_null() && !value.is_string())
      throw refuse(fmt::format("gave {} as no string", name));
    return value.is_null() ? std::string{} : std::string{value.get_string().c_str()};
  };

  Credentials credentials{.key_id = text("AccessKeyId"),
                          .secret = text("SecretAccessKey"),
                          .session_token = text("SessionToken"),
                          .origin = origin};
  if (credentials.key_id.empty() || credentials.secret.empty()) throw refuse("left a key out");
  if (const std::string expiration = text("Expiration"); !expiration.empty()) {
    credentials.expiration = parse_time(expiration);
    if (!credentials.expiration) throw refuse("printed an Expiration that is not a time");
  }
  return credentials;
}

}  // namespace tailrace
