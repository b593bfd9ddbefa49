#include "feed/options.h"

#include <fmt/format.h>

#include <set>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

using Spelling = std::optional<std::string>;

constexpr unsigned max_scan_parallelism = 16;
constexpr std::uint64_t max_scan_rate = 1'000'000'000;
constexpr Duration quick_row_gap = std::chrono::milliseconds{100};

constexpr std::string_view initial_scans[] = {"yes", "no", "only"};
constexpr std::string_view error_answers[] = {"pause", "fail"};
constexpr std::string_view gap_answers[] = {"pause", "skip", "gap"};
constexpr std::string_view cascade_answers[] = {"pause", "skip", "gap", "deliver"};
constexpr std::string_view policies[] = {"nobackfill", "backfill", "stop"};
constexpr std::string_view event_kinds[] = {"default", "column_changes"};
constexpr std::size_t longest_label_bytes = 128;

auto parse_value(const Setting& option, std::string_view example, auto parse) {
  const std::string& value = option.text(example);
  try {
    return parse(value);
  } catch (const UsageError& error) {
    throw UsageError{fmt::format("option {}: {}", option.name, error.what()), error.fix()};
  }
}

template <auto member>
void read_tables(const Setting& option, FeedOptions& options) {
  options.*member = parse_value(option, "shop.audit_*, shop.sessions", parse_excluded_tables);
}

void read_columns(const Setting& option, FeedOptions& options) {
  options.excluded_columns =
      parse_value(option, "shop.users.password, *_token", parse_excluded_columns);
}

template <auto member>
Spelling spell_patterns(const FeedOptions& options) {
  auto patterns = options.*member;
  for (auto& pattern : patterns) pattern.must_match = true;  // A `?` changes no message.
  return spelling(patterns);
}

template <auto member>
void read_position(const Setting& option, FeedOptions& options) {
  options.*member = parse_value(option, "2024-01-02T15:04:05Z", parse_position_spec);
}

template <auto member>
Spelling spell_position(const FeedOptions& options) {
  const std::optional<PositionSpec>& spec = options.*member;
  return spec ? Spelling{spelling(*spec)} : std::nullopt;
}

void read_end_time(const Setting& option, FeedOptions& options) {
  read_position<&FeedOptions::end_time>(option, options);
  if (std::holds_alternative<Now>(options.end_time.value())) options.end_time = FromNow{};
  if (is_time(options.end_time.value())) return;
  throw UsageError{"the option end_time takes a time, not a coordinate",
                   Fix{"to end at a coordinate, use --until"}};
}

void read_resolved(const Setting& option, FeedOptions& options) {
  options.resolved = option.value.value_or("").empty() ? Duration::zero() : option.duration();
}

void read_initial_scan(const Setting& option, FeedOptions& options) {
  options.initial_scan = InitialScan::yes;
  if (option.value.value_or("").empty()) return;
  read_word<&FeedOptions::initial_scan, initial_scans>(option, options);
}

template <InitialScan meaning>
void read_old_scan_flag(const Setting& option, FeedOptions& options) {
  require_no_value(option);
  options.initial_scan = meaning;
}

template <auto member, std::uint64_t highest>
void read_count(const Setting& option, FeedOptions& options) {
  options.*member = option.count(1, highest);
}

void read_source(const Setting& option, FeedOptions& options) {
  options.source = option.text("replica");
  // The value is shown in job descriptions, so it must not be a URL.
  if (options.source.find_first_of(":@") == std::string::npos) return;
  throw UsageError{"the option source takes a connection's name",
                   Fix{"first CREATE EXTERNAL CONNECTION name AS 'mysql://...'"}};
}

void read_checkpoint_frequency(const Setting& option, FeedOptions& options) {
  options.min_checkpoint_frequency = option.duration();
}

void read_policy(const Setting& option, FeedOptions& options) {
  options.schema_change_policy =
      static_cast<SchemaChangePolicy>(read_choice(option, policies, "ignore"));
}

void read_events(const Setting& option, FeedOptions& options) {
  options.schema_change_events = static_cast<SchemaChangeEvents>(read_choice(option, event_kinds));
}

void read_metrics_label(const Setting& option, FeedOptions& options) {
  options.metrics_label = option.text("billing");
  if (options.metrics_label.size() > longest_label_bytes)
    option.refuse(fmt::format("give a label of up to {} bytes", longest_label_bytes));
}

void read_dead_letters(const Setting& option, FeedOptions& options) {
  options.dead_letters_uri = trim_typed(option.text("s3://bucket/dead-letters"));
  if (options.dead_letters_uri.find("://") != std::string::npos) return;
  throw UsageError{"dead_letters is not a URI",
                   Fix{"give a folder or a bucket, like file:///var/dead or s3://bucket/prefix"}};
}

void read_query(const Setting& option, FeedOptions& options) {
  Transform& transform = options.transform;
  transform.query_text = trim_typed(option.text("SELECT id FROM shop.orders"));
  transform.query = parse_query(transform.query_text);
}

void read_predicates(const Setting& option, FeedOptions& options) {
  Transform& transform = options.transform;
  transform.predicates_text = trim_typed(option.text("tenant_id = 1"));
  transform.predicates = parse_predicates(transform.predicates_text);
}

void read_masks(const Setting& option, FeedOptions& options) {
  options.transform.masks = parse_value(option, "users.email=hash, *.note=null", parse_masks);
}

void read_hash_key(const Setting& option, FeedOptions& options) {
  options.transform.hash_key = trim_typed(option.value.value_or(""));
  if (options.transform.hash_key.empty() && options.transform.needs_hash_key())
    throw UsageError{"hash_key or TAILRACE_HASH_KEY is empty",
                     Fix{"give a long random text, or leave it out"}};
}

template <std::string (Transform::*spell)() const>
Spelling spell_transform(const FeedOptions& options) {
  return (options.transform.*spell)();
}

using Own = FeedOptions;
constexpr OptionName::Use everywhere = OptionName::Use::everywhere;

constexpr OptionRule<FeedOptions> feed_rules[] = {
    // Which messages there are.
    {{"full_table_name", everywhere},
     read_flag<&Own::full_table_name>,
     spell_flag<&Own::full_table_name>},
    {{"resolved", everywhere}, read_resolved},
    {{"ddl", everywhere}, read_flag<&Own::ddl>, spell_flag<&Own::ddl>},
    {{"scan_markers"}, read_flag<&Own::scan_markers>, spell_flag<&Own::scan_markers>},
    {{"exclude_tables", everywhere},
     read_tables<&Own::excluded_tables>,
     spell_patterns<&Own::excluded_tables>},
    {{"exclude_columns", everywhere}, read_columns, spell_patterns<&Own::excluded_columns>},
    {{"query", everywhere}, read_query, spell_transform<&Transform::spelled_query>},
    {{"where", everywhere}, read_predicates, spell_transform<&Transform::spelled_predicates>},
    {{"mask_columns", everywhere}, read_masks, spell_transform<&Transform::spelled_masks>},
    {{"hash_key", OptionName::Use::secret_everywhere}, read_hash_key},

    // Where the feed starts and ends.
    {{"source"}, read_source},
    {{.name = "cursor", .tail_flag = "--since"},
     read_position<&Own::cursor>,
     spell_position<&Own::cursor>},
    {{.name = "end_time", .tail_flag = "--until"}, read_end_time, spell_position<&Own::end_time>},
    {{"initial_scan"}, read_initial_scan, spell_word<&Own::initial_scan, initial_scans>},
    {{"no_initial_scan"}, read_old_scan_flag<InitialScan::no>},
    {{"initial_scan_only"}, read_old_scan_flag<InitialScan::only>},
    {{"reuse_sink"}, read_flag<&Own::reuse_sink>},

    // How it runs.
    {{"min_checkpoint_frequency"}, read_checkpoint_frequency},
    {{"scan_rate"}, read_count<&Own::scan_rate, max_scan_rate>},
    {{"scan_parallelism"}, read_count<&Own::scan_parallelism, max_scan_parallelism>},
    {{"scan_chunk_rows"}, read_count<&Own::scan_chunk_rows, max_chunk_rows>},
    {{"on_error"}, read_word<&Own::on_error, error_answers>},
    {{"dead_letters", OptionName::Use::secret}, read_dead_letters},
    {{"on_truncate"}, read_word<&Own::on_truncate, gap_answers>},
    {{"on_cascade", everywhere}, read_word<&Own::on_cascade, cascade_answers>},
    {{"ignore_statements_on", everywhere}, read_tables<&Own::ignored_statement_tables>},
    {{"schema_change_policy"}, read_policy},
    {{"schema_change_events"}, read_events},
    {{"metrics_label"}, read_metrics_label},
};

void check_scan(const OptionList& given, const FeedOptions& options) {
  if (given.contains("initial_scan")) {
    refuse_any(given, "no_initial_scan initial_scan_only", "initial_scan");
  }
  if (given.contains("no_initial_scan")) refuse_any(given, "initial_scan_only", "no_initial_scan");
  if (options.initial_scan != InitialScan::only) return;

  refuse_any(given, "end_time resolved transaction_markers", "initial_scan = 'only'");
  // CockroachDB would scan as of the cursor. Here the cursor would be ignored.
  refuse_any(given, "cursor", "initial_scan = 'only', as a scan always reads the present");
}

void check_end_follows_cursor(const PositionSpec& start, const PositionSpec& end) {
  if (start.index() != end.index()) return;
  const auto* time = std::get_if<WallTime>(&end);
  if (time != nullptr ? *time < std::get<WallTime>(start)
                      : std::get<FromNow>(end).offset < std::get<FromNow>(start).offset) {
    throw UsageError{"end_time is before cursor", Fix{"give a later end or an earlier cursor"}};
  }
}

}  // namespace

FeedOptions FeedOptions::read(const OptionList& given, bool is_tail) {
  FeedOptions options;
  if (!is_tail && !given.contains("cursor")) options.initial_scan = InitialScan::yes;
  if (!is_tail) options.on_cascade = OnGap::deliver;
  read_options(feed_rules, given, options);
  options.log = LogOptions::read(given, options.cursor);
  options.routing = RouteOptions::read(given);
  check_scan(given, options);
  // An event's old row may be one that `where` leaves out.
  if (options.transform.asks_for_events())
    refuse_any(given, "where", "a query for events, which has its own WHERE");
  if (options.cursor && options.end_time)
    check_end_follows_cursor(*options.cursor, *options.end_time);
  return options;
}

OptionList FeedOptions::spelled() const {
  OptionList all = spell_options(feed_rules, *this);
  all.merge(log.spelled());
  all.merge(routing.spelled());
  return all;
}

std::vector<OptionName> FeedOptions::names() {
  return option_names(feed_rules, RouteOptions::names(LogOptions::names()));
}

void FeedOptions::refuse_gap_messages(std::string_view setting) {
  sink.tells_gaps = false;
  if (on_cascade != OnGap::gap && on_truncate != OnGap::gap) return;
  throw UsageError{fmt::format("{} = 'gap' cannot be used with {}",
                               on_cascade == OnGap::gap ? "on_cascade" : "on_truncate", setting),
                   Fix{"choose 'pause' or 'skip', which need no gap message"}};
}

void FeedOptions::commit_often(Duration batch_period) {
  if (!min_checkpoint_frequency) min_checkpoint_frequency = std::max(quick_row_gap, batch_period);
}

std::string spelling(const std::vector<TablePattern>& tables) {
  std::set<std::string> sorted;
  for (const TablePattern& table : tables)
    sorted.insert(table.text() + (table.must_match ? "" : "?"));
  return fmt::to_string(fmt::join(sorted, ", "));
}

std::string spelling(const std::vector<ColumnPattern>& columns) {
  std::set<std::string> sorted;
  for (const auto& [table, column, must_match, mask] : columns) {
    sorted.insert(table.text() + "." + lower_case(column.text()) + (must_match ? "" : "?"));
  }
  return fmt::to_string(fmt::join(sorted, ", "));
}

}  // namespace tailrace
