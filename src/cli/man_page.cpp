#include <fmt/core.h>

#include "base/text/text.h"
#include "cli/outline.h"

namespace tailrace::cli {
namespace {

constexpr std::string_view man_page_end = R"(.SH EXIT STATUS
.TP
0
Done, or stopped by a signal.
.TP
1
Failed.
.TP
2
Wrong usage.
.TP
3
The feed has paused, and its message says how to go on.
.SH SEE ALSO
The full manual is in share/doc/tailrace, beside the folder that holds the program.
)";

// Typeset dashes and quotes could not be pasted into a shell.
std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    switch (c) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '`': escaped += "\\(ga"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string man_entry(const Parameter& parameter) {
  std::string entry = parameter.flags.empty() ? "\\fI" + roff(parameter.name)
                                              : "\\fB" + roff(join(parameter.flags, ", "));
  if (!parameter.value_name.empty()) entry += " \\fI" + roff(parameter.value_name);
  entry += "\\fR\n";
  std::vector<std::string> notes;
  if (!parameter.help.empty()) notes.push_back(parameter.help);
  if (parameter.is_required && !parameter.flags.empty()) notes.emplace_back("Required");
  if (!parameter.default_value.empty()) notes.push_back("Default: " + parameter.default_value);
  if (!parameter.variable.empty()) notes.push_back("Variable: " + parameter.variable);
  return ".TP\n" + entry + (notes.empty() ? "\\&" : roff(join(notes, ". "))) + "\n";
}

std::string man_section(const Outline& program, const Outline& command) {
  std::string text =
      fmt::format(".SS {1}\n\\fB{0} {1}\\fR [\\fIOPTION\\fR...]", program.name, roff(command.name));
  for (const Parameter& parameter : command.positionals) {
    const std::string word =
        "\\fI" + roff(parameter.name) + "\\fR" + (parameter.is_repeated ? "..." : "");
    text += parameter.is_required ? " " + word : " [" + word + "]";
  }
  text += "\n.PP\n" + roff(command.summary) + ".\n";
  for (const Parameter& parameter : command.positionals) text += man_entry(parameter);
  for (const Parameter& parameter : command.options) {
    if (parameter.flags.back() != "--help") text += man_entry(parameter);
  }
  return command.footer.empty() ? text : text + ".PP\n" + roff(command.footer) + "\n";
}

}  // namespace

std::string man_page(const Outline& program) {
  std::string text = fmt::format(R"(.TH TAILRACE 1 "" "{0} {1}" "User Commands"
.nh
.ad l
.SH NAME
{0} \- {2}
.SH SYNOPSIS
\fB{0}\fR \fICOMMAND\fR [\fIOPTION\fR...] [\fIARGUMENT\fR...]
.SH OPTIONS
)",
                                 program.name, TAILRACE_VERSION, roff(program.summary));
  for (const Parameter& parameter : program.options) text += man_entry(parameter);
  text += ".SH COMMANDS\n";
  for (const Outline& command : program.commands) text += man_section(program, command);
  return text.append(man_page_end);
}

}  // namespace tailrace::cli
