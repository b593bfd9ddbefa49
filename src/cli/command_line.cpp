#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <functional>
#include <span>

#include "base/log.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/signals.h"
#include "feed/pause.h"

namespace tailrace {
namespace {

using namespace cli;

std::string without_urls(std::string message, std::span<char*> arguments) {
  for (const std::string_view argument : arguments) {
    if (argument.find_first_of("@=") == std::string_view::npos && !is_url(argument)) continue;
    const std::string shown =
        std::string{argument.substr(0, argument.find_first_of(":@="))} + "...";
    for (std::size_t at = 0; (at = message.find(argument, at)) != std::string::npos;) {
      message.replace(at, argument.size(), shown);
    }
  }
  return message;
}

[[noreturn]] void refuse(const CLI::App& app, const CLI::ParseError& error,
                         std::span<char*> arguments) {
  if (!app.get_subcommands().empty()) {
    throw UsageError{
        without_urls(error.what(), arguments),
        Fix{fmt::format("see tailrace {} --help", app.get_subcommands()[0]->get_name())}};
  }
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  const auto meant = arguments.empty() ? std::nullopt : nearest(arguments[0], names);
  throw UsageError{meant ? "unknown command; did you mean " + *meant + "?" : "a command is needed",
                   Fix{"choose from " + join(names, ", ") + ", or see tailrace --help"}};
}

int parse_and_run(int argc, char** argv) {
  CLI::App app{"Streams the row changes of MySQL and MariaDB, exactly once.", "tailrace"};
  app.set_version_flag("--version", "tailrace " TAILRACE_VERSION);
  app.require_subcommand(1);
  Chosen chosen;
  add_feed_commands(app, chosen);
  add_migration_commands(app, chosen);
  add_generate(app, chosen);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    refuse(app, error, std::span{argv + 1, argv + argc});
  }
  return chosen.run(chosen.handles_signals ? std::stop_token{} : stop_on_signals());
}

ExitStatus report(const Error& error, ExitStatus status) {
  log::write(log::Level::error, describe(error));
  return status;
}

}  // namespace

int run_command_line(int argc, char** argv) {
  try {
    return parse_and_run(argc, argv);
  } catch (const Stopped&) {
    return done;
  } catch (const UsageError& error) {
    return report(error, wrong_usage);
  } catch (const FeedPaused& error) {
    return report(error, paused);
  } catch (const Error& error) {
    return report(error, failed);
  } catch (const std::exception& error) {
    return report(Error{error.what(), Fix{"this is a bug in tailrace: please report it"}}, failed);
  }
}

}  // namespace tailrace
