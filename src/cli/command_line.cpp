#include "cli/command_line.h"
#include "sql/statement.h"
#include "sql/transform.h"

#include <pthread.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ranges>
#include <span>
#include <thread>

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/position/position.h"
#include "cli/flags.h"
#include "cli/registry/registry.h"
#include "feed/pause.h"

namespace tailrace {
namespace {

using namespace cli;

// Copies the arguments and wipes the originals, except the command's name: every user of the
// machine can read those with ps.
std::vector<std::string> take_arguments(std::span<char*> given) {
  std::vector<std::string> arguments{given.begin(), given.end()};
  for (char* argument : given | std::views::drop(1)) {
    explicit_bzero(argument, std::strlen(argument));
  }
  return arguments;
}

// Errors about these options never quote their values.
bool takes_secrets(const CLI::Option& option) {
  const auto is_among = [](std::string_view word, std::string_view words) {
    return std::ranges::count(split(words, ' '), word) != 0;
  };
  return is_among(option.get_name(), "SOURCE TARGET STATEMENT FROM TO") ||
         is_among(option.get_type_name(), "URL FILE|URL BROKERS HOOK STATEMENTS");
}

// Later errors quote what they cannot parse, and a URL may hold a password.
std::string refuse_url(const std::string& argument) {
  return may_hold_secret(argument) ? "a URL does not belong here" : "";
}

// A position can look like a login: `binlog.000042:1234@binlog.000041:900`.
std::string refuse_url_unless_position(const std::string& argument) try {
  std::ignore = parse_position_spec(argument);
  return "";
} catch (const UsageError&) {
  return refuse_url(argument);
}

// An expression may well be about URLs, addresses or a column named password.
std::string refuse_url_unless_predicate(const std::string& argument) try {
  std::ignore = parse_predicates(argument);
  return "";
} catch (const UsageError&) {
  return refuse_url(argument);
}

std::string refuse_url_in_options(const std::string& argument) try {
  OptionList options;
  parse_option_list(argument, options);
  const auto own = std::erase_if(options, [](const auto& option) {
    return std::ranges::count(split("query where mask_columns hash_key", ' '), option.first) != 0;
  });
  if (own == 0) return refuse_url(argument);
  std::string rest;
  for (const auto& [name, value] : options) rest += fmt::format(",{}={}", name, value.value_or(""));
  return refuse_url(rest);
} catch (const UsageError&) {
  return refuse_url(argument);
}

void refuse_misplaced_urls(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (takes_secrets(*option)) continue;
    option->check(option->get_type_name() == "C"    ? refuse_url_unless_position
                  : option->get_name() == "--where" ? refuse_url_unless_predicate
                  : option->get_name() == "--with"  ? refuse_url_in_options
                                                    : refuse_url);
  }
}

// Only a flag's name, as a value may be joined to it.
std::string shown_extra(std::string_view argument) {
  if (argument.starts_with("--password")) return "--password";
  if (!argument.starts_with("--")) {
    return argument.starts_with('-') ? std::string{argument.substr(0, 2)} : "one without a flag";
  }
  const std::string name{cut(argument, '=').before};
  const bool is_name = name.find_first_not_of("-_abcdefghijklmnopqrstuvwxyz") == std::string::npos;
  return is_name ? name : "an unknown flag";
}

// CLI11's own messages quote arguments, and any argument may be a secret in the wrong place.
UsageError usage_error(const CLI::App& app, const CLI::ParseError& error) {
  const Fix see_help{fmt::format("see tailrace {} --help", app.get_subcommands()[0]->get_name())};
  if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) {
    const std::vector<std::string> extras = app.remaining(true);
    const std::string extra = shown_extra(extras.empty() ? "" : extras.front());
    const bool is_password = extra == "-p" || extra == "--password";
    return UsageError{
        "an argument was not expected: " + extra,
        is_password ? Fix{"put the password in the URL, MYSQL_PWD or ~/.my.cnf"} : see_help};
  }
  std::string cause = error.what();
  if (dynamic_cast<const CLI::ConversionError*>(&error) != nullptr) {
    cause = cause.starts_with("Could not convert") ? cause.substr(0, cause.find(" = "))
                                                   : "a flag has a value that it cannot take";
  } else if (const std::size_t rule = cause.rfind(" not in "); rule != std::string::npos) {
    cause = fmt::format("{}: the value is{}", cut(cause, ':').before, cause.substr(rule));
  }
  return UsageError{cause, see_help};
}

[[noreturn]] void refuse(const CLI::App& app, const CLI::ParseError& error,
                         std::span<const std::string> arguments) {
  if (!app.get_subcommands().empty()) throw usage_error(app, error);
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  const auto meant = arguments.empty() ? std::nullopt : nearest(arguments[0], names);
  throw UsageError{meant ? "unknown command; did you mean " + *meant + "?" : "a command is needed",
                   Fix{"choose from " + join(names, ", ") + ", or see tailrace --help"}};
}

// From now on SIGINT or SIGTERM asks for a stop, a second one ends the process at once, and a
// closed pipe or an oversized file is an error like any other. Call it before starting a thread.
std::stop_token stop_on_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const std::stop_source stop;
  std::thread{[signals, stop] {
    int signal = 0;
    sigwait(&signals, &signal);
    stop.request_stop();
    sigwait(&signals, &signal);
    std::_Exit(128 + signal);
  }}.detach();
  return stop.get_token();
}

int parse_and_run(const std::vector<std::string>& arguments) {
  CLI::App app{"Streams the row changes of MySQL and MariaDB, exactly once.", "tailrace"};
  app.set_version_flag("--version", "tailrace " TAILRACE_VERSION);
  app.require_subcommand(1);
  Chosen chosen;
  add_feed_commands(app, chosen);
  add_migration_commands(app, chosen);
  add_generate(app, chosen);
  for (CLI::App* command : app.get_subcommands({})) refuse_misplaced_urls(*command);
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    refuse(app, error, arguments);
  }
  return chosen.run(chosen.handles_signals ? std::stop_token{} : stop_on_signals());
}

ExitStatus report(const Error& error, ExitStatus status) {
  log::write(log::Level::error, describe(error));
  return status;
}

}  // namespace

int run_command_line(int argc, char** argv) {
  register_connectors();
  try {
    return parse_and_run(take_arguments({argv + 1, argv + argc}));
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
