#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "base/text/typed_text.h"
#include "compat/maxscale/link.h"
#include "compat/maxscale/merged_stream.h"
#include "compat/maxscale/table_positions.h"
#include "feed/source.h"

namespace tailrace::maxscale {
namespace {

constexpr std::size_t max_tables = 256;
constexpr const char* use_the_server = "give the server itself as the source, with mysql://";

// MaxScale uses the name as a file's, and the request has no way to quote.
bool can_be_requested(const std::string& name) {
  return std::ranges::none_of(
      name, [](unsigned char c) { return c <= ' ' || c == '/' || c == '.' || c == 0x7f; });
}

std::vector<TableName> named_tables(const TableFilter& filter) {
  std::set<TableName> names;
  for (const TablePattern& pattern : filter.tables) {
    if (pattern.has_wildcard()) {
      throw UsageError{"MaxScale cannot list tables, so it cannot serve " + pattern.text(),
                       Fix{fmt::format("name each table, or {}", use_the_server)}};
    }
    const TableName name{pattern.database.name(), pattern.table.name()};
    if (!can_be_requested(name.database) || !can_be_requested(name.table)) {
      throw UsageError{"MaxScale cannot be asked for " + quoted_excerpt(pattern.text()) +
                           ", which has a space, a dot or a slash in a name",
                       Fix{use_the_server}};
    }
    if (filter.watches(name)) names.insert(name);
  }
  if (names.empty() || names.size() > max_tables) {
    throw UsageError{
        fmt::format("a stream from MaxScale has 1 to {} tables, not {}", max_tables, names.size()),
        Fix{"each takes a connection; for more, " + std::string{use_the_server}}};
  }
  return {names.begin(), names.end()};
}

// MaxScale has no catalog, so a feed tries each pattern on the first rows of the table that it
// names.
void check_exclusions(const TableFilter& filter, const std::vector<TableName>& tables) {
  for (const ColumnPattern& pattern : filter.excluded_columns) {
    const auto is_named = [&](const TableName& table) {
      return pattern.table.matches(table, false) &&
             (!pattern.table.table.has_wildcard() || tables.size() == 1);
    };
    if (!pattern.must_match || std::ranges::any_of(tables, is_named)) continue;
    throw Error{
        pattern.option() + (" has " + pattern.text()) + ", which names none of the tables",
        Fix{"write it as table.column; or, if it need not match, end it with a question mark"}};
  }
}

// Why the latest try of any Source of one URL has failed, if it has.
struct LastFailure {
  std::atomic<std::shared_ptr<const std::string>> cause;
};

class MaxscaleSource final : public Source {
 public:
  MaxscaleSource(Address address, const SourceOptions& options)
      : address_{std::move(address)}, stop_{options.stop}, share_{options.share} {}

  [[nodiscard]] std::string name() const override { return address_.name(); }
  [[nodiscard]] std::string default_database() const override { return address_.database; }
  [[nodiscard]] PositionSpec default_start() const override { return Earliest{}; }
  WallTime time() override { return std::chrono::system_clock::now(); }
  std::optional<Watermark> now() override { return std::nullopt; }

  std::vector<Finding> check(TableFilter) override {
    Poller poller{stop_};
    const Link link{address_, poller};
    return {{.subject = "login", .text = address_.user + " may read from " + name()}};
  }

  void prepare(TableFilter& filter, const Intent& intent) override {
    if (intent.scans) refuse_scan();
    const std::vector<TableName> tables = named_tables(filter);
    if (intent.is_new || intent.has_new_exclusions) check_exclusions(filter, tables);
  }

  std::vector<TableSummary> tables(const TableFilter& filter) override {
    std::vector<TableSummary> tables;
    if (std::ranges::any_of(filter.tables, &TablePattern::has_wildcard)) return tables;
    for (TableName& table : named_tables(filter)) tables.push_back({std::move(table)});
    return tables;
  }

  SchemaPtr schema(const TableName& table) override { return schemas_[table]; }

  Position resolve(const PositionSpec& spec, CoordinateMode) override {
    if (const auto* position = std::get_if<Position>(&spec)) return *position;
    Position start{Coordinate{GtidSet{}}};
    if (const auto* first = std::get_if<StartingWith>(&spec)) {
      start.table_positions = TablePosition{first->number}.text();
    } else if (!std::holds_alternative<Earliest>(spec)) {
      throw UsageError{"MaxScale can start only at a GTID, or with all its history",
                       Fix{fmt::format("give a GTID or earliest, or {}", use_the_server)}};
    }
    return start;
  }

  // MaxScale has nothing to ask but a table's records, so its streams tell whether it is up.
  std::optional<Duration> retention() override {
    if (const auto failure = share_ ? share_->part<LastFailure>().cause.load() : nullptr)
      throw Error{*failure};
    return std::nullopt;
  }

  std::unique_ptr<Stream> stream(const SourceCheckpoint& from,
                                 const StreamOptions& options) override try {
    if (options.reads_ends) {
      throw UsageError{
          "transaction_markers cannot be used with MaxScale, which keeps each table apart",
          Fix{std::string{use_the_server}}};
    }
    if (options.origins) {
      throw UsageError{"this envelope says where a row was logged, and MaxScale does not",
                       Fix{std::string{use_the_server}}};
    }
    auto stream = open_merged_stream(address_, named_tables(options.filter), from.position, options,
                                     schemas_, stop_);
    if (share_) share_->part<LastFailure>().cause.store(nullptr);
    return stream;
  } catch (const TransientError& error) {
    if (share_)
      share_->part<LastFailure>().cause = std::make_shared<const std::string>(error.what());
    throw;
  }

  std::unique_ptr<Scanner> scanner(const TableFilter&, std::stop_token) override { refuse_scan(); }

 private:
  [[noreturn]] static void refuse_scan() {
    throw UsageError{"tables cannot be scanned through MaxScale's CDC protocol",
                     Fix{fmt::format("use initial_scan = 'no', or {}", use_the_server)}};
  }

  Address address_;
  std::stop_token stop_;
  std::shared_ptr<SourceShare> share_;
  Schemas schemas_;
};

}  // namespace
}  // namespace tailrace::maxscale

namespace tailrace {

// MaxScale's CDC listener, or any that speaks its protocol.
SourceType maxscale_source_type() {
  return {{"maxscale"},
          [](const std::string& url, const SourceOptions& options) -> std::unique_ptr<Source> {
            if (options.archive) {
              throw UsageError{
                  "an archive stands in for a server's purged binlog, but the source is MaxScale",
                  Fix{maxscale::use_the_server}};
            }
            return std::make_unique<maxscale::MaxscaleSource>(maxscale::Address::parse(url),
                                                              options);
          }};
}

}  // namespace tailrace
