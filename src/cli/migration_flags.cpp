#include "cli/flags.h"

namespace tailrace::cli {
namespace {

void add_move(CLI::App& command, MoveArguments& arguments) {
  add_option(command, "SOURCE", "", arguments.source, server_help);
  add_option(command, "TARGET", "", arguments.target,
             "Likewise; its /db, if given, takes every table");
  add_option(command, "TABLE", "", arguments.tables, "db.table, with * as a wildcard");
}

void add_move_flags(CLI::App& command, MoveArguments& arguments) {
  add_option(command, "--rename", "OLD=NEW", arguments.renames,
             "db.t=db2.t2, t=t2 or db.*=db2.*; may be repeated")
      ->allow_extra_args(false);
  add_option(command, "--where", "[TABLE:]PREDICATE", arguments.where,
             "Only these rows, beside others' on the target; may be repeated")
      ->allow_extra_args(false);
  add_option(command, "--joined", "TABLE=TABLE.COLUMN", arguments.joined,
             "With --where: of this table, the rows that such a column refers to")
      ->allow_extra_args(false);
  add_option(command, "--with", "OPTION=VALUE,...", arguments.options,
             "exclude_tables=PATTERN, exclude_columns=PATTERN")
      ->allow_extra_args(false);
}

void add_copy(CLI::App& app, Chosen& chosen) {
  CLI::App& command =
      *app.add_subcommand("copy", "Move live tables to another server; run it again to resume");
  CopyArguments& arguments = arguments_for(command, chosen, copy);
  add_move(command, arguments.move);
  add_copy_flags(command, arguments);
}

}  // namespace

void add_copy_flags(CLI::App& command, CopyArguments& arguments) {
  add_move_flags(command, arguments.move);
  const auto add_setting = [&](const char* flag, const char* kind, const char* help) {
    const auto set = [&arguments, flag](const std::string& text) {
      arguments.settings[flag] = text;
    };
    command.add_option_function<std::string>(flag, set, help)->type_name(kind);
  };
  add_setting("--cutover", "manual|auto",
              "manual, the default, waits for Enter or the web page's button");
  add_setting(
      "--lock", "HOOK",
      "Stops the writes: a shell command, a URL to POST to, read-only, or none if you have");
  add_setting("--unlock", "HOOK", "Runs after a cutover that has succeeded");
  add_setting("--give-back", "HOOK", "Lets writes to the source go on after a failed cutover");
  add_setting("--max-pause", "DURATION", "How long writes may be stopped; 10s by default");
  add_setting("--primary", "URL", "Where the application writes, if SOURCE is its replica");
  add_option(command, "--leave", "WHAT", arguments.leave,
             "Leave these on the source: names, patterns, or views, routines, triggers, events, "
             "sequences")
      ->allow_extra_args(false);
  add_setting("--definer", "USER@HOST",
              "The DEFINER of every view, routine, trigger and event; or CURRENT_USER");
  add_setting("--coordinates", "file|gtid", "How to name places in the binlog; file by default");
  add_setting("--rate", "ROWS", "Copy at most so many rows a second");
  add_setting("--lag-of", "URL", "Wait while this replica lags");
  add_setting("--max-lag", "DURATION", "The lag that it may have; 1s by default");
  add_setting("--listen", "HOST:PORT", "Show the copy on a web page, with a cutover button");
  add_setting("--ghostferry-config", "FILE",
              "Take the servers, tables and hooks from Ghostferry's copydb or sharding file");
  CLI::Option* rescan =
      command.add_flag("--rescan", arguments.rescan, "Answer a pause by copying the table anew");
  command.add_flag("--skip", arguments.skip, "Answer a pause by going on")->excludes(rescan);
  command.add_flag("--restart", arguments.restart,
                   "Forget the progress; the copied rows must be gone from the target");
  command.add_flag("--keep-engines", arguments.keep_engines,
                   "At the cutover, convert MyISAM, Aria and MEMORY tables back from InnoDB");
  command.add_flag("--trust-target-binlog", arguments.trust_target_binlog,
                   "Do not compare again before the lock: every write to the target is logged");
  command.add_flag("--accept-target-ddl", arguments.accept_target_ddl,
                   "Take the target's definitions as they are now");
  command.add_flag("--dry-run", arguments.dry_run, "Check, and print the plan; write nothing");
}

namespace {

void add_verify(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand(
      "verify", "Compare tables with their copies, and print the keys that differ");
  VerifyArguments& arguments = arguments_for(command, chosen, verify);
  add_move(command, arguments.move);
  add_move_flags(command, arguments.move);
  CLI::Option* repair = command.add_flag("--repair", arguments.repair,
                                         "Write missing and changed rows to the target");
  command
      .add_flag("--delete-extra", arguments.delete_extra,
                "Also delete the rows that only the target has")
      ->needs(repair);
  command
      .add_flag("--despite-cutover", arguments.despite_cutover,
                "Repair tables that have been cut over, undoing any writes to them since")
      ->needs(repair);
  command
      .add_option_function<std::string>(
          "--settle", [&arguments](const std::string& text) { arguments.settle = text; },
          "More than the target's lag; 3s by default, and 3m for a lake")
      ->type_name("DURATION");
  command.footer(
      "TARGET may be a lake, by the iceberg+ URI of its feed. Then give --with the feed's "
      "options,\n"
      "such as mask_columns=PATTERN=hash or query='SELECT ...'.");
}

void add_mirror(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand(
      "mirror", "Move from MirrorMaker 1 to 2 at the exact record, check it, or go back");
  MirrorArguments& arguments = arguments_for(command, chosen, mirror);
  migrate::MirrorOptions& options = arguments.options;
  const auto add = [&](const char* name, const char* kind, auto& value, const char* help) {
    return add_option(command, name, kind, value, help);
  };
  const auto one_of = [](const std::vector<std::string>& words) {
    return CLI::IsMember(words, CLI::ignore_case);
  };
  add("ACTION", "", arguments.action, "")
      ->required()
      ->transform(one_of({"migrate", "verify", "rollback"}));
  add("--source", "BROKERS", options.source, "host:port,... of the cluster that is mirrored")
      ->required();
  add("--target", "BROKERS", options.target, "Of the one that it is mirrored to")->required();
  add("--group", "G", options.group, "MirrorMaker 1's group.id")->required();
  add("--alias", "A", options.alias, "The source's name in MirrorMaker 2, such as primary")
      ->required();
  add("--topics", "REGEX", options.topics, "By default, those that the group has offsets for");
  add("--source-config", "FILE", options.source_config,
      "Kafka client properties, for TLS and SASL");
  add("--target-config", "FILE", options.target_config, "Likewise");
  add("--missing", "", options.missing, "migrate: where a partition without an offset starts")
      ->transform(one_of({"earliest", "latest"}));
  add("--properties", "FILE", options.properties,
      "migrate: MirrorMaker 2's file; mm2.properties, or mm2.json for Connect");
  add("--target-alias", "A", options.target_alias,
      "migrate: the target's name in it; backup by default");
  add("--replication-factor", "N", options.replication_factor,
      "migrate: 3 by default, or as many as there are brokers")
      ->check(CLI::Range(1, 100).description(""));
  add("--from", "earliest|TOPIC:PARTITION:OFFSET,...", options.from,
      "verify: where mirroring began");
  add("--connector", "NAME", options.connector,
      "On a Connect cluster: the MirrorSourceConnector's name");
  add("--connect-url", "URL", options.connect_url, "Its REST API");
  add("--offsets-topic", "TOPIC", options.offsets_topic, "Its offset.storage.topic");
  add("--format", "table|tsv|json", arguments.format, "table by default");
  command.add_flag("--overwrite", options.overwrite,
                   "Replace offsets that the other MirrorMaker has moved");
  command.add_flag("--dry-run", options.dry_run, "Check, and print the plan; write nothing");
}

void add_adopt(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand(
      "adopt", "Print the changefeed that carries on where a stopped Debezium or Maxwell left off");
  AdoptArguments& arguments = arguments_for(command, chosen, adopt);
  migrate::AdoptOptions& options = arguments.options;
  add_option(command, "PROGRAM", "", arguments.program, "")
      ->required()
      ->transform(CLI::IsMember({"debezium", "maxwell"}, CLI::ignore_case));
  add_option(command, "CONFIG", "", options.config,
             "The connector's properties or JSON, or Maxwell's config.properties")
      ->required();
  add_option(command, "--worker", "FILE", options.worker, "debezium: Kafka Connect's properties");
  add_option(command, "--connect-url", "URL", options.connect_url,
             "debezium: the REST API of workers that are still up");
  add_option(command, "--source", "URL", options.source, "The server, in place of the config's");
}

}  // namespace

void add_migration_commands(CLI::App& app, Chosen& chosen) {
  for (const auto add : {add_copy, add_verify, add_mirror, add_adopt}) add(app, chosen);
}

}  // namespace tailrace::cli
