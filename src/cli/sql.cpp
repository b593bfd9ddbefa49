#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "base/error.h"
#include "base/io/file.h"
#include "base/log.h"
#include "base/text/text.h"
#include "cli/commands.h"
#include "cli/shell/characters.h"
#include "cli/shell/input.h"
#include "cli/shell/line_editor.h"
#include "cli/shell/shell.h"

namespace tailrace::cli {
namespace {

using namespace shell;

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>{trim(value)};
}

// False if the script ended with \q.
bool run_script(Shell& shell, const std::function<std::optional<std::string>()>& next_line,
                bool& is_output_closed) {
  const auto run = [&](const Entry& entry) {
    try {
      // Status 0 would say that the whole script has run.
      if (is_output_closed && !entry.is_command()) {
        throw Error{"nothing reads the output any more, so the rest of the script has not run",
                    Fix{"send the output to a file"}};
      }
      return shell.run(entry);
    } catch (const OutputClosed&) {
      is_output_closed = true;
      return true;
    } catch (const Error& error) {
      if (entry.line == 1) throw;
      throw Error{fmt::format("from line {} of the script: {}", entry.line, error.what()),
                  error.fix()};
    }
  };
  Splitter splitter;
  while (const std::optional<std::string> line = next_line()) {
    if (!std::ranges::all_of(splitter.add_line(*line), run)) return false;
  }
  const std::optional<Entry> last = splitter.finish();
  return !last || run(*last);
}

void run_arguments(Shell& shell, const std::vector<std::string>& scripts) {
  bool is_output_closed = false;
  for (const std::string& script : scripts) {
    const std::vector<std::string_view> lines = split(script, '\n');
    const auto next_line = [&, next = lines.begin()]() mutable {
      return next == lines.end() ? std::nullopt : std::optional<std::string>{*next++};
    };
    if (!run_script(shell, next_line, is_output_closed)) return;
  }
}

std::string history_file() {
  if (const auto chosen = variable("TAILRACE_HISTORY")) return *chosen;
  const auto home = variable("HOME");
  return home ? *home + "/.tailrace_history" : "";
}

std::string prompt(const Shell& shell, const Splitter& splitter) {
  const std::string name =
      shell.database().empty() ? "tailrace" : "tailrace:" + escaped(shell.database());
  const std::optional<char> unfinished = splitter.unfinished();
  if (!unfinished) return name + "> ";
  return std::string(display_width(name) - 1, ' ') + *unfinished + "> ";
}

// False once the user has left.
bool run_typed_line(Shell& shell, LineEditor& editor, Splitter& splitter) {
  const std::optional<std::string> line = editor.read_line(prompt(shell, splitter));
  if (!line) {
    std::fputs("\n", stderr);
    return false;
  }
  return std::ranges::all_of(splitter.add_line(*line), [&](const Entry& entry) {
    if (!entry.is_command()) {
      const std::string recalled = entry.one_line + (entry.ends_in_capital_g ? "\\G" : ";");
      editor.remember(recalled);
      if (is_free_of_secrets(entry.one_line)) editor.save(recalled);
    }
    return shell.run(entry);
  });
}

void run_interactive(Shell& shell) {
  shell.greet();
  LineEditor editor{history_file()};
  Splitter splitter;
  for (bool goes_on = true; goes_on;) {
    try {
      goes_on = run_typed_line(shell, editor, splitter);
    } catch (const Error& error) {
      log::write(log::Level::error, describe(error));
      splitter = {};
      goes_on = isatty(STDIN_FILENO) != 0;  // Not once the terminal has hung up.
    } catch (const Stopped&) {
      std::fputs("\n", stderr);
      splitter = {};
      goes_on = forget_interrupt();
    }
  }
}

}  // namespace

ExitStatus sql(const SqlArguments& arguments) {
  use_utf8();
  const bool is_interactive = arguments.scripts.empty() && isatty(STDIN_FILENO) != 0;
  note_signals(is_interactive);
  Shell shell{Client{arguments.url, variable("TAILRACE_TOKEN").value_or(""),
                     arguments.ca_cert.value_or("")},
              arguments.database.value_or(""), format_of(arguments.format), is_interactive};
  try {
    if (is_interactive) {
      run_interactive(shell);
    } else if (arguments.scripts.empty()) {
      bool is_output_closed = false;
      run_script(shell, read_script_line, is_output_closed);
    } else {
      run_arguments(shell, arguments.scripts);
    }
  } catch (const OutputClosed&) {
    return done;
  } catch (const Stopped&) {
    // A signal is how a stream is meant to end, but it leaves any other script half done.
    if (shell.was_streaming()) return done;
    throw Error{"interrupted; the last statement may or may not have taken effect",
                Fix{"see SHOW JOBS"}};
  }
  return done;
}

}  // namespace tailrace::cli
