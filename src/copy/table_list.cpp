#include "copy/table_list.h"

namespace tailrace::migrate {
namespace {

constexpr Duration shortest_relisting_rest = std::chrono::seconds{10};
constexpr Duration relisting_rest_per_table = std::chrono::milliseconds{10};

// The connection is mostly idle. That it has been closed meanwhile is no reason to fail a cutover.
std::vector<TableSummary> list_on_live_connection(Source& source, const TableFilter& filter) try {
  return source.tables(filter);
} catch (const TransientError&) {
  return source.tables(filter);
}

}  // namespace

std::vector<TableName> TableList::list() {
  const std::uint64_t ddl_count = watch_.ddl_count();
  const std::vector<TableSummary> tables = list_on_live_connection(source_, move_.filter);
  ddl_count_ = ddl_count;
  rows_.clear();
  for (const TableSummary& table : tables) rows_[table.name] = table.estimated_rows;
  std::vector<TableName> names;
  for (const auto& [name, rows] : rows_) names.push_back(name);
  list_again_ = Steady::now() + std::max<Duration>(shortest_relisting_rest,
                                                   relisting_rest_per_table * names.size());
  return names;
}

bool TableList::is_stale() const {
  return watch_.ddl_count() != ddl_count_ || Steady::now() >= list_again_;
}

std::vector<TableName> TableList::loaded(const FeedMonitor::View& view) const {
  std::vector<TableName> names;
  for (const auto& [name, rows] : rows_) {
    if (!view.is_unscanned(name)) names.push_back(name);
  }
  return names;
}

std::vector<TableName> TableList::copies() const {
  std::vector<TableName> names;
  for (const auto& [name, rows] : rows_) names.push_back(move_.target.renames.of(name));
  return names;
}

}  // namespace tailrace::migrate
