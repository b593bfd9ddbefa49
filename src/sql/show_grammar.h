#pragma once

#include "base/text/text.h"
#include "sql/query.h"
#include "sql/statements.h"
#include "sql/tokens.h"

// SHOW, and SELECT from a SHOW.
namespace tailrace::sql {

// clang-format off
struct digits : seq<plus<digit>, not_at<name_character>> {};
template <typename Id> struct job_id : expect<token<Id>, "expected a job's id"> {};

struct shown_id : digits {};
struct of_changefeeds : CHANGEFEED {};
struct when_complete : seq<WHEN, expect<COMPLETE, "expected COMPLETE">> {};
struct of_connections
    : seq<EXTERNAL, expect<CONNECTIONS, "expected CONNECTIONS">> {};
struct of_nodes : seq<NODES> {};
struct of_jobs : sor<JOBS, seq<JOB, opt<when_complete>, job_id<shown_id>>> {};
struct show : seq<SHOW, expect<sor<of_connections, of_nodes, seq<opt<of_changefeeds>, of_jobs>>,
                               "expected JOBS, JOB, CHANGEFEED JOBS, NODES or EXTERNAL CONNECTIONS">> {};

// Conditions. On the right of a test double quotes hold text, as in MySQL.
struct column_name : seq<not_at<FROM>, sor<identifier, quoted<'`'>, quoted<'"'>>> {};
template <typename Name> struct column : expect<token<Name>, "expected a column's name"> {};
struct tested_column : column_name {};
struct text_constant : string_literal {};
struct number_constant : seq<opt<one<'-'>>, plus<digit>, opt<one<'.'>, plus<digit>>> {};
struct null_constant : NULL_WORD {};
struct constant : expect<sor<token<text_constant>, token<number_constant>, null_constant>,
                         "expected a number, or text in single quotes"> {};
struct closing : expect<mark<')'>, "expected )"> {};
struct comparator : sor<string<'<', '>'>, string<'!', '='>, seq<one<'<', '>'>, opt<one<'='>>>, one<'='>> {};
struct comparison : seq<token<comparator>, sor<seq<mark<'('>, constant, closing>, constant>> {};
struct negated_test : NOT {};
struct null_test : seq<IS, opt<negated_test>, expect<NULL_WORD, "expected NULL">> {};
struct in_test : seq<IN, expect<mark<'('>, "expected (">, list<constant, mark<','>>, closing> {};
struct like_test : seq<LIKE, constant> {};
struct ilike_test : seq<ILIKE, constant> {};
struct predicate
    : seq<column<tested_column>,
          expect<sor<comparison, null_test, seq<opt<negated_test>, sor<in_test, like_test, ilike_test>>>,
                 "expected a comparison, IN, LIKE or IS NULL">> {};
struct condition;
struct factor;
struct deeper : success {};
struct negation : seq<NOT, deeper, factor> {};
struct group : seq<mark<'('>, deeper, condition, closing> {};
struct factor : sor<negation, group, predicate> {};
struct and_factor : seq<AND, factor> {};
struct term : seq<factor, star<and_factor>> {};
struct or_term : seq<OR, term> {};
struct condition : seq<term, star<or_term>> {};

struct selected_column : column_name {};
struct count_all : seq<COUNT, mark<'('>, expect<mark<'*'>, "expected *">, closing> {};
struct select_list : seq<sor<mark<'*'>, count_all, list<column<selected_column>, mark<','>>>,
                         expect<FROM, "expected a comma or FROM">> {};
struct sort_column : column_name {};
struct descending : DESC {};
struct order_by : seq<ORDER, expect<BY, "expected BY">,
                      list<seq<column<sort_column>, opt<sor<ASC, descending>>>, mark<','>>> {};
struct row_limit : digits {};
struct clauses : seq<opt<WHERE, condition>, opt<order_by>,
                     opt<LIMIT, expect<token<row_limit>, "expected a number">>> {};

struct any_piece : sor<comment, quoted<'`'>, string_literal, identifier, not_one<';'>> {};
struct select_from_show
    : seq<at<SELECT, until<seq<FROM, sor<mark<'['>, mark<'('>>, SHOW>, any_piece>>, SELECT, select_list,
          expect<sor<seq<mark<'['>, show, expect<mark<']'>, "expected ]">>, seq<mark<'('>, show, closing>>,
                 "expected [SHOW ...]">> {};
struct defined_alias : column_name {};
struct used_alias : column_name {};
struct with_head : seq<WITH, token<defined_alias>, AS, mark<'('>> {};
struct select_with_show
    : seq<at<with_head, SHOW>, with_head, show, closing, expect<SELECT, "expected SELECT">, select_list,
          expect<token<used_alias>, "expected the name that follows WITH">> {};
struct selection : seq<sor<select_from_show, select_with_show>, clauses> {};
// clang-format on

inline constexpr int max_condition_depth = 32;
inline constexpr std::size_t max_listed_columns = 100;
inline constexpr std::size_t max_like_pattern_bytes = 1000;

inline std::uint64_t whole_number(std::string_view text) {
  if (const auto number = parse_number<std::uint64_t>(text)) return *number;
  throw UsageError{"this number is too large", Fix{"check it for doubled digits"}};
}

struct ShowBuilder {
  using Text = std::string_view;
  using Test = Predicate::Test;

  Show shown;
  Query query;
  Predicate tested;
  std::string alias;
  int depth = 0;

  static std::string identifier_of(Text text) { return lower_case(unquote(text)); }

  void check_column_count() const {
    if (query.columns.size() + query.order.size() <= max_listed_columns) return;
    throw UsageError{fmt::format("more than {} columns are listed", max_listed_columns),
                     Fix{"list each once"}};
  }
  void match_pattern(Test test) {
    tested.test = test;
    if (tested.values.back().text.value_or("").size() <= max_like_pattern_bytes) return;
    throw UsageError{fmt::format("this pattern is over {} bytes long", max_like_pattern_bytes),
                     Fix{"shorten it with %"}};
  }

  void take(shown_id /*rule*/, Text text) { shown.job_id = whole_number(text); }
  void take(of_changefeeds /*rule*/, Text /*text*/) { shown.what = Show::What::changefeed_jobs; }
  void take(of_connections /*rule*/, Text /*text*/) {
    shown.what = Show::What::external_connections;
  }
  void take(of_nodes /*rule*/, Text /*text*/) { shown.what = Show::What::nodes; }
  void take(when_complete /*rule*/, Text /*text*/) { shown.when_complete = true; }

  void take(tested_column /*rule*/, Text text) { tested = {identifier_of(text)}; }
  void take(text_constant /*rule*/, Text text) { tested.values.push_back({unquote(text)}); }
  void take(number_constant /*rule*/, Text text) {
    tested.values.push_back({std::string{text}, true});
  }
  void take(null_constant /*rule*/, Text /*text*/) { tested.values.emplace_back(); }
  void take(comparator /*rule*/, Text text) {
    if (text == "<") tested.test = Test::less;
    if (text == "<=") tested.test = Test::at_most;
    if (text == ">") tested.test = Test::greater;
    if (text == ">=") tested.test = Test::at_least;
    tested.negated = text == "<>" || text == "!=";
  }
  void take(negated_test /*rule*/, Text /*text*/) { tested.negated = true; }
  void take(null_test /*rule*/, Text /*text*/) { tested.test = Test::is_null; }
  void take(like_test /*rule*/, Text /*text*/) { match_pattern(Test::like); }
  void take(ilike_test /*rule*/, Text /*text*/) { match_pattern(Test::ilike); }
  void take(predicate /*rule*/, Text /*text*/) { query.where.emplace_back(std::move(tested)); }
  void take(and_factor /*rule*/, Text /*text*/) { query.where.emplace_back(Connective::both); }
  void take(or_term /*rule*/, Text /*text*/) { query.where.emplace_back(Connective::either); }
  void take(deeper /*rule*/, Text /*text*/) {
    if (++depth <= max_condition_depth) return;
    throw UsageError{fmt::format("this condition is nested more than {} deep", max_condition_depth),
                     Fix{"use fewer parentheses and NOTs"}};
  }
  void take(group /*rule*/, Text /*text*/) { --depth; }
  void take(negation /*rule*/, Text /*text*/) {
    --depth;
    query.where.emplace_back(Connective::opposite);
  }

  void take(count_all /*rule*/, Text /*text*/) { query.counts = true; }
  void take(selected_column /*rule*/, Text text) {
    query.columns.push_back(identifier_of(text));
    check_column_count();
  }
  void take(sort_column /*rule*/, Text text) {
    query.order.push_back({identifier_of(text)});
    check_column_count();
  }
  void take(descending /*rule*/, Text /*text*/) { query.order.back().descending = true; }
  void take(row_limit /*rule*/, Text text) { query.limit = whole_number(text); }
  void take(defined_alias /*rule*/, Text text) { alias = identifier_of(text); }
  void take(used_alias /*rule*/, Text text) const {
    if (identifier_of(text) == alias) return;
    throw UsageError{"this is not the name that follows WITH", Fix{"use the same name twice"}};
  }
  void take(selection /*rule*/, Text /*text*/) { shown.selection = std::exchange(query, {}); }
};

}  // namespace tailrace::sql
