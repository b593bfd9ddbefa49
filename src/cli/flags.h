#pragma once

#include <CLI/App.hpp>
#include <functional>

#include "base/text/typed_text.h"
#include "cli/commands.h"

// The flags and the help of each command. Parsing one sets `chosen`.
namespace tailrace::cli {

struct Chosen {
  std::function<ExitStatus(const std::stop_token&)> run;
  bool handles_signals = false;
};

void add_feed_commands(CLI::App& app, Chosen& chosen);
void add_migration_commands(CLI::App& app, Chosen& chosen);
void add_generate(CLI::App& app, Chosen& chosen);

// A command's arguments, which last as long as it does and are run once they are parsed.
template <typename Arguments>
Arguments& arguments_for(CLI::App& command, Chosen& chosen,
                         ExitStatus (*run)(const Arguments&, const std::stop_token&)) {
  const auto arguments = std::make_shared<Arguments>();
  command.callback([&chosen, arguments, run] { chosen.run = std::bind_front(run, *arguments); });
  return *arguments;
}

inline constexpr const char* server_help = "mysql://user:password@host:3306/db";

// Later errors quote what they cannot parse, and a URL may hold a password.
[[nodiscard]] inline std::string refuse_url(const std::string& argument) {
  return may_hold_secret(argument) ? "a URL does not belong here" : "";
}

}  // namespace tailrace::cli
