#include "feed/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <variant>

#include "base/error.h"
#include "base/text.h"
#include "base/typed_text.h"
#include "feed/option_table.h"
#include "feed/sink_rules.h"

namespace tailrace {
namespace {

enum class Command { tail, changefeed };

const OptionRule* find_rule(std::string_view name) {
  const auto rules = option_rules();
  const auto found = std::ranges::find(rules, name, &OptionRule::name);
  return found == rules.end() ? nullptr : &*found;
}

bool is_secret(std::string_view name) {
  return find_rule(name) == nullptr || name == "webhook_auth_header" || name == "extra_headers";
}

bool applies(const OptionRule& rule, Command command) {
  return command == Command::changefeed || rule.scope == OptionRule::Scope::everywhere;
}

[[noreturn]] void reject_unknown(std::string_view name, Command command) {
  std::vector<std::string> names;
  for (const OptionRule& rule : option_rules()) {
    if (applies(rule, command)) names.emplace_back(rule.name);
  }
  const std::string cause = "unknown option " + quoted_excerpt(name);
  if (const auto meant = nearest(name, names)) {
    throw UsageError{fmt::format("{}; did you mean {}?", cause, *meant)};
  }
  throw UsageError{cause, Fix{fmt::format("choose from {}; quote a value that holds a comma",
                                          join(names, ", "))}};
}

[[noreturn]] void reject_for_tail(const OptionRule& rule) {
  throw UsageError{fmt::format("the option {} does not apply to tail", rule.name),
                   Fix{rule.tail_flag.empty() ? "leave it out, or make a changefeed with `run`"
                                              : fmt::format("use {}", rule.tail_flag)}};
}

FeedOptions read_options(const OptionList& given, Command command, FeedOptions options) {
  for (const std::string_view name : lacking_options()) {
    if (!given.contains(name)) continue;
    throw UsageError{fmt::format("{} is a CockroachDB option that tailrace does not support", name),
                     Fix{"leave it out"}};
  }
  for (const auto& [name, value] : given) {
    const OptionRule* rule = find_rule(name);
    if (rule == nullptr) reject_unknown(name, command);
    if (!applies(*rule, command)) reject_for_tail(*rule);
    rule->read({name, value}, options);
  }
  if (options.shape.is_borrowed()) {
    refuse_any(given,
               "diff updated mvcc_timestamp position key_in_value topic_in_value resolved ddl "
               "scan_markers partition_alg",
               "the envelopes debezium and maxwell");
    refuse_gap_messages(options, "the envelopes debezium and maxwell");
    options.full_table_name = true;
    options.sink.partition_algorithm = PartitionAlgorithm::murmur2;
  }
  if (options.shape.diff && options.shape.envelope != Envelope::wrapped) {
    throw UsageError{"the option diff needs envelope = 'wrapped'",
                     Fix{"leave out diff or envelope"}};
  }
  return options;
}

void check_scan(const OptionList& given, const FeedOptions& options) {
  if (given.contains("initial_scan")) {
    refuse_any(given, "no_initial_scan initial_scan_only", "initial_scan");
  }
  if (given.contains("no_initial_scan")) refuse_any(given, "initial_scan_only", "no_initial_scan");
  if (options.initial_scan != InitialScan::only) return;
  refuse_any(given, "end_time resolved diff updated mvcc_timestamp", "initial_scan = 'only'");
  // CockroachDB would scan as of the cursor. Here the cursor would be ignored.
  refuse_any(given, "cursor", "initial_scan = 'only', as a scan always reads the present");
}

void check_shape(const OptionList& given, const FeedOptions& options) {
  if (options.shape.format != Format::csv) return;
  if (options.initial_scan != InitialScan::only) {
    throw UsageError{"format = 'csv' needs initial_scan = 'only', as CSV cannot express a delete",
                     Fix{"add initial_scan = 'only', or use format = 'json'"}};
  }
  refuse_any(given, "key_in_value topic_in_value position ddl scan_markers", "format = 'csv'");
  if (options.shape.envelope != Envelope::wrapped) refuse_any(given, "envelope", "format = 'csv'");
}

template <typename Kind>
const Kind* place_as(const std::optional<Place>& place) {
  return place ? std::get_if<Kind>(&*place) : nullptr;
}

void check_end_follows_cursor(const FeedOptions& options) {
  const auto* start = place_as<WallTime>(options.cursor);
  const auto* end = place_as<WallTime>(options.end_time);
  const auto* start_ago = place_as<FromNow>(options.cursor);
  const auto* end_ago = place_as<FromNow>(options.end_time);
  if ((start != nullptr && end != nullptr && *end < *start) ||
      (start_ago != nullptr && end_ago != nullptr && end_ago->offset < start_ago->offset)) {
    throw UsageError{"end_time is before cursor", Fix{"give a later end or an earlier cursor"}};
  }
}

void take_mode_from_cursor(FeedOptions& options) {
  const auto* position = place_as<Position>(options.cursor);
  if (position == nullptr) return;
  const CoordinateMode mode = position->coordinate.mode();
  if (options.coordinates.value_or(mode) != mode) {
    throw UsageError{mode == CoordinateMode::gtid
                         ? "cursor is a GTID coordinate, but coordinates = 'file'"
                         : "cursor is a file and offset, but coordinates = 'gtid'",
                     Fix{"leave out coordinates, or give a cursor of that kind"}};
  }
  options.coordinates = mode;
}

FeedOptions statement_options(const OptionList& options) {
  const InitialScan scan = options.contains("cursor") ? InitialScan::no : InitialScan::yes;
  FeedOptions result = read_options(options, Command::changefeed, {.initial_scan = scan});
  check_scan(options, result);
  check_shape(options, result);
  check_end_follows_cursor(result);
  take_mode_from_cursor(result);
  return result;
}

}  // namespace

FeedOptions tail_options(const OptionList& options) {
  FeedOptions result =
      read_options(options, Command::tail,
                   {.shape = {.key_in_value = true, .topic_in_value = true, .never_null = true},
                    .full_table_name = true});
  if (result.shape.format != Format::json) {
    throw UsageError{"tail writes only JSON",
                     Fix{"for CSV, `run` a changefeed WITH format = 'csv', initial_scan = 'only'"}};
  }
  return result;
}

FeedOptions sinkless_options(const OptionList& options) {
  require_own_options(options, std::nullopt);
  return statement_options(options);
}

FeedOptions changefeed_options(const OptionList& options, SinkKind sink) {
  FeedOptions result = statement_options(options);
  fit_to_sink(result, options, sink);
  return result;
}

OptionList without_secrets(OptionList options) {
  std::erase_if(options, [](const auto& option) { return is_secret(option.first); });
  return options;
}

void require_known_option(std::string_view name) {
  if (find_rule(name) == nullptr) reject_unknown(name, Command::changefeed);
}

OptionList defining_options(const OptionList& options, SinkKind sink) {
  const FeedOptions chosen = changefeed_options(options, sink);
  // The cursor moves the defaults of `initial_scan` and `coordinates`.
  const auto [cursor, after_cursor] = options.equal_range("cursor");
  FeedOptions defaults = changefeed_options({cursor, after_cursor}, sink);
  defaults.cursor.reset();

  OptionList defining;
  for (const OptionRule& rule : option_rules()) {
    if (rule.spell == nullptr) continue;
    const std::optional<std::string> spelling = rule.spell(chosen);
    if (!spelling || spelling == rule.spell(defaults)) continue;
    const auto typed = options.find(rule.name);
    const bool is_flag = spelling->empty() && typed != options.end() && !typed->second;
    defining.emplace(rule.name, is_flag ? std::nullopt : spelling);
  }
  return defining;
}

std::string string_literal(std::string_view value) {
  std::string literal = "'";
  for (const char c : value) literal.append(c == '\'' ? 2 : 1, c);
  return literal + "'";
}

std::string to_text(const OptionList& options) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : options) {
    std::string& part = parts.emplace_back(name);
    if (value) part += " = " + string_literal(is_secret(name) ? "redacted" : *value);
  }
  return join(parts, ", ");
}

}  // namespace tailrace
