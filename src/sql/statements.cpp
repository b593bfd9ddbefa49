// A new statement needs a rule among the alternatives of `server_statement`, and actions that
// fill in its result.

#include "sql/statements.h"

#include <array>

#include "sql/changefeed_grammar.h"
#include "sql/show_grammar.h"

namespace tailrace {
namespace sql {
namespace {

constexpr std::size_t max_connection_name_bytes = 64;

constexpr std::string_view statement_list =
    "tailrace takes CREATE or ALTER CHANGEFEED, SHOW [CHANGEFEED] JOBS, "
    "SELECT ... FROM [SHOW JOBS], PAUSE, RESUME or CANCEL JOB, "
    "CREATE, ALTER or DROP EXTERNAL CONNECTION, SHOW EXTERNAL CONNECTIONS, SHOW NODES and USE";

constexpr std::string_view alter_form =
    "write ALTER CHANGEFEED id, then ADD db.t [WITH initial_scan], DROP db.t, SET option = 'value' "
    "or UNSET option with no commas between them; or RESCAN [db.t] alone";
// The fix for a syntax error, for each alternative of Statement.
constexpr std::array<std::string_view, std::variant_size_v<Statement>> forms = {
    create_changefeed_form,
    alter_form,
    alter_form,
    "write SHOW [CHANGEFEED] JOBS, SHOW JOB [WHEN COMPLETE] id, or SELECT column, column FROM "
    "[SHOW JOBS] WHERE column = 'value' ORDER BY column LIMIT 10",
    "write PAUSE JOB id [WITH REASON = 'text'], RESUME JOB id [WITH skip or WITH rescan] or CANCEL "
    "JOB id; JOBS takes id, id or (SELECT job_id FROM [SHOW JOBS] WHERE ...)",
    "write CREATE or ALTER EXTERNAL CONNECTION name AS 'uri'",
    "write DROP EXTERNAL CONNECTION [IF EXISTS] name",
    "write USE name, with backticks around a name with odd characters",
    "write SET CLUSTER SETTING name = 'value', or leave it out: tailrace needs none"};

// Never matches. Throws at the start of a statement that a database would take.
struct ordinary_sql : custom<ordinary_sql> {
  static bool at(std::string_view rest) {
    static constexpr std::string_view verbs[] = {
        "alter",  "analyze",  "begin",    "call",     "commit", "create", "delete",
        "desc",   "describe", "drop",     "explain",  "flush",  "grant",  "import",
        "insert", "load",     "lock",     "optimize", "purge",  "rename", "replace",
        "reset",  "revoke",   "rollback", "select",   "set",    "show",   "start",
        "table",  "truncate", "unlock",   "update",   "upsert", "values", "with"};
    const std::string first =
        lower_case({rest.begin(), std::ranges::find_if_not(rest, is_alphanumeric)});
    if (std::ranges::find(verbs, first) == std::end(verbs)) return false;
    if (const auto name = lookalike_at(rest.substr(first.size()))) {
      throw Problem{rest.data() + first.size(), fmt::format("this is {}", *name),
                    Fix{"type it again in plain characters"}};
    }
    throw Problem{rest.data(), "this is not one of tailrace's statements",
                  Fix{fmt::format("run ordinary SQL on the source, with the mysql client; {}",
                                  statement_list)},
                  Problem::Kind::not_ours};
  }
};

// clang-format off
struct boundary : at<sor<one<';'>, eof>> {};

// Matches nothing, and tells the builder which statement this is.
template <typename Kind> struct begin_as : success {};

struct create_feed : seq<CREATE, CHANGEFEED, begin_as<CreateChangefeed>, changefeed_body<boundary>> {};
struct experimental_feed
    : seq<EXPERIMENTAL, begin_as<CreateChangefeed>, expect<CHANGEFEED, "expected CHANGEFEED">,
          expect<FOR, "expected FOR">, targets, opt<with>> {};

struct altered_id : digits {};
struct add_clause : seq<ADD, tables, opt<with>> {};
struct drop_clause : seq<DROP, tables> {};
struct set_clause : seq<SET, options> {};
struct unset_clause : seq<UNSET, list<expect<token<option_name>, "expected an option's name">, mark<','>>> {};
struct rescan_clause : seq<RESCAN, sor<boundary, tables>> {};
struct alter_feed
    : seq<ALTER, CHANGEFEED, begin_as<AlterChangefeed>, job_id<altered_id>,
          expect<sor<rescan_clause, plus<sor<add_clause, drop_clause, set_clause, unset_clause>>>,
                 "expected ADD, DROP, SET, UNSET or RESCAN">> {};

struct controlled_id : digits {};
struct controlled_ids : list<job_id<controlled_id>, mark<','>> {};
struct chosen : sor<seq<at<sor<SELECT, WITH>>, expect<selection, "expected SELECT job_id FROM [SHOW JOBS]">>,
                    controlled_ids> {};
template <ControlJobs::Verb> struct verb : success {};
template <typename Word, ControlJobs::Verb which>
struct control : seq<Word, begin_as<ControlJobs>, verb<which>, expect<sor<JOB, JOBS>, "expected JOB or JOBS">,
                     sor<seq<mark<'('>, chosen, closing>, chosen>> {};
struct reason : string_literal {};
struct with_reason : seq<WITH, expect<seq<REASON, mark<'='>, token<reason>>, "expected REASON = 'text'">> {};
struct skip_answer : SKIP {};
struct rescan_answer : RESCAN {};
struct with_answer : seq<WITH, expect<sor<skip_answer, rescan_answer>, "expected skip or rescan">> {};
struct control_jobs : sor<seq<control<PAUSE, ControlJobs::Verb::pause>, opt<with_reason>>,
                          seq<control<RESUME, ControlJobs::Verb::resume>, opt<with_answer>>,
                          control<CANCEL, ControlJobs::Verb::cancel>> {};

struct connection_words : seq<EXTERNAL, expect<CONNECTION, "expected CONNECTION">> {};
struct connection_name : plain_name {};
struct named_connection : expect<token<connection_name>, "expected the connection's name"> {};
struct connection_uri : string_literal {};
struct as_uri : seq<named_connection, expect<AS, "expected AS">,
                    expect<token<connection_uri>, "expected a URI in single quotes">> {};
struct if_absent : seq<IF, NOT, EXISTS> {};
struct if_present : seq<IF, EXISTS> {};
struct create_connection : seq<CREATE, connection_words, begin_as<DefineConnection>, opt<if_absent>, as_uri> {};
struct alter_connection : seq<ALTER, connection_words, begin_as<DefineConnection>, as_uri> {};
struct drop_connection : seq<DROP, connection_words, begin_as<DropConnection>, opt<if_present>, named_connection> {};

struct assign : expect<sor<mark<'='>, TO>, "expected = or TO"> {};
struct used_database : plain_name {};
struct use_database : seq<sor<USE, seq<SET, opt<SESSION>, DATABASE, assign>>, begin_as<UseDatabase>,
                          expect<token<used_database>, "expected a database's name">> {};
struct cluster_setting : seq<SET, CLUSTER, begin_as<SetClusterSetting>, expect<SETTING, "expected SETTING">,
                             expect<plus<any_piece>, "expected a setting">> {};

struct shown_by_us : at<SHOW, sor<JOB, JOBS, CHANGEFEED, EXTERNAL, NODES>> {};
struct show_statement : sor<seq<shown_by_us, begin_as<Show>, show>,
                            seq<at<sor<SELECT, WITH>>, begin_as<Show>, selection>> {};

struct server_statement
    : expect<sor<create_feed, experimental_feed, alter_feed, control_jobs, create_connection, alter_connection,
                 drop_connection, use_database, cluster_setting, show_statement, ordinary_sql>,
             "expected a statement"> {};
struct whole_statement : seq<server_statement, expect<boundary, "expected the end of the statement">> {};
struct script : seq<gap, until<eof, sor<mark<';'>, whole_statement>>> {};
// clang-format on

// Whether the options of ADD ask for a scan.
bool asks_for_scan(const OptionList& given) {
  if (given.empty()) return false;
  const auto& [key, value] = *given.begin();
  const std::string answer = lower_case(value.value_or("yes"));
  if (given.size() == 1 && key == "no_initial_scan" && !value) return false;
  if (given.size() == 1 && key == "initial_scan" && (answer == "yes" || answer == "no")) {
    return answer == "yes";
  }
  throw UsageError{"ADD takes only initial_scan [= 'yes' or 'no'], or no_initial_scan",
                   Fix{"change other options with SET"}};
}

struct ScriptBuilder : ChangefeedBuilder, ShowBuilder {
  using ChangefeedBuilder::take;
  using ShowBuilder::take;

  std::vector<Statement> statements;
  Statement current;
  std::string connection;
  std::set<std::string> added_tables;
  std::set<std::string> changed_options;

  template <typename Kind>
  Kind& as() {
    return std::get<Kind>(current);
  }

  // The tables and options since the last call.
  CreateChangefeed take_lists() {
    listed_tables.clear();
    return std::exchange(feed, {});
  }
  void change_once(const std::string& key) {
    if (changed_options.insert(key).second) return;
    throw UsageError{fmt::format("the option {} is changed twice", key), Fix{"change it once"}};
  }

  template <typename Kind>
  void take(begin_as<Kind> /*rule*/, Text /*text*/) {
    current = Kind{};
    form = forms.at(current.index());
  }
  void take(create_feed /*rule*/, Text /*text*/) { current = take_lists(); }
  void take(experimental_feed /*rule*/, Text /*text*/) { current = take_lists(); }
  void take(show_statement /*rule*/, Text /*text*/) { current = std::exchange(shown, {}); }
  void take(whole_statement /*rule*/, Text /*text*/) {
    statements.push_back(std::exchange(current, {}));
    added_tables.clear();
    changed_options.clear();
    form = statement_list;
  }

  void take(altered_id /*rule*/, Text text) { as<AlterChangefeed>().job_id = whole_number(text); }
  void take(add_clause /*rule*/, Text /*text*/) {
    const CreateChangefeed lists = take_lists();
    const bool scan = asks_for_scan(lists.options);
    for (const TablePattern& added : lists.tables) {
      if (!added_tables.insert(added.text()).second) {
        throw UsageError{"a table is added twice", Fix{"add it once"}};
      }
      as<AlterChangefeed>().add.push_back({added, scan});
    }
  }
  void take(drop_clause /*rule*/, Text /*text*/) {
    for (const TablePattern& dropped : take_lists().tables) {
      if (added_tables.contains(dropped.text())) {
        throw UsageError{"a table is added and then dropped", Fix{"leave out one of the two"}};
      }
      as<AlterChangefeed>().drop.push_back(dropped);
    }
  }
  void take(set_clause /*rule*/, Text /*text*/) {
    for (const auto& entry : take_lists().options) {
      change_once(entry.first);
      as<AlterChangefeed>().set.insert(entry);
    }
  }
  void take(unset_clause /*rule*/, Text /*text*/) {
    for (const auto& entry : take_lists().options) {
      change_once(entry.first);
      as<AlterChangefeed>().unset.push_back(entry.first);
    }
  }
  void take(rescan_clause /*rule*/, Text /*text*/) {
    current = RescanChangefeed{as<AlterChangefeed>().job_id, take_lists().tables};
  }

  template <ControlJobs::Verb which>
  void take(verb<which> /*rule*/, Text /*text*/) {
    as<ControlJobs>().verb = which;
  }
  void take(controlled_id /*rule*/, Text text) {
    std::get<std::vector<std::uint64_t>>(as<ControlJobs>().jobs).push_back(whole_number(text));
  }
  void take(chosen /*rule*/, Text /*text*/) {
    if (shown.selection) as<ControlJobs>().jobs = std::exchange(shown, {});
  }
  void take(reason /*rule*/, Text text) { as<ControlJobs>().reason = unquote(text); }
  void take(skip_answer /*rule*/, Text /*text*/) { as<ControlJobs>().answer = Answer::skip; }
  void take(rescan_answer /*rule*/, Text /*text*/) { as<ControlJobs>().answer = Answer::rescan; }

  // A name must fit in `external://name`, and a URI given by mistake must never be shown.
  void take(connection_name /*rule*/, Text text) {
    connection = unquote(text);
    const auto is_plain = [](char c) { return is_alphanumeric(c) || c == '_' || c == '-'; };
    if (connection.empty() || connection.size() > max_connection_name_bytes ||
        !std::ranges::all_of(connection, is_plain)) {
      throw UsageError{
          "this cannot be a connection's name",
          Fix{fmt::format("use up to {} letters, digits, _ and -", max_connection_name_bytes)}};
    }
  }
  void take(connection_uri /*rule*/, Text text) {
    as<DefineConnection>().name = connection;
    as<DefineConnection>().uri = unquote(text);
  }
  void take(if_absent /*rule*/, Text /*text*/) {
    as<DefineConnection>().verb = DefineConnection::Verb::create_if_absent;
  }
  void take(alter_connection /*rule*/, Text /*text*/) {
    as<DefineConnection>().verb = DefineConnection::Verb::alter;
  }
  void take(if_present /*rule*/, Text /*text*/) { as<DropConnection>().if_exists = true; }
  void take(drop_connection /*rule*/, Text /*text*/) { as<DropConnection>().name = connection; }

  void take(used_database /*rule*/, Text text) { as<UseDatabase>().name = unquote(text); }
};

}  // namespace
}  // namespace sql

std::vector<Statement> parse_statements(std::string_view sql) {
  sql::ScriptBuilder builder{{.form = sql::statement_list}};
  sql::build<sql::script>(sql, "the statement", builder);
  return std::move(builder.statements);
}

}  // namespace tailrace
