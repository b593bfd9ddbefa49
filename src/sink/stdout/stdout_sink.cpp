#include "sink/stdout/stdout_sink.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/buffer.h"
#include "base/error.h"

namespace tailrace {
namespace {

constexpr std::size_t block_bytes = 128 << 10;

class StdoutSink final : public Sink {
 public:
  void probe() override {}
  void recover(const SinkRun& run) override { ledger_ = run.ledger; }
  void write(const Message& message) override { add_line(message.value); }

  void idle() override {
    if (!block_.empty()) return flush();
    check_stdout_is_read();
  }

  void commit(const Commit& commit) override {
    if (!commit.resolved.empty()) add_line(commit.resolved);
    flush();
    ledger_->save_checkpoint(commit.checkpoint, "");
  }

 private:
  void add_line(Bytes line) {
    if (line.size() >= block_bytes) [[unlikely]] {
      flush();
      write_to_stdout(line);
    } else {
      block_.append(line);
    }
    block_.append('\n');
    if (block_.size() >= block_bytes) flush();
  }

  void flush() {
    write_to_stdout(block_.view());
    block_.clear();
  }

  Ledger* ledger_ = nullptr;
  Buffer block_;
};

}  // namespace

void write_to_stdout(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
      ::poll(&output, 1, -1);
    } else if (errno == EPIPE) {
      throw OutputClosed{};
    } else if (errno != EINTR) {
      throw Error{"cannot write the output: " + std::generic_category().message(errno),
                  Fix{"make room or send it elsewhere; its last line may be cut short"}};
    }
  }
}

void check_stdout_is_read() {
  pollfd output{.fd = STDOUT_FILENO};
  if (::poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0) throw OutputClosed{};
}

std::unique_ptr<Sink> make_stdout_sink() { return std::make_unique<StdoutSink>(); }

}  // namespace tailrace
