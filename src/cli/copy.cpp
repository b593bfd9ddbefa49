// `copy` and `verify`, which take the same servers and tables.

#include "copy/copy.h"

#include "base/io/file.h"
#include "base/log.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "cli/copy_arguments.h"
#include "cli/shell/printer.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/source/failover_source.h"
#include "copy/copy_plan.h"
#include "copy/verify/lake/verify_lake.h"
#include "copy/verify/verify.h"
#include "copy/write_gate.h"
#include "sql/statement.h"

namespace tailrace::cli {
namespace {

void require_positionals(const MoveArguments& arguments) {
  if (arguments.source.empty() || arguments.target.empty() || arguments.tables.empty()) {
    throw UsageError{"a SOURCE, a TARGET and at least one TABLE are needed",
                     Fix{"for a whole database, write 'shop.*'"}};
  }
}

migrate::TableMove move_of(const MoveArguments& arguments) {
  require_positionals(arguments);
  migrate::TableMove move{
      .sources = mysql::parse_servers(arguments.source, false),
      .target = mysql::Target::of(parse_url(arguments.target, "the target URL"), false)};
  move.filter.tables = tables_of(arguments.tables, move.sources.front().database);
  return move;
}

void choose_rows(migrate::TableMove& move, std::string where) {
  for (const migrate::JoinedTable& table : move.joined)
    where.insert(0, mysql::quote_name(table.name) + ": FALSE; ");
  move.target.choose_rows(
      plan_feed(mysql::sink_address(move.target), {{"where", where}}).options.transform);
  move.where = std::move(where);
}

// As the feed's option. Empty for all rows.
std::string where_of(const MoveArguments& arguments) {
  std::vector<std::string> entries;
  for (const std::string& text : arguments.where) {
    entries.emplace_back(trim_typed(text));
    // An empty variable in a script must not widen a tenant's move to every row.
    if (entries.back().empty())
      throw UsageError{"--where has no predicate", Fix{"write it like --where 'tenant_id = 7'"}};
  }
  // The line break ends any comment.
  return join(entries, "\n; ");
}

void apply_predicates(migrate::TableMove& move, const MoveArguments& arguments) {
  if (move.sharding && !(arguments.where.empty() && arguments.joined.empty())) {
    throw UsageError{"a Ghostferry file with a ShardingKey chooses the rows itself",
                     Fix{"leave out --where and --joined"}};
  }
  const std::string where = where_of(arguments);
  for (const std::string& text : arguments.joined) move.add_joined(text);
  if (!where.empty()) choose_rows(move, where);
  if (where.empty() && !arguments.joined.empty())
    throw UsageError{"--joined is for a tenant's move",
                     Fix{"add --where, or copy the table whole"}};
}

// Returns the options as typed.
OptionList apply_renames_and_options(migrate::TableMove& move, const MoveArguments& arguments) {
  for (const std::string& rename : arguments.renames) move.target.renames.add(rename);
  apply_predicates(move, arguments);
  OptionList options;
  for (const std::string& text : arguments.options) parse_option_list(text, options);
  const std::vector<std::string> allowed{"exclude_tables",           "exclude_columns",
                                         "scan_parallelism",         "scan_chunk_rows",
                                         "min_checkpoint_frequency", "accept_current_schema",
                                         "ignore_statements_on",     "accept_binlog_filter"};
  for (const auto& [name, value] : options) {
    if (std::ranges::count(allowed, name) != 0) continue;
    throw UsageError{"the option " + quoted_excerpt(name) + " does not apply here",
                     Fix{"choose from " + join(allowed, ", ")}};
  }
  const FeedOptions read = plan_feed(mysql::sink_address(move.target), options).options;
  std::ranges::copy(read.excluded_tables, std::back_inserter(move.filter.excluded_tables));
  move.filter.excluded_columns = read.excluded_columns;
  move.filter.ignored_statement_tables = read.ignored_statement_tables;
  return options;
}

Duration duration_of(const std::string& flag, const std::string& text) {
  const std::optional<Duration> duration = parse_duration(trim(text));
  if (duration >= Duration{} && duration <= std::chrono::hours{24}) return *duration;
  throw UsageError{flag + " is not a duration of up to a day", Fix{"write it like 500ms or 10s"}};
}

mysql::ServerAddress server_of(const std::string& flag, const std::string& url) {
  return mysql::server_address_of(parse_url(url, flag), flag, false);
}

// Each part may be in quotes, as the servers print it.
std::string definer_of(const std::string& value) {
  const std::string_view text = trim_typed(value);
  if (equal_ignoring_case(text, "CURRENT_USER") || equal_ignoring_case(text, "CURRENT_USER()"))
    return "CURRENT_USER";
  const auto bare = [](std::string_view part) {
    const bool has_backticks = part.size() > 1 && part.starts_with('`') && part.ends_with('`');
    return has_backticks ? part.substr(1, part.size() - 2) : unquoted(part);
  };
  const std::size_t at = text.rfind('@');
  if (at == std::string_view::npos || at == 0 || at + 1 == text.size() || may_hold_secret(text))
    throw UsageError{"--definer is not an account", Fix{"write it like app@%, or CURRENT_USER"}};
  return mysql::quote_name(bare(text.substr(0, at))) + "@" +
         mysql::quote_name(bare(text.substr(at + 1)));
}

// Run as a shell command, `readonly` or an empty hook would succeed and lock nothing.
migrate::Hook hook_of(const std::string& value) {
  const std::string word = lower_case(trim(value));
  if (std::ranges::count(split("read-only read_only readonly", ' '), word) != 0)
    return {"read-only"};
  if (word.empty() || word == "none") return {word};
  // The shell would quote a mistyped URL, secrets and all.
  migrate::Hook hook{value};
  if (!hook.is_url() && (word.starts_with("http:") || word.starts_with("https:") ||
                         word.starts_with("http//") || word.starts_with("https//"))) {
    throw UsageError{"a hook looks like a mistyped URL", Fix{"start it with http:// or https://"}};
  }
  return hook;
}

void check_hooks(const migrate::CopyOptions& options, const CopyArguments& arguments) {
  for (const migrate::Hook* hook : {&options.unlock, &options.give_back}) {
    if (!hook->is_given() || hook->is_callable()) continue;
    throw UsageError{hook->text + " is a value of --lock alone", Fix{"give a command or a URL"}};
  }
  if (options.cuts_over && !options.lock.is_given()) throw migrate::no_lock(options);
  // A Ghostferry file has no such key, and its CutoverUnlock has never undone a lock.
  if (options.lock.is_callable() && arguments.settings.contains("--unlock") &&
      !options.give_back.is_given()) {
    throw UsageError{
        "--unlock runs only after a success, so after a failed cutover nothing would undo --lock",
        Fix{"add --give-back HOOK, which lets writes to the source go on"}};
  }
}

void refuse_what_hurts_other_tenants(const migrate::CopyOptions& options) {
  if (options.keeps_engines) {
    throw UsageError{"--keep-engines would convert tables that other tenants may share",
                     Fix{"leave it out"}};
  }
  if (options.lock.is_read_only()) {
    throw UsageError{
        "--lock read-only would stop every tenant of the source, and stay on after the cutover",
        Fix{"give a command or a URL that stops this tenant's writes alone; once you have stopped "
            "them yourself, --lock none"}};
  }
}

void apply_setting(migrate::CopyOptions& options, const std::string& flag,
                   const std::string& value) {
  if (flag == "--cutover") {
    options.cuts_over = equal_ignoring_case(value, "auto");
    if (options.cuts_over || equal_ignoring_case(value, "manual")) return;
    throw UsageError{"--cutover is neither manual nor auto", Fix{"choose one"}};
  }
  if (flag == "--lock") options.lock = hook_of(value);
  if (flag == "--unlock") options.unlock = hook_of(value);
  if (flag == "--give-back") options.give_back = hook_of(value);
  if (flag == "--coordinates") options.feed_options["coordinates"] = value;
  if (flag == "--rate") options.feed_options["scan_rate"] = value;
  if (flag == "--max-pause") options.max_pause = duration_of(flag, value);
  if (flag == "--max-lag") options.max_lag = duration_of(flag, value);
  if (flag == "--lag-of") {
    options.watched_replica = server_of(flag, value);
    options.lag_query.clear();
  }
  if (flag == "--primary") options.primary = server_of(flag, value);
  if (flag == "--definer") options.definer = definer_of(value);
  if (flag == "--listen") options.listen = value;
}

void refuse_server_flags(const VerifyArguments& arguments) {
  if (arguments.repair) {
    throw UsageError{"--repair cannot be used with a lake, which only its feed may write",
                     Fix{"leave it out; to mend a table, run the feed with --rescan"}};
  }
  if (!arguments.move.renames.empty()) {
    throw UsageError{"--rename cannot be used with a lake, whose tables have the source's names",
                     Fix{"leave it out"}};
  }
  if (!arguments.move.joined.empty()) {
    throw UsageError{"--joined cannot be used with a lake, as it is for a tenant's move",
                     Fix{"leave it out, and give the feed's predicates with --where"}};
  }
}

OptionList lake_options_of(const MoveArguments& arguments) {
  OptionList options;
  for (const std::string& text : arguments.options) parse_option_list(text, options);
  const std::string where = where_of(arguments);
  if (!where.empty() && !options.try_emplace("where", where).second)
    throw UsageError{"both --where and the option where are given", Fix{"give one of the two"}};
  add_hash_key(options);
  return options;
}

migrate::LakeCheck lake_check_of(const VerifyArguments& arguments, const std::stop_token& stop) {
  const MoveArguments& move = arguments.move;
  require_positionals(move);
  refuse_server_flags(arguments);
  const OptionList options = lake_options_of(move);
  migrate::LakeCheck check{.feed = plan_feed(parse_sink_address(move.target), options).options};
  if (check.feed.transform.needs_hash_key() && check.feed.transform.hash_key.empty()) {
    throw UsageError{"hashed columns can be compared only with the feed's hash_key",
                     Fix{"put it into TAILRACE_HASH_KEY, or add it to --with"}};
  }
  if (const auto given = options.find("on_invalid_value"); given != options.end()) {
    if (equal_ignoring_case(trim_typed(given->second.value_or("")), "null"))
      check.on_invalid_value = OnInvalidValue::null;
  }
  if (arguments.settle) check.settle = duration_of("--settle", *arguments.settle);
  check.lake = lake::CatalogAddress::parse({move.target});
  const migrate::TableMove servers{.sources = mysql::parse_servers(move.source, false)};
  check.tables = tables_of(move.tables, servers.sources.front().database);
  check.source = servers.choose_source(stop);
  return check;
}

}  // namespace

migrate::CopyOptions copy_options(const CopyArguments& arguments, const std::stop_token& stop) {
  const auto file = arguments.settings.find("--ghostferry-config");
  if (file != arguments.settings.end() && !arguments.move.source.empty()) {
    throw UsageError{"a Ghostferry file names the servers and the tables itself",
                     Fix{"leave out SOURCE, TARGET and TABLE"}};
  }
  migrate::CopyOptions options = file != arguments.settings.end()
                                     ? migrate::read_ghostferry_config(file->second)
                                     : migrate::CopyOptions{move_of(arguments.move)};
  for (auto& [name, value] : apply_renames_and_options(options.move, arguments.move))
    options.feed_options[name] = value;
  for (const auto& [flag, value] : arguments.settings) apply_setting(options, flag, value);
  for (const std::string& text : arguments.leave) options.leave.add(text);
  check_hooks(options, arguments);
  if (arguments.settings.contains("--max-lag") && !options.watched_replica) {
    throw UsageError{"--max-lag needs a replica to watch", Fix{"add --lag-of URL"}};
  }
  if (options.primary && options.move.sources.size() > 1) {
    throw UsageError{"SOURCE has several hosts, and after a failover --primary would be wrong",
                     Fix{"leave out --primary: it is whichever of them takes writes"}};
  }
  options.answer = arguments.rescan ? Answer::rescan : arguments.skip ? Answer::skip : Answer::none;
  options.restarts = arguments.restart;
  options.keeps_engines = arguments.keep_engines;
  options.trusts_target_log = arguments.trust_target_binlog;
  options.accepts_target_ddl = arguments.accept_target_ddl;
  migrate::TableMove& move = options.move;
  if (move.sharding || move.target.is_shared()) refuse_what_hurts_other_tenants(options);
  if (move.sharding) choose_rows(move, move.sharding->choose_tables(move, stop));
  return options;
}

ExitStatus copy(const CopyArguments& arguments, const std::stop_token& stop) {
  if (arguments.dry_run) {
    const migrate::Plan plan = plan_copy(copy_options(arguments, stop), stop);
    std::string text = shell::result_text(plan.tables, {});
    for (const std::string& change : plan.findings.changes())
      text += "change: " + log::printable(change) + "\n";
    write_to_stdout(text);
    plan.findings.report();
    log::info("{}", plan.findings.summary());
  } else {
    copy_tables(copy_options(arguments, stop), stop);
  }
  return done;
}

ExitStatus verify(const VerifyArguments& arguments, const std::stop_token& stop) try {
  if (lower_case(trim_typed(arguments.move.target)).starts_with("iceberg"))
    return verify_lake(lake_check_of(arguments, stop), stop) ? done : failed;
  migrate::TableMove move = move_of(arguments.move);
  apply_renames_and_options(move, arguments.move);
  migrate::VerifyOptions options{.repairs = arguments.repair,
                                 .deletes_extra = arguments.delete_extra,
                                 .is_despite_cutover = arguments.despite_cutover};
  if (arguments.settle) options.settle = duration_of("--settle", *arguments.settle);
  return verify_tables(move, options, stop) ? done : failed;
} catch (const OutputClosed&) {
  return failed;  // Only differences are printed.
} catch (const Stopped&) {
  // Status 0 would say that the tables are equal.
  throw Error{"stopped before the end", Fix{"run it again"}};
} catch (const TransientError& error) {
  throw Error{error.what(), error.fix().text.empty() ? Fix{"run it again"} : error.fix()};
}

}  // namespace tailrace::cli
