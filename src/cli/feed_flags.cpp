#include "cli/flags.h"

namespace tailrace::cli {
namespace {

constexpr const char* source_help = "mysql://user:password@host:3306/db, or binlog files";
constexpr const char* tables_help = "db.table, with * as a wildcard; every table if none is given";
constexpr const char* archive_help =
    "Binlog files to catch up from, where the server has purged them";
constexpr const char* schema_help = "For binlog files: a mysqldump --no-data from where they begin";
constexpr const char* coordinate_help =
    "C is binlog.000042:1234, a GTID set or list, a position that tailrace printed,\n"
    "earliest, now, a time such as 2026-01-31T12:00:00Z, or -1h.";

// CLI11 would treat an empty value as absent, but it means the empty GTID set.
void add_value(CLI::App& command, const char* name, const char* kind,
               std::optional<std::string>& value, const char* help) {
  command
      .add_option_function<std::string>(
          name, [&value](const std::string& text) { value = text; }, help)
      ->type_name(kind);
}

void add_check(CLI::App& app, Chosen& chosen) {
  CLI::App& command =
      *app.add_subcommand("check", "Say whether a server is ready, and how to fix what is not");
  CopyArguments& arguments = arguments_for(command, chosen, check);
  add_option(command, "SOURCE", "", arguments.move.source, server_help)->required();
  add_option(command, "TARGET", "", arguments.move.target,
             "A server to check a copy to, with any of the flags of `copy`; may be left out");
  add_option(command, "TABLE", "", arguments.move.tables, tables_help);
  const std::size_t shown = command.get_options().size();
  add_copy_flags(command, arguments);
  const std::vector<CLI::Option*> all = command.get_options();
  for (CLI::Option* option : std::span{all}.subspan(shown)) option->group("");
}

void add_sql(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand("sql", "Manage a running server's changefeeds in SQL");
  auto& arguments =
      arguments_for<SqlArguments>(command, chosen, [](auto& given, auto&) { return sql(given); });
  command.preparse_callback([&](std::size_t) { chosen.handles_signals = true; });
  add_option(command, "--url", "URL", arguments.url, "Where `tailrace serve` listens")
      ->envname("TAILRACE_URL")
      ->capture_default_str();
  add_option(command, "-e,--execute", "STATEMENTS", arguments.scripts,
             "Run these and exit; may be repeated")
      ->allow_extra_args(false);
  add_value(command, "--format", "table|tsv|json", arguments.format,
            "table on a terminal, and otherwise tsv");
  add_value(command, "--database", "D", arguments.database, "The database of bare table names");
  add_value(command, "--ca-cert", "FILE", arguments.ca_cert, "The authority to trust for https://");
  command.footer(
      "Without -e, statements are read from standard input. A token goes into TAILRACE_TOKEN.");
}

void add_tail(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand("tail", "Print row changes as JSON, one a line");
  TailArguments& arguments = arguments_for(command, chosen, tail);
  add_option(command, "SOURCE", "", arguments.source, source_help)->required();
  add_option(command, "TABLE", "", arguments.tables, tables_help);
  add_value(command, "--since", "C", arguments.since,
            "Start after C; now by default, or earliest for files");
  add_value(command, "--until", "C", arguments.until, "End once the stream has reached C");
  add_value(command, "--coordinates", "file|gtid", arguments.coordinates,
            "How to name places in the binlog; file by default");
  add_value(command, "--schema", "FILE", arguments.schema, schema_help);
  add_option(command, "--with", "OPTION[=VALUE],...", arguments.options,
             "updated, diff, position, ddl, resolved=1s, envelope=bare,\n"
             "exclude_tables=PATTERN, exclude_columns=PATTERN,\n"
             "where=PREDICATE, mask_columns=PATTERN=hash, query='SELECT ...'")
      ->allow_extra_args(false);
  command.footer(coordinate_help);
}

void add_run(CLI::App& app, Chosen& chosen) {
  CLI::App& command =
      *app.add_subcommand("run", "Run one changefeed into a sink; run it again to resume");
  RunArguments& arguments = arguments_for(command, chosen, run);
  add_option(command, "SOURCE", "", arguments.source, source_help)->required();
  add_option(command, "STATEMENT", "", arguments.statement,
             "\"CREATE CHANGEFEED FOR TABLE t INTO 'file:///folder' WITH updated\"")
      ->required();
  add_option(command, "--store", "FILE", arguments.store, "Where checkpoints are kept")
      ->capture_default_str();
  add_value(command, "--until", "C", arguments.until,
            "End once the scan is done and the stream has reached C");
  CLI::Option* rescan =
      command.add_flag("--rescan", arguments.rescan, "Answer a pause by reading the tables anew");
  command.add_flag("--skip", arguments.skip, "Answer a pause by going on without what is missing")
      ->excludes(rescan);
  add_value(command, "--archive", "DIR", arguments.archive, archive_help);
  add_value(command, "--schema", "FILE", arguments.schema, schema_help);
  add_option(command, "--external-io-dir", "DIR", arguments.external_io_dir,
             "The root of nodelocal://")
      ->capture_default_str();
  command.footer(coordinate_help);
}

void add_serve(CLI::App& app, Chosen& chosen) {
  CLI::App& command =
      *app.add_subcommand("serve", "Run many changefeeds, and stream changes over HTTP");
  ServeArguments& arguments = arguments_for(command, chosen, serve);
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
  add_setting("--store", "store", "FILE|URL",
              "Where jobs are kept: tailrace.db by default, or etcd://HOST:PORT for a cluster");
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
}

void add_move_jobs(CLI::App& app, Chosen& chosen) {
  CLI::App& command =
      *app.add_subcommand("move-jobs", "Move a stopped server's jobs to another store");
  MoveJobsArguments& arguments = arguments_for(command, chosen, move_jobs);
  add_option(command, "FROM", "", arguments.from, "A file, or etcd://HOST:PORT")->required();
  add_option(command, "TO", "", arguments.to, "Likewise")->required();
  add_option(command, "--external-io-dir", "DIR", arguments.external_io_dir,
             "The nodes' shared folder, so that indexes of cascades move too");
}

void add_cdc_user(CLI::App& app, Chosen& chosen) {
  CLI::App& command =
      *app.add_subcommand("cdc-user", "Add a user of the CDC listener, or change its password");
  auto& arguments = arguments_for<CdcUserArguments>(
      command, chosen, [](auto& given, auto&) { return cdc_user(given); });
  command.preparse_callback([&](std::size_t) { chosen.handles_signals = true; });
  add_option(command, "NAME", "", arguments.name, "The user")->required();
  add_option(command, "--cdc-users", "FILE", arguments.file, "In MaxScale's cdcusers format")
      ->envname("TAILRACE_CDC_USERS")
      ->capture_default_str();
  command.footer("The password is asked for, or read from standard input.");
}

}  // namespace

void add_feed_commands(CLI::App& app, Chosen& chosen) {
  for (const auto add :
       {add_check, add_tail, add_run, add_serve, add_sql, add_move_jobs, add_cdc_user})
    add(app, chosen);
}

}  // namespace tailrace::cli
