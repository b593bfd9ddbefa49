#include <fmt/core.h>

#include "base/text/text.h"
#include "cli/outline.h"

// Names and choices are plain words, so only help needs quoting.
namespace tailrace::cli {
namespace {

using Takes = Parameter::Value;

std::string backslashed(std::string_view text, std::string_view specials) {
  std::string escaped;
  for (const char c : text) {
    if (specials.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string zsh_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string fish_quoted(std::string_view text) { return "'" + backslashed(text, "'\\") + "'"; }

// The words that can be completed when no flag is waiting for its value.
std::vector<std::string> bare_words(const Outline& command) {
  std::vector<std::string> words;
  for (const Outline& below : command.commands) words.push_back(below.name);
  for (const Parameter& parameter : command.positionals)
    words.insert(words.end(), parameter.choices.begin(), parameter.choices.end());
  return words;
}

// A command takes one of its words at most, and after that only paths.
std::string bash_bare(const Outline& command) {
  const std::vector<std::string> words = bare_words(command);
  if (words.empty()) return "paths=default";
  return fmt::format("if [[ $before =~ \\ ({})\\  ]]; then paths=default; else words='{}'; fi",
                     join(words, "|"), join(words, " "));
}

std::string bash_branch(const Outline& command) {
  std::string text = "      case $previous in\n";
  std::vector<std::string> flags;
  for (const Parameter& option : command.options) {
    flags.insert(flags.end(), option.flags.begin(), option.flags.end());
    if (option.value == Takes::none) continue;
    text +=
        fmt::format("        {}) {} ;;\n", join(option.flags, " | "),
                    option.value == Takes::file     ? "paths=default"
                    : option.value == Takes::folder ? "paths=dirnames"
                                                    : "words='" + join(option.choices, " ") + "'");
  }
  return text + fmt::format(
                    "        *) if [[ $word == -* ]]; then words='{}'; else {}; fi ;;\n"
                    "      esac\n      ;;\n",
                    join(flags, " "), bash_bare(command));
}

std::string zsh_action(const Parameter& parameter) {
  if (!parameter.choices.empty()) return "(" + join(parameter.choices, " ") + ")";
  if (parameter.value == Takes::folder) return "_files -/";
  return parameter.value == Takes::file || parameter.flags.empty() ? "_files" : " ";
}

std::string zsh_specs(const Outline& command) {
  std::string text;
  const auto add = [&](const std::string& spec) { text += " \\\n    " + zsh_quoted(spec); };
  for (const Parameter& option : command.options) {
    for (const std::string& flag : option.flags) {
      const bool has_value = option.value != Takes::none;
      add(fmt::format(
          "{}{}{}[{}]{}", option.is_repeated ? "*" : "", flag,
          has_value && flag.starts_with("--") ? "=" : "", backslashed(option.help, "[]:\\"),
          has_value ? ":" + backslashed(option.value_name, ":") + ":" + zsh_action(option) : ""));
    }
  }
  for (const Parameter& parameter : command.positionals)
    add((parameter.is_repeated ? "*:" : ":") + parameter.name + ":" + zsh_action(parameter));
  return text;
}

std::string fish_options(const Outline& command, const std::string& start) {
  std::string text;
  for (const Parameter& option : command.options) {
    text += start;
    for (const std::string& flag : option.flags)
      text += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
    if (option.value == Takes::file) text += " -r -F";
    if (option.value == Takes::folder) text += " -x -a '(__fish_complete_directories)'";
    if (option.value == Takes::text) text += " -x -a '" + join(option.choices, " ") + "'";
    text += " -d " + fish_quoted(option.help) + "\n";
  }
  return text;
}

}  // namespace

std::string bash_completion(const Outline& program) {
  std::string branches = "    1:*)\n" + bash_branch(program);
  for (const Outline& command : program.commands)
    branches += "    *:" + command.name + ")\n" + bash_branch(command);
  return fmt::format(R"(# shellcheck shell=bash
_{0}() {{
  local word=$2 previous=$3 before="${{COMP_WORDS[*]:0:COMP_CWORD}} " words='' paths=''
  # bash splits --flag=value into three words.
  [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  case $COMP_CWORD:${{COMP_WORDS[1]}} in
{1}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  [[ -z $paths ]] || compopt -o "$paths"
}}
complete -F _{0} {0}
)",
                     program.name, branches);
}

std::string zsh_completion(const Outline& program) {
  std::string commands;
  std::string branches;
  for (const Outline& command : program.commands) {
    commands += "  " + zsh_quoted(command.name + ":" + command.summary) + "\n";
    branches += "  " + command.name + ") _arguments" + zsh_specs(command) + " ;;\n";
  }
  return fmt::format(R"(#compdef {0}
local -a subcommands=(
{1})
if ((CURRENT == 2)); then
  _arguments{2} \
    ':command:{{_describe command subcommands}}'
  return
fi
shift words
((CURRENT--))
case $words[1] in
{3}esac
)",
                     program.name, commands, zsh_specs(program), branches);
}

std::string fish_completion(const Outline& program) {
  const std::string at_first = "complete -c " + program.name + " -n __fish_use_subcommand";
  std::string text = fmt::format(R"(function __{}_runs
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]
end
)",
                                 program.name) +
                     fish_options(program, at_first);
  for (const Outline& command : program.commands) {
    const std::string within =
        fmt::format("complete -c {0} -n '__{0}_runs {1}'", program.name, command.name);
    text +=
        fmt::format("{} -f -a {} -d {}\n", at_first, command.name, fish_quoted(command.summary));
    text += fish_options(command, within);
    if (const std::string words = join(bare_words(command), " "); !words.empty()) {
      text += fmt::format(
          "complete -c {0} -n '__{0}_runs {1}; and not __fish_seen_subcommand_from {2}' "
          "-f -a '{2}'\n",
          program.name, command.name, words);
    }
  }
  return text;
}

}  // namespace tailrace::cli
