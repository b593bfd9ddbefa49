#include "sql/statement.h"

#include "sql/changefeed_grammar.h"

namespace tailrace {
namespace sql {
namespace {

// clang-format off
// The argument of --with. A value that only starts in double quotes is a pattern: "my db".t
struct value_end : sor<one<','>, eof> {};
struct free_value : seq<not_at<lookalike>, until<at<value_end>>> {};
struct flag_value : sor<seq<at<sor<one<'\''>, seq<string_literal, gap, value_end>>>, quoted_value>,
                        free_value> {};
struct with_flag : seq<gap, sor<eof, list<option<flag_value>, mark<','>>>,
                       expect<eof, "expected a comma or the end">> {};

// The argument of `run`.
struct last : seq<star<mark<';'>>, eof> {};
struct create_changefeed : seq<CREATE, expect<CHANGEFEED, "expected CHANGEFEED">, changefeed_body<last>> {};
struct experimental_changefeed
    : seq<at<EXPERIMENTAL, CHANGEFEED>,
          lacking<"EXPERIMENTAL CHANGEFEED", "use `tailrace tail`, or CREATE CHANGEFEED with INTO">> {};

struct statement : seq<gap, expect<sor<create_changefeed, experimental_changefeed>,
                                   "expected CREATE CHANGEFEED">> {};
// clang-format on

struct Builder : ChangefeedBuilder {
  using ChangefeedBuilder::take;
  void take(free_value /*rule*/, std::string_view text) { *value = trim(text); }
};

}  // namespace
}  // namespace sql

std::string string_literal(std::string_view value) {
  std::string literal = "'";
  for (const char c : value) literal.append(c == '\'' ? 2 : 1, c);
  return literal + "'";
}

CreateChangefeed parse_create_changefeed(std::string_view sql, std::string_view default_database) {
  sql::Builder builder{{.default_database = default_database}};
  sql::build<sql::statement>(sql, "the statement", builder);
  return std::move(builder.feed);
}

void parse_option_list(std::string_view text, OptionList& options) {
  sql::Builder builder{{.form =
                            "write option,option=value; a value that holds a comma needs quotes "
                            "that the shell passes on: --with \"exclude_tables='db.a,db.b'\"",
                        .feed = {.options = options}}};
  sql::build<sql::with_flag>(text, "--with", builder);
  options = std::move(builder.feed.options);
}

}  // namespace tailrace
