#pragma once

#include <set>

#include "base/text/text.h"
#include "sql/expression/syntax.h"
#include "sql/statement.h"
#include "sql/tokens.h"

// Lists of tables, lists of options, and CREATE CHANGEFEED.
namespace tailrace::sql {

struct query_after_tables : custom<query_after_tables> {
  static bool at(std::string_view rest) {
    throw Problem{rest.data(), "a query names its own table", Fix{"leave out FOR and its tables"}};
  }
};

struct query_text {
  using rule_t = query_text;
  using subs_t = empty_list;
  static bool match(auto& in) {
    in.bump(parse_select({in.current(), in.size()}).bytes);
    return true;
  }
};

// clang-format off
// Tables. change/table_filter.h gives the matched text its meaning.
struct name : plus<sor<name_character, quoted<'`'>, quoted<'"'>>> {};
struct unreserved : not_at<sor<AS, INTO, TABLE, WITH>> {};
struct name_part : name {};
struct table_name : seq<unreserved, name_part, star<pad<one<'.'>, space>, expect<name_part, "expected a name">>> {};
struct database_name : seq<unreserved, name> {};
struct table : seq<opt<TABLE>, expect<token<table_name>, "expected a table's name">,
                   opt<at<FAMILY>, lacking<"FAMILY", "choose columns with exclude_columns">>> {};
struct tables : list<table, mark<','>> {};
struct targets : sor<seq<DATABASE, expect<token<database_name>, "expected a database's name">>, tables> {};

// Options.
struct option_name : identifier {};
struct quoted_value : string_literal {};
struct word_value : plus<sor<name_character, one<'.', '+'>>> {};
template <typename Value>
struct option : seq<expect<token<option_name>, "expected an option's name">,
                    opt<mark<'='>, expect<token<Value>, "expected a value">>> {};
struct options : list<option<sor<quoted_value, word_value>>, mark<','>> {};
struct with : seq<WITH, sor<seq<OPTIONS, mark<'('>, options, expect<mark<')'>, "expected a comma or )">>,
                            options>> {};

// `End` is what follows a statement.
struct no_query : opt<at<AS>, query_after_tables> {};
template <typename End, Literal cause> struct ending : seq<no_query, expect<End, cause>> {};
struct sink_uri : string_literal {};
struct into : seq<INTO, expect<token<sink_uri>, "expected the sink's URI in single quotes">> {};
template <typename End>
struct with_to_end : seq<with, ending<End, "expected a comma or the end of the statement">> {};
template <typename End>
struct after_targets
    : sor<seq<into, sor<with_to_end<End>, ending<End, "expected WITH or the end of the statement">>>,
          with_to_end<End>, ending<End, "expected a comma, INTO, WITH or the end of the statement">> {};
template <typename End>
struct with_query : seq<at<sor<INTO, WITH, AS>>, opt<into>, opt<with>, expect<AS, "expected AS SELECT">,
                        token<query_text>, expect<End, "expected the end of the statement">> {};
template <typename End>
struct changefeed_body : sor<with_query<End>, seq<expect<FOR, "expected FOR">, targets, after_targets<End>>> {};
// clang-format on

inline constexpr std::string_view create_changefeed_form =
    "write CREATE CHANGEFEED FOR TABLE db.a, db.b INTO 'uri' WITH option, option = 'value'; or "
    "CREATE CHANGEFEED INTO 'uri' WITH option AS SELECT column FROM db.a WHERE condition";

struct ChangefeedBuilder {
  std::string_view form = create_changefeed_form;
  // Nothing in a server, where a bare name gets its database later.
  std::optional<std::string_view> default_database;
  CreateChangefeed feed;
  std::vector<std::string> name_parts;
  std::set<std::string> listed_tables;
  std::optional<std::string>* value = nullptr;  // Of the last option.

  TablePattern named_table(std::vector<std::string> parts) const {
    if (default_database) return parse_tables(join(parts, "."), *default_database).front();
    // CockroachDB's default schema.
    if (parts.size() == 3 && equal_ignoring_case(unquote(parts[1]), "public")) {
      parts.erase(parts.begin() + 1);
    }
    TablePattern named = parse_tables(join(parts, "."), "unknown").front();
    if (parts.size() == 1) named.database = {};
    return named;
  }

  void take(name_part /*rule*/, std::string_view text) { name_parts.emplace_back(text); }
  void take(table_name /*rule*/, std::string_view /*text*/) {
    TablePattern named = named_table(std::exchange(name_parts, {}));
    if (!listed_tables.insert(named.text()).second) {
      throw UsageError{"this table is listed twice", Fix{"list it once"}};
    }
    feed.tables.push_back(std::move(named));
  }
  void take(database_name /*rule*/, std::string_view text) {
    feed.tables = parse_tables(fmt::format("{}.*", text), "");
  }
  void take(sink_uri /*rule*/, std::string_view text) {
    feed.sink_uri = unquote(text);
    if (feed.sink_uri.empty()) {
      throw UsageError{"the sink's URI is empty", Fix{"write it as in INTO 'file:///var/feed'"}};
    }
  }
  void take(option_name /*rule*/, std::string_view text) {
    const auto [entry, added] = feed.options.try_emplace(lower_case(text));
    if (!added) {
      throw UsageError{fmt::format("the option {} is given twice", entry->first),
                       Fix{"give it once"}};
    }
    value = &entry->second;
  }
  void take(query_text /*rule*/, std::string_view text) {
    take(option_name{}, "query");
    *value = text;
    const TablePattern named = parse_select(text).table;
    feed.tables = {named.database.name().empty() ? named_table({named.table.text()}) : named};
  }
  void take(quoted_value /*rule*/, std::string_view text) { *value = unquote(text); }
  void take(word_value /*rule*/, std::string_view text) { *value = text; }
};

}  // namespace tailrace::sql
