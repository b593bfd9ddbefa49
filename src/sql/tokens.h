#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <tao/pegtl.hpp>

#include "base/text/typed_text.h"
#include "sql/lexer.h"
#include "sql/problem.h"

// The rules that all our grammars share. PEGTL is slow to compile, so only parsers include this.
namespace tailrace::sql {

// A string as a template argument.
template <std::size_t size>
struct Literal {
  constexpr Literal(const char (&literal)[size]) { std::copy_n(literal, size, text); }
  char text[size]{};
};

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
    throw Problem{.at = rest.data(), .cause = cause.text, .kind = Problem::Kind::syntax};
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

struct starts_name : custom<starts_name> {
  static bool at(std::string_view rest) { return is_name_character_at(rest); }
};

template <Token::Kind kind>
struct lexed {
  using rule_t = lexed;
  using subs_t = empty_list;
  static bool match(auto& in) {
    const Token found = first_token({in.current(), in.size()});
    if (found.kind != kind) return false;
    if (!found.is_closed) {
      throw Problem{.at = in.current(),
                    .cause = kind == Token::Kind::quoted ? "this quote is never closed"
                                                         : "this comment never ends",
                    .kind = Problem::Kind::syntax};
    }
    in.bump(found.text.size());
    return true;
  }
};

// clang-format off
template <typename Rule, Literal cause> struct expect : sor<Rule, syntax_error<cause>> {};

// Tokens. Each takes the white space and comments after it.
struct comment : lexed<Token::Kind::comment> {};
struct gap : star<sor<lexed<Token::Kind::space>, comment>> {};
template <typename Rule> struct token : seq<Rule, gap> {};
template <char c> struct mark : token<one<c>> {};

struct name_character : sor<one<'*'>, seq<at<starts_name>, not_at<two<'-'>>, any>> {};
template <typename Letters>
struct word : token<seq<Letters, not_at<sor<name_character, one<'.'>>>>> {};
#define KEYWORD(name) struct name : word<TAO_PEGTL_ISTRING(#name)> {}
KEYWORD(ADD); KEYWORD(ALTER); KEYWORD(AND); KEYWORD(AS); KEYWORD(ASC); KEYWORD(BY); KEYWORD(CANCEL);
KEYWORD(CHANGEFEED); KEYWORD(CLUSTER); KEYWORD(COMPLETE); KEYWORD(CONNECTION); KEYWORD(CONNECTIONS);
KEYWORD(COUNT); KEYWORD(CREATE); KEYWORD(DATABASE); KEYWORD(DESC); KEYWORD(DROP); KEYWORD(EXISTS);
KEYWORD(EXPERIMENTAL); KEYWORD(EXTERNAL); KEYWORD(FAMILY); KEYWORD(FOR); KEYWORD(FROM); KEYWORD(IF);
KEYWORD(ILIKE); KEYWORD(IN); KEYWORD(INTO); KEYWORD(IS); KEYWORD(JOB); KEYWORD(JOBS); KEYWORD(LIKE);
KEYWORD(LIMIT); KEYWORD(NOT); KEYWORD(OPTIONS); KEYWORD(OR); KEYWORD(ORDER); KEYWORD(PAUSE);
KEYWORD(REASON); KEYWORD(RESCAN); KEYWORD(RESUME); KEYWORD(SELECT); KEYWORD(SESSION); KEYWORD(SET);
KEYWORD(SETTING); KEYWORD(SHOW); KEYWORD(SKIP); KEYWORD(TABLE); KEYWORD(TO); KEYWORD(UNSET);
KEYWORD(USE); KEYWORD(WHEN); KEYWORD(NODES); KEYWORD(WHERE); KEYWORD(WITH);
#undef KEYWORD
struct NULL_WORD : word<TAO_PEGTL_ISTRING("null")> {};

template <char quote> struct quoted : seq<at<one<quote>>, lexed<Token::Kind::quoted>> {};
struct string_literal : sor<quoted<'\''>, quoted<'"'>> {};
struct plain_name : sor<quoted<'`'>, string_literal, plus<name_character>> {};
// clang-format on

// A builder's `take` is called with the text of each rule that it names, and may throw UsageError.
template <typename Builder>
struct Actions {
  template <typename Rule>
  struct Of : nothing<Rule> {};

  template <typename Rule>
    requires requires(Builder builder) { builder.take(Rule{}, ""); }
  struct Of<Rule> {
    static void apply(const auto& in, Builder& builder) {
      try {
        builder.take(Rule{}, in.string_view());
      } catch (const UsageError& error) {
        throw Problem{in.begin(), error.what(), error.fix()};
      }
    }
  };
};

// Throws UsageError; the builder's `form` is then the fix for a syntax error.
template <typename Grammar, typename Builder>
void build(std::string_view typed, std::string_view role, Builder& builder) {
  const std::string_view text = parsable(typed, role);
  try {
    parse<Grammar, Actions<Builder>::template Of>(
        memory_input<tracking_mode::lazy>{text.data(), text.size(), ""}, builder);
  } catch (const Problem& problem) {
    throw to_error(problem, text, role, builder.form);
  }
}

}  // namespace tailrace::sql
