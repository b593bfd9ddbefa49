#include "connectors/mysql/source/log/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "change/gap.h"

namespace tailrace::mysql {
namespace {

DecodeError unknown_columns_error(const std::string& why, bool can_accept) {
  const std::string accept =
      "start after that DDL; or, if the columns have kept their number, order and meaning, add the "
      "option accept_current_schema. To avoid this, ";
  return DecodeError{"the binlog has no column names, and " + why,
                     Fix{(can_accept ? accept : "") + binlog::full_metadata_fix().text}};
}

// Whether rows would come out the same under either.
bool read_alike(const TableDefinition& a, const TableDefinition& b) {
  const auto is_alike = [](const ColumnDefinition& x, const ColumnDefinition& y) {
    if (x.column.name != y.column.name || x.column.type != y.column.type ||
        x.logged_as != y.logged_as || x.column.charset != y.column.charset) {
      return false;
    }
    for (std::size_t i = 0; i < std::min(x.column.labels.size(), y.column.labels.size()); ++i) {
      const bool is_doubtful = x.doubtful_labels.contains(i) || y.doubtful_labels.contains(i);
      if (!is_doubtful && x.column.labels[i] != y.column.labels[i]) return false;
    }
    return true;
  };
  return a.key == b.key && a.row_end == b.row_end &&
         std::ranges::equal(a.columns, b.columns, is_alike);
}

}  // namespace

Catalog::Catalog(std::vector<TableDefinition> known, LiveCatalog* live, DdlSearch& search,
                 bool accepts_current_schema)
    : live_{live}, search_{search}, accepts_current_schema_{accepts_current_schema} {
  for (TableDefinition& definition : known) {
    const TableName name = definition.name;
    entries_.edit(name) = {std::move(definition)};
  }
}

void Catalog::read_ahead(const std::vector<TableName>& tables) {
  std::vector<TableDefinition> fresh;
  std::optional<FileCoordinate> start;
  for (const TableName& table : tables) {
    if (live_ == nullptr || entries_.contains(table)) continue;
    if (!start) start = live_->log_end();
    if (auto definition = live_->read(table)) fresh.push_back(std::move(*definition));
  }
  if (fresh.empty()) return;
  const FileCoordinate end = live_->log_end();
  for (TableDefinition& definition : fresh) {
    const TableName name = definition.name;
    entries_.edit(name) = {std::move(definition), end, start};
  }
}

void Catalog::report_changes(
    const binlog::Decoder& decoder,
    const std::function<void(const TableName&, const TableDefinition*)>& report) {
  for (const TableName& table : entries_.take_changed()) {
    if (!entries_.contains(table)) {
      report(table, nullptr);
      continue;
    }
    // An entry that waits for the stream counts as changed, and so is looked at again.
    if (const Entry& waiting = entries_.at(table); waiting.read_by || waiting.successor) {
      Entry& entry = entries_.edit(table);
      if (entry.read_by && decoder.has_reached(Coordinate{*entry.read_by})) entry.read_by.reset();
      if (entry.successor && decoder.has_reached(Coordinate{entry.confirmed_to.value()})) {
        entry.take_successor();
      }
    }
    const Entry& entry = entries_.at(table);
    report(table, entry.read_by ? nullptr : &entry.definition);
  }
}

const TableDefinition* Catalog::latest(const TableName& table) {
  read_ahead({table});
  const auto found = entries_.find(table);
  return found != entries_.end() ? &found->second.definition : nullptr;
}

const TableDefinition& Catalog::at(const TableName& table, const FileCoordinate& coordinate) {
  if (latest(table) == nullptr) {
    throw unknown_columns_error(
        live_ != nullptr ? "the table is gone, or this user may not SELECT from it"
                         : "files come without a catalog; read them through their server",
        false);
  }
  Entry& entry = entries_.edit(table);
  if (entry.successor) {
    throw unknown_columns_error(
        "DDL that is not in the log has changed the table, before or after these rows", true);
  }
  if (!entry.read_by || accepts_current_schema_) return entry.definition;

  if (const std::optional<FileCoordinate> ddl = redefined(table, coordinate, *entry.read_by)) {
    throw unknown_columns_error(
        fmt::format("the DDL that ends at {} has changed the table since these rows", ddl->text()),
        true);
  }
  entry.read_by.reset();
  return entry.definition;
}

std::optional<FileCoordinate> Catalog::redefined(const TableName& table, const FileCoordinate& from,
                                                 const FileCoordinate& to) {
  if (from >= to) return std::nullopt;
  try {
    search_.search(from, to);
  } catch (const GapError& error) {
    throw unknown_columns_error(fmt::format("the log cannot be searched for DDL: {}", error.what()),
                                true);
  }
  std::optional<FileCoordinate> ddl = search_.of(table).last_redefined;
  return ddl > from ? std::move(ddl) : std::nullopt;
}

// One comparison covers all that was logged before it, so a lagging stream needs only one.
std::uint64_t Catalog::confirm(const TableName& table, const FileCoordinate& coordinate) {
  const auto found = entries_.find(table);
  if (live_ == nullptr || found == entries_.end()) return 0;
  if (found->second.confirmed_to >= coordinate) return found->second.revision;
  Entry& entry = entries_.edit(table);
  if (entry.successor) entry.take_successor();

  FileCoordinate start = live_->log_end();
  std::optional<TableDefinition> today = live_->read(table);
  if (today && !read_alike(*today, entry.definition) &&
      !is_explained(entry.definition, *today, coordinate)) {
    entry.successor = std::move(today);
    ++entry.revision;
    if (accepts_current_schema_) entry.take_successor();
  }
  entry.confirmed_to = std::move(start);
  return entry.revision;
}

// Whether logged DDL accounts for a difference from today. A log that is damaged further on stops
// the stream there.
bool Catalog::is_explained(const TableDefinition& kept, const TableDefinition& today,
                           const FileCoordinate& coordinate) try {
  if (!redefined(kept.name, coordinate, live_->log_end())) return false;
  const DdlSearch::Found later = search_.of(kept.name);
  if (later.last_moved > coordinate || kept.row_end != today.row_end) return true;
  // The columns that this DDL has left in place must still be there, in the same order.
  auto next = today.columns.begin();
  for (const ColumnDefinition& column : kept.columns) {
    const std::string name = fold_case(column.column.name);
    const auto displaced = later.last_displaced.find(name);
    if (displaced != later.last_displaced.end() && displaced->second > coordinate) continue;
    next = std::ranges::find(next, today.columns.end(), name,
                             [](const auto& each) { return fold_case(each.column.name); });
    if (next == today.columns.end()) return false;
  }
  return true;
} catch (const DecodeError&) {
  return true;
}

void Catalog::Entry::take_successor() {
  definition = std::exchange(successor, std::nullopt).value();
  ++revision;
}

bool Catalog::learn_labels(const TableName& table, const std::string& column, std::uint64_t value) {
  if (live_ == nullptr || !entries_.contains(table)) return false;
  for (ColumnDefinition& each : entries_.edit(table).definition.columns) {
    if (each.column.name == column) return live_->learn_labels(table, each, value);
  }
  return false;
}

void Catalog::forget(const TableName& table) {
  auto entry = entries_.lower_bound(table);
  while (entry != entries_.end() && entry->first.is_within(table)) entries_.erase((entry++)->first);
}

}  // namespace tailrace::mysql
