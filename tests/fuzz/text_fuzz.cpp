// Gives a text to one parser of what people type. It may refuse it with UsageError and nothing
// else, and what it accepts must read back the same from our own spelling. The input's first byte
// chooses among:
//
//   u  a URL             o  options
//   p  a position        s  statements
//   t  table patterns    c  CREATE CHANGEFEED, as `run` reads it
//   q  a query, which is bound and evaluated too; or predicates, or masks
//   h  a row's headers, which are refused by a result
//   j  a Java expression, its replacement and a name, on a line each
//   x  an outbox's payload, which expands to JSON or stays text

#include <boost/json.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/net/url.h"
#include "base/text/json_headers.h"
#include "base/text/typed_text.h"
#include "base/text/utf8.h"
#include "change/position/position.h"
#include "feed/sink_type.h"
#include "format/debezium/converter.h"
#include "format/debezium/transforms/transform.h"
#include "format/java/java_pattern.h"
#include "format/java/wildcards.h"
#include "format/message.h"
#include "query_check.h"
#include "sql/statements.h"

namespace tailrace {
namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "does not read back: %s\n", what);
  std::abort();
}

// Only `parse` may refuse: `check` runs outside the try block.
void if_accepted(auto parse, auto check) {
  std::optional<decltype(parse())> parsed;
  try {
    parsed = parse();
  } catch (const UsageError&) {
    return;
  }
  check(*parsed);
}

void check_url(const Url& url) {
  const std::string password = url.password.value_or("");
  const Url again = parse_url(
      "x://u:" + percent_encode(password) + "@h" + percent_encode(url.path, "/"), "the URL");
  require(again.password == password && again.path == url.path, "URL");
}

void check_position_spec(const PositionSpec& place) {
  if (const auto* position = std::get_if<Position>(&place)) {
    const Position again = std::get<Position>(parse_position_spec(position->text()));
    require(again == *position && again.text() == position->text(), "position");
    require(again.coordinate.has_reached(position->coordinate), "coordinate");
  }
}

void check_tables(const std::vector<TablePattern>& tables) {
  for (const TablePattern& table : tables) {
    const std::string text = table.text();
    require(parse_tables(text, "").at(0).text() == text, "pattern");
    if (table.has_wildcard()) continue;
    const TableFilter filter{.tables = {table}, .ignore_case = true};
    require(filter.watches({table.database.name(), table.table.name()}), "name");
  }
}

SinkPlan plan_terminal(const OptionList& given, FeedOptions& feed) {
  std::ignore = read_shape(given, feed);
  return {};
}

void check_options(const OptionList& options) {
  static const SinkAddress terminal{.plan = plan_terminal, .options = shape_options()};
  static const SinkAddress folder = parse_sink_address("file:///feed");
  if_accepted([&] { return plan_tail(terminal, options).options; },
              [](const FeedOptions& tail) { check_tables(tail.excluded_tables); });
  if_accepted([&] { return defining_options(folder, options); },
              [&](const OptionList& defining) {
                OptionList again;
                parse_option_list(to_text(options), again);
                require(again == options, "options");
                require(defining_options(folder, defining) == defining, "defining options");
              });
}

OptionList option_list(std::string_view text) {
  OptionList options;
  parse_option_list(text, options);
  return options;
}

void check_statements(const std::vector<Statement>& statements) {
  const Result jobs{.columns = {"job_id", "status", "lag"},
                    .rows = {{1, "running", 0.5}, {2, "pausé", {}}}};
  for (const Statement& statement : statements) {
    if (const auto* feed = std::get_if<CreateChangefeed>(&statement)) check_options(feed->options);
    const auto* show = std::get_if<Show>(&statement);
    if (show == nullptr || !show->selection) continue;
    if_accepted([&] { return show->selection(jobs); },
                [](const Result& result) {
                  for (const Cells& row : result.rows)
                    require(row.size() == result.columns.size(), "row");
                });
  }
}

void check_changefeed(const CreateChangefeed& statement) {
  check_tables(statement.tables);
  check_options(statement.options);
}

void check_headers(std::string_view text) {
  RecordHeaders headers;
  if (!add_json_headers(headers, text)) require(headers.empty(), "refused headers");
  for (const auto& [name, value] : headers) require(is_utf8(name) && is_utf8(value), "header");
}

void check_java_pattern(std::string_view text) try {
  const Cut expression = cut(text, '\n');
  const Cut replacement = cut(expression.after.value_or(""), '\n');
  const std::string_view name = replacement.after.value_or("");
  std::ignore = java::column_patterns_of({std::string{expression.before}});
  const auto same = java::Rewrite{expression.before, "$0", "it"}.apply(name);
  require(!same || *same == name, "whole match");
  std::ignore = java::Rewrite{expression.before, replacement.before, "it"}.apply(name);
} catch (const Error&) {  // It is not one that we read, or it takes too long.
}

void check_payload(std::string_view text) try {
  const auto tree = debezium::expand_payload(text, {.keeps_nulls = text.size() % 2 == 0});
  if (!tree) return;
  const TableSchema table;
  const debezium::Config config;
  debezium::Values values{table, config};
  Buffer out;
  debezium::make_json_converter(*tree, {})->append(out, values, "topic");
  boost::json::error_code error;
  std::ignore = boost::json::parse(out.view(), error, {}, {.max_depth = 1000});
  require(!error, "payload");
} catch (const DecodeError&) {  // It is past a limit.
}

void parse_as(char kind, std::string_view text) {
  switch (kind) {
    case 'u': return if_accepted([&] { return parse_url(text, "the URL"); }, check_url);
    case 'p': return if_accepted([&] { return parse_position_spec(text); }, check_position_spec);
    case 't': return if_accepted([&] { return parse_tables(text, "db"); }, check_tables);
    case 'o': return if_accepted([&] { return option_list(text); }, check_options);
    case 'h': return check_headers(text);
    case 'j': return check_java_pattern(text);
    case 'x': return check_payload(text);
    case 'c':
      return if_accepted([&] { return parse_create_changefeed(text, "db"); }, check_changefeed);
    case 'q': return check_query(text);
    default: return if_accepted([&] { return parse_statements(text); }, check_statements);
  }
}

}  // namespace
}  // namespace tailrace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  if (!input.empty()) tailrace::parse_as(input.front(), input.substr(1));
  return 0;
}
