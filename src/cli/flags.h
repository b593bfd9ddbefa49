#pragma once

#include <CLI/App.hpp>
#include <functional>

#include "cli/commands.h"

// The flags and the help of each command. Parsing one sets `chosen`.
namespace tailrace::cli {

struct Chosen {
  std::function<ExitStatus(const std::stop_token&)> run;
  bool handles_signals = false;
};

void add_feed_commands(CLI::App& app, Chosen& chosen);
void add_migration_commands(CLI::App& app, Chosen& chosen);
void add_copy_flags(CLI::App& command, CopyArguments& arguments);
void add_generate(CLI::App& app, Chosen& chosen);

// The arguments live as long as `command`. Once it is parsed, `chosen` calls `run` with them.
template <typename Arguments>
Arguments& arguments_for(CLI::App& command, Chosen& chosen,
                         ExitStatus (*run)(const Arguments&, const std::stop_token&)) {
  const auto arguments = std::make_shared<Arguments>();
  command.callback([&chosen, arguments, run] { chosen.run = std::bind_front(run, *arguments); });
  return *arguments;
}

// `kind` names the value in the help, as in FILE.
CLI::Option* add_option(CLI::App& command, const char* name, const char* kind, auto& value,
                        const char* help) {
  return command.add_option(name, value, help)->type_name(kind);
}

inline constexpr const char* server_help = "mysql://user:password@host:3306/db";

}  // namespace tailrace::cli
