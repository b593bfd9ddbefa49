#include "base/io/file.h"
#include "base/text/text.h"
#include "cli/flags.h"
#include "cli/outline.h"

namespace tailrace::cli {
namespace {

std::string in_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

// A type's name is like FILE|URL or file|gtid. A check for a list of words adds :{one,other}.
void read_type(const std::string& type, Parameter& parameter) {
  const std::size_t list = type.find(":{");
  parameter.value = Parameter::Value::text;
  parameter.value_name = type.substr(0, list);
  if (list != std::string::npos) {
    parameter.value_name = type.substr(list + 2, type.find('}', list) - list - 2);
    std::ranges::replace(parameter.value_name, ',', '|');
  }
  for (const std::string_view part : split(parameter.value_name, '|')) {
    if (part == "FILE") parameter.value = Parameter::Value::file;
    if (part == "DIR") parameter.value = Parameter::Value::folder;
    if (!part.empty() && part == lower_case(part)) parameter.choices.emplace_back(part);
  }
}

Parameter parameter_of(const CLI::Option& option) {
  Parameter parameter{.name = option.get_positional() ? option.get_name(true) : "",
                      .help = in_one_line(option.get_description()),
                      .default_value = option.get_default_str(),
                      .variable = option.get_envname(),
                      .is_required = option.get_required(),
                      .is_repeated = option.get_expected_max() > 1};
  for (const std::string& letter : option.get_snames()) parameter.flags.push_back("-" + letter);
  for (const std::string& word : option.get_lnames()) parameter.flags.push_back("--" + word);
  if (option.get_items_expected_max() > 0) read_type(option.get_type_name(), parameter);
  return parameter;
}

Outline outline_of(const CLI::App& app) {
  Outline outline{app.get_name(), app.get_description(), in_one_line(app.get_footer())};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;  // It is hidden from the help too.
    (option->get_positional() ? outline.positionals : outline.options)
        .push_back(parameter_of(*option));
  }
  for (const CLI::App* command : app.get_subcommands({}))
    outline.commands.push_back(outline_of(*command));
  return outline;
}

}  // namespace

void add_generate(CLI::App& app, Chosen& chosen) {
  static const std::map<std::string, std::string (*)(const Outline&)> writers{
      {"man", man_page},
      {"bash", bash_completion},
      {"zsh", zsh_completion},
      {"fish", fish_completion}};
  CLI::App& command =
      *app.add_subcommand("generate", "Print the man page, or a shell's completions");
  const auto choose = [&app, &chosen](const std::string& what) {
    chosen.run = [&app, write = writers.at(what)](const std::stop_token&) {
      try {
        write_to_stdout(write(outline_of(app)));
      } catch (const OutputClosed&) {  // As after `| head`.
      }
      return done;
    };
  };
  command.add_option_function<std::string>("WHAT", choose)
      ->type_name("")
      ->required()
      ->check(CLI::IsMember(writers));
}

}  // namespace tailrace::cli
