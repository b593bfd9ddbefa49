#include "server/streams/stream_request.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/settings/settings.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/statement.h"

namespace tailrace {
namespace {

const std::vector<std::string> parameter_names{"tables",
                                               "gtid",
                                               "since",
                                               "format",
                                               "envelope",
                                               "diff",
                                               "source",
                                               "coordinates",
                                               "skip_headers",
                                               "accept_current_schema",
                                               "accept_binlog_filter",
                                               "ignore_statements_on",
                                               "transaction_markers"};
const std::vector<std::string> feed_options{
    "updated",        "resolved",        "ddl",          "until",      "cursor",
    "exclude_tables", "exclude_columns", "initial_scan", "on_cascade", "topic_column",
    "query",          "where",           "mask_columns", "hash_key"};

// Pages and proxies add parameters of their own, so only what seems meant for us is refused.
void refuse_typos(const http::Request& request) {
  for (const auto& [name, value] : request.parameters()) {
    if (std::ranges::count(parameter_names, name) != 0) continue;
    if (std::ranges::count(feed_options, name) != 0) {
      throw UsageError{"a stream has no parameter " + name,
                       Fix{"its parameters are " + join(parameter_names, ", ")}};
    }
    if (const auto meant =
            name.size() > 3 ? nearest(lower_case(name), parameter_names) : std::nullopt) {
      throw UsageError{"a stream has no parameter " + quoted_excerpt(name),
                       Fix{"did you mean " + *meant + "?"}};
    }
  }
}

// An empty value counts as none, as forms send it.
std::optional<std::string> given(const http::Request& request, std::string_view name) {
  const std::string value{trim_typed(request.parameter(name).value_or(""))};
  return value.empty() ? std::nullopt : std::optional{value};
}

// Whether the parameter is `first` rather than `second`.
bool choose(const http::Request& request, std::string_view name, std::string_view first,
            std::string_view second, bool by_default) {
  const auto value = given(request, name);
  if (!value) return by_default;
  const Setting setting{.value = value,
                        .complaint = fmt::format("{} cannot be {}", name, quoted_excerpt(*value))};
  return setting.choice(std::array{first, second}) == 0;
}

void read_tables(const http::Request& request, std::string_view default_database,
                 Subscription& subscription) {
  for (const auto& [name, list] : request.parameters()) {
    if (name != "tables") continue;
    // A comma between quotes is part of a name.
    const bool has_quotes = list.find_first_of("`\"") != std::string::npos;
    for (const std::string_view table :
         has_quotes ? std::vector{std::string_view{list}} : split(list, ',')) {
      if (!trim(table).empty()) subscription.add_table(table, default_database);
    }
  }
  if (subscription.options.filter.tables.empty()) {
    throw UsageError{"the request names no table", Fix{"add ?tables=db.a,db.b, or db.*"}};
  }
}

void read_start(const http::Request& request, Subscription& subscription) {
  const auto gtid = given(request, "gtid");
  const auto since = given(request, "since");
  if (gtid && since) {
    throw UsageError{"the request has both gtid and since",
                     Fix{"keep gtid to start with a transaction, or since to start after it"}};
  }
  if (gtid) subscription.start = parse_first_gtid(*gtid);
  if (since) subscription.start = parse_position_spec(*since);

  // A browser repeats its URL when it reconnects, so the header wins.
  if (const std::string_view id = trim(request.header("last-event-id").value_or("")); !id.empty()) {
    try {
      subscription.start = Position::parse(id == "''" ? "" : id);
    } catch (const UsageError& error) {
      throw UsageError{fmt::format("Last-Event-ID: {}", error.what()),
                       Fix{"send the id of the last event that was received, whole"}};
    }
    subscription.is_resumed = true;
  }
  const auto* position = std::get_if<Position>(&subscription.start);
  const bool is_by_gtid =
      position != nullptr && position->coordinate.mode() == CoordinateMode::gtid;
  const bool wants_gtids = choose(request, "coordinates", "gtid", "file", is_by_gtid);
  if (position != nullptr && wants_gtids != is_by_gtid) {
    throw UsageError{"file and GTID coordinates are mixed",
                     Fix{"leave out coordinates, or start at a position of that kind"}};
  }
  subscription.mode = wants_gtids ? CoordinateMode::gtid : CoordinateMode::file;
}

}  // namespace

std::string source_of(const http::Request& request) {
  return given(request, "source").value_or("default");
}

StreamRequest::StreamRequest(const http::Request& request, const StreamDefaults& defaults,
                             std::string_view default_database)
    : source{source_of(request)} {
  refuse_typos(request);
  read_tables(request, default_database, subscription);
  read_start(request, subscription);
  is_sse = choose(request, "format", "sse", "json", defaults.is_sse);
  is_wrapped = choose(request, "envelope", "wrapped", "maxscale", false);
  has_schema_lines =
      !choose(request, "skip_headers", "true", "false", defaults.skip_headers) && !is_wrapped;
  StreamOptions& options = subscription.options;
  options.single_images = !is_wrapped;
  options.before_images = choose(request, "diff", "true", "false", false);
  options.reads_ends = choose(request, "transaction_markers", "true", "false", false);
  options.accept_current_schema = choose(request, "accept_current_schema", "true", "false", false);

  has_gaps = options.cascades = defaults.has_gaps || is_wrapped;
  subscription.accepts_binlog_filter =
      choose(request, "accept_binlog_filter", "true", "false", !has_gaps);
  options.filter.ignored_statement_tables =
      parse_excluded_tables(given(request, "ignore_statements_on").value_or(""));
}

std::string StreamRequest::shown_name(const TableName& table) const {
  const auto& versions = subscription.options.first_versions;
  const auto found = versions.find(table);
  return found == versions.end() ? table.text()
                                 : fmt::format("{}.{:06}", table.text(), found->second);
}

}  // namespace tailrace
