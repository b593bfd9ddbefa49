#pragma once

#include <cstdlib>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "change/table_filter.h"
#include "compat/adopt/adopt.h"
#include "compat/mirror/mirror.h"
#include "sql/statement.h"

// Each command takes its arguments as typed, and throws Error when it fails.
namespace tailrace::cli {

enum ExitStatus { done = 0, failed = 1, wrong_usage = 2, paused = 3 };

struct TailArguments {
  std::string source;
  std::vector<std::string> tables;
  std::optional<std::string> since;
  std::optional<std::string> until;
  std::optional<std::string> coordinates;
  std::optional<std::string> schema;
  std::vector<std::string> options;
};
[[nodiscard]] ExitStatus tail(const TailArguments& arguments, const std::stop_token& stop);

struct SqlArguments {
  std::string url = "http://127.0.0.1:8080";
  std::vector<std::string> scripts;
  std::optional<std::string> format;
  std::optional<std::string> database;
  std::optional<std::string> ca_cert;
};
// Handles signals itself, since in a shell Ctrl-C ends only the statement.
[[nodiscard]] ExitStatus sql(const SqlArguments& arguments);

struct RunArguments {
  std::string source;
  std::string statement;
  std::string store = "tailrace.db";
  std::optional<std::string> until;
  std::optional<std::string> archive;
  std::optional<std::string> schema;
  std::string external_io_dir = "extern";
  bool rescan = false;
  bool skip = false;
};
[[nodiscard]] ExitStatus run(const RunArguments& arguments, const std::stop_token& stop);

struct ServeArguments {
  std::optional<std::string> config;
  std::map<std::string, std::string> settings;  // By their keys in the config file.
  bool only_check = false;
};
[[nodiscard]] ExitStatus serve(const ServeArguments& arguments, const std::stop_token& stop);

struct MoveJobsArguments {
  std::string from;
  std::string to;
  std::string external_io_dir;
};
[[nodiscard]] ExitStatus move_jobs(const MoveJobsArguments& arguments, const std::stop_token& stop);

struct CdcUserArguments {
  std::string name;
  std::string file = "cdcusers";
};
[[nodiscard]] ExitStatus cdc_user(const CdcUserArguments& arguments);

struct MoveArguments {
  std::string source;
  std::string target;
  std::vector<std::string> tables;
  std::vector<std::string> renames;
  std::vector<std::string> where;
  std::vector<std::string> joined;
  std::vector<std::string> options;
};

struct CopyArguments {
  MoveArguments move;
  std::map<std::string, std::string> settings;  // By their flags.
  std::vector<std::string> leave;
  bool rescan = false;
  bool skip = false;
  bool restart = false;
  bool keep_engines = false;
  bool trust_target_binlog = false;
  bool accept_target_ddl = false;
  bool dry_run = false;
};
[[nodiscard]] ExitStatus copy(const CopyArguments& arguments, const std::stop_token& stop);
// A `target` that is no server's URL is the first of the tables, and only the source is checked.
[[nodiscard]] ExitStatus check(const CopyArguments& arguments, const std::stop_token& stop);

struct VerifyArguments {
  MoveArguments move;
  std::optional<std::string> settle;
  bool repair = false;
  bool delete_extra = false;
  bool despite_cutover = false;
};
[[nodiscard]] ExitStatus verify(const VerifyArguments& arguments, const std::stop_token& stop);

struct MirrorArguments {
  std::string action;
  migrate::MirrorOptions options;
  std::string format = "table";
};
[[nodiscard]] ExitStatus mirror(const MirrorArguments& arguments, const std::stop_token& stop);

struct AdoptArguments {
  std::string program;
  migrate::AdoptOptions options;
};
[[nodiscard]] ExitStatus adopt(const AdoptArguments& arguments, const std::stop_token& stop);

// The environment keeps the key off the command line.
inline void add_hash_key(OptionList& options) {
  const char* key = std::getenv("TAILRACE_HASH_KEY");
  if (key != nullptr) options.try_emplace("hash_key", key);
}

// No TABLE means `*.*`.
[[nodiscard]] inline std::vector<TablePattern> tables_of(const std::vector<std::string>& arguments,
                                                         std::string_view default_database) {
  if (arguments.empty()) return parse_tables("*.*", default_database);
  std::vector<TablePattern> tables;
  for (const std::string& argument : arguments) {
    for (TablePattern& table : parse_tables(argument, default_database)) {
      tables.push_back(std::move(table));
    }
  }
  return tables;
}

}  // namespace tailrace::cli
