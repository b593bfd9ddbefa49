#include "cli/shell/shell.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/io/file.h"
#include "base/log.h"
#include "base/workers/wait.h"
#include "cli/shell/characters.h"
#include "cli/shell/input.h"

namespace tailrace::shell {
namespace {

constexpr std::size_t output_block_bytes = 64 << 10;

constexpr std::string_view help =
    R"(Statements end with ; or with \G, which shows one column a line.
  CREATE CHANGEFEED FOR TABLE db.t INTO 'uri' [WITH option = 'value', ...]
  CREATE CHANGEFEED FOR TABLE db.t         Prints changes here until Ctrl-C
  ALTER CHANGEFEED id ADD t | DROP t | SET option = 'value' | UNSET option | RESCAN
  SHOW [CHANGEFEED] JOBS, or SHOW JOB [WHEN COMPLETE] id
  SELECT job_id, status, lag FROM [SHOW CHANGEFEED JOBS] WHERE ...
  PAUSE | RESUME | CANCEL JOB id
  CREATE | ALTER EXTERNAL CONNECTION name AS 'uri'
  DROP EXTERNAL CONNECTION name, or SHOW EXTERNAL CONNECTIONS
  SHOW NODES
  USE db
Commands:
  \q       Quit, as does Ctrl-D
  \?       This help
  \c       Drop the statement being typed, as does Ctrl-C
  \x       Show one column a line, or stop; \x auto does so for wide rows
  \timing  Show how long each statement takes, or stop
)";

// 0 unless the output is a terminal.
std::size_t screen_width() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

class PrintedRows final : public RowStream {
 public:
  PrintedRows(const Layout& layout, bool& has_begun) : layout_{layout}, has_begun_{has_begun} {}

  void begin(const std::vector<std::string>& columns) override {
    has_begun_ = true;
    held_ = printer_.emplace(columns, layout_).header();
  }

  void write(const Cells& row) override {
    if (printer_) held_ += printer_->row(row);
    if (held_.size() >= output_block_bytes) flush();
  }

  void flush() override {
    write_to_stdout(held_);
    held_.clear();
    check_signals();
    if (printer_) check_stdout_is_read();
  }

 private:
  Layout layout_;
  bool& has_begun_;
  std::optional<RowPrinter> printer_;
  std::string held_;
};

}  // namespace

Shell::Shell(Client client, std::string database, OutputFormat format, bool shows_time)
    : client_{std::move(client)},
      session_{std::move(database)},
      format_{format},
      shows_time_{shows_time} {}

void Shell::greet() {
  PrintedRows none{{}, was_streaming_};
  client_.execute("", session_, none);
  log::info("connected to {}; statements end with a semicolon, \\? helps and \\q quits",
            client_.url());
}

bool Shell::run(const Entry& entry) {
  was_streaming_ = false;
  check_signals();
  if (entry.text == "\\q" || entry.text == "\\quit") return false;
  if (entry.is_command()) {
    run_command(entry.text);
  } else {
    run_statement(entry);
  }
  return true;
}

void Shell::run_statement(const Entry& entry) {
  if (!is_utf8(entry.text)) throw Error{"the statement is not UTF-8", Fix{"save it as UTF-8"}};
  const Layout layout{.format = entry.ends_in_capital_g ? OutputFormat::table : format_,
                      .as_records = entry.ends_in_capital_g || as_records_.value_or(false),
                      .screen_width = as_records_.has_value() ? 0 : screen_width()};
  PrintedRows rows{layout, was_streaming_};
  const Steady::time_point start = Steady::now();
  Result result;
  try {
    result = client_.execute(entry.text, session_, rows);
  } catch (const Error&) {
    rows.flush();  // The rows that came just ahead of the error.
    throw;
  }
  const auto taken = std::chrono::ceil<std::chrono::milliseconds>(Steady::now() - start);
  if (was_streaming_) rows.flush();
  for (const std::string& notice : result.notices) log::info("notice: {}", notice);
  write_to_stdout(result_text(result, layout));
  if (shows_time_) fmt::print(stderr, "Time: {} ms\n\n", taken.count());
}

void Shell::run_command(const std::string& command) {
  if (command == "\\?" || command == "\\h" || command == "\\help") return write_to_stdout(help);
  if (command == "\\timing") {
    shows_time_ = !shows_time_;
    return log::info("timing is {}", shows_time_ ? "on" : "off");
  }
  if (command == "\\x auto") {
    as_records_.reset();
    return log::info("wide rows are shown one column a line");
  }
  if (command == "\\x" || command == "\\x on" || command == "\\x off") {
    as_records_ = command == "\\x" ? !as_records_.value_or(false) : command == "\\x on";
    return log::info("rows are shown {}", *as_records_ ? "one column a line" : "in a table");
  }
  throw Error{"the shell has no such command", Fix{"\\? lists them"}};
}

}  // namespace tailrace::shell
