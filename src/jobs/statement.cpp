// The only file that includes PEGTL. A new statement needs a rule among the alternatives of
// `statement`, and actions that fill in its result.

#include "jobs/statement.h"

#include <fmt/core.h>

#include <set>
#include <tao/pegtl.hpp>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/typed_text.h"
#include "jobs/sql_excerpt.h"

namespace tailrace {
namespace {

namespace pegtl = tao::pegtl;

// What the grammar throws; `parse` turns it into a UsageError that shows the place.
struct Problem {
  const char* at;
  std::string cause;
  Fix fix = {};
  bool is_syntax = false;
};

// A string as a template argument.
template <std::size_t size>
struct Literal {
  constexpr Literal(const char (&literal)[size]) { std::copy_n(literal, size, text); }
  char text[size]{};
};

namespace grammar {

using namespace tao::pegtl;

// A rule that the code of `Match::at` decides, from the text that is left.
template <typename Match>
struct custom {
  using rule_t = custom;
  using subs_t = empty_list;
  static bool match(auto& in) { return Match::at({in.current(), in.size()}); }
};

template <Literal cause>
struct syntax_error : custom<syntax_error<cause>> {
  static bool at(std::string_view rest) {
    if (const auto name = lookalike_at(rest)) {
      throw Problem{rest.data(), fmt::format("this is {}", *name),
                    Fix{"type it again in plain characters, with straight quotes (')"}};
    }
    throw Problem{.at = rest.data(), .cause = cause.text, .is_syntax = true};
  }
};

template <Literal feature, Literal fix>
struct lacking : custom<lacking<feature, fix>> {
  static bool at(std::string_view rest) {
    throw Problem{
        rest.data(),
        fmt::format("{} is a CockroachDB feature that tailrace does not support", feature.text),
        Fix{fix.text}};
  }
};

struct lookalike : custom<lookalike> {
  static bool at(std::string_view rest) { return lookalike_at(rest).has_value(); }
};

// clang-format off
template <typename Rule, Literal cause> struct expect : sor<Rule, syntax_error<cause>> {};
template <typename Open, typename Rest, Literal cause>
struct enclosed : seq<at<Open>, expect<seq<Open, Rest>, cause>> {};

// Tokens. Each takes the white space and comments after it.
struct comment : sor<seq<sor<two<'-'>, one<'#'>>, until<eolf>>,
                     enclosed<string<'/', '*'>, until<string<'*', '/'>>, "this comment never ends">> {};
struct gap : star<sor<space, comment>> {};
template <typename Rule> struct token : seq<Rule, gap> {};
template <char c> struct mark : token<one<c>> {};

struct non_ascii : seq<not_at<lookalike>, not_range<0, 0x7f>> {};
struct name_character : sor<identifier_other, one<'$', '*'>, seq<one<'-'>, not_at<one<'-'>>>, non_ascii> {};
template <typename Letters>
struct word : token<seq<Letters, not_at<sor<name_character, one<'.'>>>>> {};
#define KEYWORD(name, letters) struct name : word<TAO_PEGTL_ISTRING(letters)> {}
KEYWORD(AS, "as"); KEYWORD(CHANGEFEED, "changefeed"); KEYWORD(CREATE, "create");
KEYWORD(DATABASE, "database"); KEYWORD(EXPERIMENTAL, "experimental"); KEYWORD(FAMILY, "family");
KEYWORD(FOR, "for"); KEYWORD(INTO, "into"); KEYWORD(OPTIONS, "options");
KEYWORD(TABLE, "table"); KEYWORD(WITH, "with");
#undef KEYWORD

template <char quote>
struct quoted : enclosed<one<quote>, seq<star<sor<two<quote>, not_one<quote>>>, one<quote>>,
                         "this quote is never closed"> {};
struct string_literal : sor<quoted<'\''>, quoted<'"'>> {};
struct end : seq<star<mark<';'>>, eof> {};

// Tables. change/table_filter.h gives the matched text its meaning.
struct name : plus<sor<name_character, quoted<'`'>, quoted<'"'>>> {};
struct unreserved : not_at<sor<AS, INTO, TABLE, WITH>> {};
struct table_name : seq<unreserved, name, star<pad<one<'.'>, space>, expect<name, "expected a name">>> {};
struct database_name : seq<unreserved, name> {};
struct table : seq<opt<TABLE>, expect<token<table_name>, "expected a table's name">,
                   opt<at<FAMILY>, lacking<"FAMILY", "choose columns with exclude_columns">>> {};
struct targets : sor<seq<DATABASE, expect<token<database_name>, "expected a database's name">>,
                     list<table, mark<','>>> {};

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

// The argument of --with. A value that only starts in double quotes is a pattern: "my db".t
struct value_end : sor<one<','>, eof> {};
struct free_value : seq<not_at<lookalike>, until<at<value_end>>> {};
struct flag_value : sor<seq<at<sor<one<'\''>, seq<string_literal, gap, value_end>>>, quoted_value>,
                        free_value> {};
struct with_flag : seq<gap, sor<eof, list<option<flag_value>, mark<','>>>,
                       expect<eof, "expected a comma or the end">> {};

// Statements.
struct no_query : opt<at<AS>, lacking<"AS SELECT", "name tables with FOR, and choose columns with exclude_columns">> {};
template <Literal cause> struct ending : seq<no_query, expect<end, cause>> {};
struct sink_uri : string_literal {};
struct into : seq<INTO, expect<token<sink_uri>, "expected the sink's URI in single quotes">> {};
struct with_to_end : seq<with, ending<"expected a comma or the end of the statement">> {};
struct after_targets
    : sor<seq<into, sor<with_to_end, ending<"expected WITH or the end of the statement">>>,
          with_to_end, ending<"expected a comma, INTO, WITH or the end of the statement">> {};
struct query_ahead : at<opt<into>, opt<with>, no_query> {};
struct create_changefeed
    : seq<CREATE, expect<CHANGEFEED, "expected CHANGEFEED">,
          expect<sor<FOR, seq<query_ahead, failure>>, "expected FOR">, targets, after_targets> {};
struct experimental_changefeed
    : seq<at<EXPERIMENTAL, CHANGEFEED>,
          lacking<"EXPERIMENTAL CHANGEFEED", "use `tailrace tail`, or CREATE CHANGEFEED with INTO">> {};

struct statement : seq<gap, expect<sor<create_changefeed, experimental_changefeed>,
                                   "expected CREATE CHANGEFEED">> {};
// clang-format on

}  // namespace grammar

std::string unquote(std::string_view literal) {
  std::string text;
  for (std::size_t i = 1; i + 1 < literal.size(); ++i) {
    text += literal[i];
    if (literal[i] == literal.front()) ++i;
  }
  return text;
}

// Collects a statement's parts: `take` is called with the text of each rule that it names.
struct Builder {
  std::string_view default_database;
  CreateChangefeed result;
  std::set<std::string> listed_tables;
  std::optional<std::string>* value = nullptr;  // Of the last option.

  void take(grammar::table_name /*rule*/, std::string_view text) {
    TablePattern table = parse_tables(text, default_database).front();
    if (!listed_tables.insert(table.text()).second) {
      throw UsageError{"this table is listed twice", Fix{"list it once"}};
    }
    result.tables.push_back(std::move(table));
  }
  void take(grammar::database_name /*rule*/, std::string_view text) {
    result.tables = parse_tables(fmt::format("{}.*", text), "");
  }
  void take(grammar::sink_uri /*rule*/, std::string_view text) {
    result.sink_uri = unquote(text);
    if (result.sink_uri.empty()) {
      throw UsageError{"the sink's URI is empty", Fix{"write it as in INTO 'file:///var/feed'"}};
    }
  }
  void take(grammar::option_name /*rule*/, std::string_view text) {
    const auto [option, added] = result.options.try_emplace(lower_case(text));
    if (!added) {
      throw UsageError{fmt::format("the option {} is given twice", option->first),
                       Fix{"give it once"}};
    }
    value = &option->second;
  }
  void take(grammar::quoted_value /*rule*/, std::string_view text) { *value = unquote(text); }
  void take(grammar::word_value /*rule*/, std::string_view text) { *value = text; }
  void take(grammar::free_value /*rule*/, std::string_view text) { *value = trim(text); }
};

template <typename Rule>
struct Action : pegtl::nothing<Rule> {};

template <typename Rule>
  requires requires(Builder builder) { builder.take(Rule{}, ""); }
struct Action<Rule> {
  static void apply(const auto& in, Builder& builder) {
    try {
      builder.take(Rule{}, in.string_view());
    } catch (const UsageError& error) {
      throw Problem{in.begin(), error.what(), error.fix()};
    }
  }
};

void check_size_and_encoding(std::string_view text, std::string_view role) {
  if (text.size() > max_statement_bytes) {
    throw UsageError{fmt::format("{} is {} bytes long, and the limit is {}", role, text.size(),
                                 max_statement_bytes),
                     Fix{"shorten it; a wildcard can stand for many tables"}};
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
      text.find('\0') != std::string_view::npos) {
    throw UsageError{fmt::format("{} is in UTF-16 or holds a NUL", role), Fix{"save it as UTF-8"}};
  }
}

// `form` is the fix for a syntax error.
template <typename Grammar>
void parse(std::string_view text, std::string_view role, const char* form, Builder& builder) {
  check_size_and_encoding(text, role);
  if (const std::string_view mark = "\uFEFF"; text.starts_with(mark))
    text.remove_prefix(mark.size());
  // Without the last line break, so that "the end" is on a line that can be shown.
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  try {
    pegtl::parse<Grammar, Action>(
        pegtl::memory_input<pegtl::tracking_mode::lazy>{text.data(), text.size(), ""}, builder);
  } catch (const Problem& problem) {
    const std::size_t offset = problem.at - text.data();
    throw UsageError{
        fmt::format("{}in {} at {}: {}\n{}", problem.is_syntax ? "syntax error " : "", role,
                    line_and_column(text, offset), problem.cause, masked_excerpt(text, offset)),
        problem.is_syntax ? Fix{form} : problem.fix};
  }
}

}  // namespace

CreateChangefeed parse_create_changefeed(std::string_view sql, std::string_view default_database) {
  Builder builder{default_database};
  parse<grammar::statement>(
      sql, "the statement",
      "write CREATE CHANGEFEED FOR TABLE db.a, db.b INTO 'uri' WITH option, option = 'value'",
      builder);
  return std::move(builder.result);
}

void parse_option_list(std::string_view text, OptionList& options) {
  Builder builder{.result = {.options = options}};
  parse<grammar::with_flag>(text, "--with",
                            "write option,option=value; a value that holds a comma needs quotes "
                            "that the shell passes on: --with \"exclude_tables='db.a,db.b'\"",
                            builder);
  options = std::move(builder.result.options);
}

}  // namespace tailrace
