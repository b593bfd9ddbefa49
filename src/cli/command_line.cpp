#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <functional>
#include <span>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "feed/pause.h"

namespace tailrace {
namespace {

using namespace cli;
using Command = std::function<ExitStatus(const std::stop_token&)>;

constexpr const char* server_help = "mysql://user:password@host:3306/db";
constexpr const char* source_help = "mysql://user:password@host:3306/db, or binlog files";
constexpr const char* tables_help = "db.table, with * as a wildcard; every table if none is given";
constexpr const char* archive_help =
    "Binlog files to catch up from, where the server has purged them";
constexpr const char* coordinate_help =
    "C is binlog.000042:1234, a GTID set or list, a position that tailrace printed,\n"
    "earliest, now, a time such as 2026-01-31T12:00:00Z, or -1h.";

bool is_url(std::string_view argument) { return argument.find("://") != std::string_view::npos; }

// Later errors quote what they cannot parse, and a URL may hold a password.
std::string refuse_url(const std::string& argument) {
  return is_url(argument) ? "a URL does not belong here" : "";
}

std::string without_secrets(std::string message, std::span<char*> arguments) {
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

// CLI11 would take an empty value, which is the empty GTID set, for none.
void add_value(CLI::App& command, const char* name, const char* kind,
               std::optional<std::string>& value, const char* help) {
  command
      .add_option_function<std::string>(
          name, [&value](const std::string& text) { value = text; }, help)
      ->type_name(kind)
      ->check(refuse_url);
}

void add_check(CLI::App& app, CheckArguments& arguments, Command& chosen) {
  CLI::App& command =
      *app.add_subcommand("check", "Say whether a server is ready, and how to fix what is not");
  command.add_option("SOURCE", arguments.source, server_help)->type_name("")->required();
  command.add_option("TABLE", arguments.tables, tables_help)->type_name("")->check(refuse_url);
  command.callback([&] { chosen = std::bind_front(check, arguments); });
}

CLI::App& add_sql(CLI::App& app, SqlArguments& arguments) {
  CLI::App& command = *app.add_subcommand("sql", "Manage a running server's changefeeds in SQL");
  command.add_option("--url", arguments.url, "Where `tailrace serve` listens")
      ->type_name("URL")
      ->envname("TAILRACE_URL")
      ->capture_default_str();
  command.add_option("-e,--execute", arguments.scripts, "Run these and exit; may be repeated")
      ->type_name("STATEMENTS")
      ->allow_extra_args(false);
  add_value(command, "--format", "table|tsv|json", arguments.format,
            "table on a terminal, and otherwise tsv");
  add_value(command, "--database", "D", arguments.database, "The database of bare table names");
  add_value(command, "--ca-cert", "FILE", arguments.ca_cert, "The authority to trust for https://");
  command.footer(
      "Without -e, statements are read from standard input. A token goes into TAILRACE_TOKEN.");
  return command;
}

void add_tail(CLI::App& app, TailArguments& arguments, Command& chosen) {
  CLI::App& command = *app.add_subcommand("tail", "Print row changes as JSON, one a line");
  command.add_option("SOURCE", arguments.source, source_help)->type_name("")->required();
  command.add_option("TABLE", arguments.tables, tables_help)->type_name("")->check(refuse_url);
  add_value(command, "--since", "C", arguments.since,
            "Start after C; now by default, or earliest for files");
  add_value(command, "--until", "C", arguments.until, "End once the stream has reached C");
  add_value(command, "--coordinates", "file|gtid", arguments.coordinates,
            "How to name places in the binlog; file by default");
  command
      .add_option("--with", arguments.options,
                  "updated, diff, position, ddl, resolved=1s, envelope=bare,\n"
                  "exclude_tables=PATTERN, exclude_columns=PATTERN")
      ->type_name("OPTION[=VALUE],...")
      ->allow_extra_args(false)
      ->check(refuse_url);
  command.footer(coordinate_help);
  command.callback([&] { chosen = std::bind_front(tail, arguments); });
}

void add_run(CLI::App& app, RunArguments& arguments, Command& chosen) {
  CLI::App& command =
      *app.add_subcommand("run", "Run a changefeed into files or S3; run it again to resume");
  command.add_option("SOURCE", arguments.source, source_help)->type_name("")->required();
  command
      .add_option("STATEMENT", arguments.statement,
                  "\"CREATE CHANGEFEED FOR TABLE t INTO 'file:///folder' WITH updated\"")
      ->type_name("")
      ->required();
  command.add_option("--store", arguments.store, "Where checkpoints are kept")
      ->type_name("FILE")
      ->capture_default_str()
      ->check(refuse_url);
  add_value(command, "--until", "C", arguments.until,
            "End once the scan is done and the stream has reached C");
  CLI::Option* rescan =
      command.add_flag("--rescan", arguments.rescan, "Answer a pause by reading the tables anew");
  command.add_flag("--skip", arguments.skip, "Answer a pause by going on without what is missing")
      ->excludes(rescan);
  add_value(command, "--archive", "DIR", arguments.archive, archive_help);
  command.add_option("--external-io-dir", arguments.external_io_dir, "The root of nodelocal://")
      ->type_name("DIR")
      ->capture_default_str()
      ->check(refuse_url);
  command.footer(coordinate_help);
  command.callback([&] { chosen = std::bind_front(run, arguments); });
}

void add_serve(CLI::App& app, ServeArguments& arguments, Command& chosen) {
  CLI::App& command =
      *app.add_subcommand("serve", "Run many changefeeds, and stream changes over HTTP");
  const auto add_setting = [&](const char* name, const char* key, const char* kind,
                               const char* help) {
    const auto set = [&arguments, key](const std::string& text) { arguments.settings[key] = text; };
    command.add_option_function<std::string>(name, set, help)->type_name(kind);
  };
  add_setting("SOURCE", "source", "", server_help);
  add_value(command, "--config", "FILE", arguments.config,
            "YAML settings; TAILRACE_* variables and flags override them");
  add_setting("--listen", "listen", "HOST:PORT", "127.0.0.1:8080 by default");
  add_setting("--cdc-listen", "cdc_listen", "HOST:PORT",
              "Also speak MaxScale's CDC protocol there");
  add_setting("--cdc-users", "cdc_users", "FILE", "Who may log in to it; cdcusers by default");
  add_setting("--store", "store", "FILE", "Where jobs are kept; tailrace.db by default");
  add_setting("--external-io-dir", "external_io_dir", "DIR",
              "File sinks stay inside it; extern by default");
  add_setting("--archive", "archive", "DIR", archive_help);
  add_setting("--tls-cert", "tls.cert", "FILE", "Serve HTTPS with this PEM certificate");
  add_setting("--tls-key", "tls.key", "FILE", "The certificate's key");
  add_setting("--log-format", "log_format", "text|json", "text by default");
  command.add_flag_callback(
      "--insecure", [&] { arguments.settings["insecure"] = "true"; },
      "Listen off loopback without TAILRACE_TOKEN");
  command.add_flag("--check", arguments.only_check, "Check and print the settings, then exit");
  command.callback([&] { chosen = std::bind_front(serve, arguments); });
}

CLI::App& add_cdc_user(CLI::App& app, CdcUserArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("cdc-user", "Add a user of the CDC listener, or change its password");
  command.add_option("NAME", arguments.name, "The user")->type_name("")->required();
  command.add_option("--cdc-users", arguments.file, "In MaxScale's cdcusers format")
      ->type_name("FILE")
      ->envname("TAILRACE_CDC_USERS")
      ->capture_default_str();
  command.footer("The password is asked for, or read from standard input.");
  return command;
}

[[noreturn]] void refuse(const CLI::App& app, const CLI::ParseError& error,
                         std::span<char*> arguments) {
  if (!app.get_subcommands().empty()) {
    throw UsageError{
        without_secrets(error.what(), arguments),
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
  Command chosen;
  SqlArguments sql_arguments;
  CheckArguments check_arguments;
  TailArguments tail_arguments;
  RunArguments run_arguments;
  ServeArguments serve_arguments;
  add_check(app, check_arguments, chosen);
  add_tail(app, tail_arguments, chosen);
  add_run(app, run_arguments, chosen);
  add_serve(app, serve_arguments, chosen);
  const CLI::App& sql_command = add_sql(app, sql_arguments);
  CdcUserArguments user_arguments;
  const CLI::App& user_command = add_cdc_user(app, user_arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    refuse(app, error, std::span{argv + 1, argv + argc});
  }
  if (sql_command.parsed()) return sql(sql_arguments);
  if (user_command.parsed()) return cdc_user(user_arguments);
  return chosen(stop_on_signals());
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
