#include "base/io/file.h"
#include "cli/flags.h"
#include "cli/outline.h"

namespace tailrace::cli {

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
