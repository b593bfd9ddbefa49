#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sql/result.h"
#include "sql/statement.h"

// The statements that a server takes. A bare table name has an empty database here, since the
// default may be that of a source which the statement names later.
namespace tailrace {

struct AlterChangefeed {
  struct Added {
    TablePattern table;
    bool scan = false;
  };

  std::uint64_t job_id = 0;
  std::vector<Added> add;
  std::vector<TablePattern> drop;
  OptionList set;  // `sink` too.
  std::vector<std::string> unset;
};

struct RescanChangefeed {
  std::uint64_t job_id = 0;
  std::vector<TablePattern> tables;  // Empty for all.
};

// The SELECT list, WHERE, ORDER BY and LIMIT around a SHOW. Throws UsageError for a column that
// the result lacks. Empty for a plain SHOW.
using Selection = std::function<Result(Result)>;

struct Show {
  enum class What { jobs, changefeed_jobs, external_connections, nodes };

  What what = What::jobs;
  std::optional<std::uint64_t> job_id;
  bool when_complete = false;
  Selection selection;
};

struct ControlJobs {
  enum class Verb { pause, resume, cancel };

  Verb verb = Verb::pause;
  std::variant<std::vector<std::uint64_t>, Show> jobs;  // A Show must give one column of ids.
  std::string reason;                                   // PAUSE ... WITH REASON
  Answer answer = Answer::none;                         // RESUME ... WITH skip, or WITH rescan
};

struct DefineConnection {
  enum class Verb { create, create_if_absent, alter };

  Verb verb = Verb::create;
  std::string name;
  std::string uri;  // May hold secrets.
};

struct DropConnection {
  std::string name;
  bool if_exists = false;
};

struct UseDatabase {
  std::string name;
};

struct SetClusterSetting {};

// CreateChangefeed without a sink also stands for EXPERIMENTAL CHANGEFEED.
using Statement =
    std::variant<CreateChangefeed, AlterChangefeed, RescanChangefeed, Show, ControlJobs,
                 DefineConnection, DropConnection, UseDatabase, SetClusterSetting>;

// Statements with semicolons between them; none for blank text. Throws UsageError as
// parse_create_changefeed does, and for ordinary SQL with a hint to run it on the source.
[[nodiscard]] std::vector<Statement> parse_statements(std::string_view sql);

}  // namespace tailrace
