#include "source/log/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "change/gap.h"
#include "source/binlog/table_layout.h"
#include "source/log/log_reader.h"

namespace tailrace {
namespace {

// Stands in for a catalog in order to hear of DDL. No rows are read, so nothing else is asked.
class Redefinitions final : public binlog::Definitions {
 public:
  const binlog::TableDefinition* latest(const TableName&) override { return nullptr; }
  const binlog::TableDefinition& at(const TableName&, const FileOffset&) override { std::abort(); }
  bool learn_labels(const TableName&, const std::string&, std::uint64_t) override { return false; }
  void forget(const TableName& table) override { tables.push_back(table); }

  std::vector<TableName> tables;
};

DecodeError unknowable(const std::string& why, bool can_accept) {
  const std::string accept =
      "start after that DDL; or, if the columns have kept their number, order and meaning, add the "
      "option accept_current_schema. To avoid this, ";
  return DecodeError{"the binlog has no column names, and " + why,
                     Fix{(can_accept ? accept : "") + binlog::full_metadata_fix().text}};
}

}  // namespace

Catalog::Catalog(std::vector<binlog::TableDefinition> known, LiveCatalog* live, Log& log,
                 StreamOptions options, std::stop_token stop)
    : live_{live}, log_{log}, options_{std::move(options)}, stop_{std::move(stop)} {
  for (binlog::TableDefinition& definition : known) {
    // The DDL of a table that is no longer watched goes unheard, and it may be watched again.
    if (!options_.filter.watches(definition.name)) continue;
    TableName name = definition.name;
    entries_.emplace(std::move(name), Entry{std::move(definition)});
  }
}

void Catalog::read_ahead(const std::vector<TableName>& tables) {
  std::vector<binlog::TableDefinition> fresh;
  for (const TableName& table : tables) {
    if (live_ == nullptr || entries_.contains(table)) continue;
    if (auto definition = live_->read(table)) fresh.push_back(std::move(*definition));
  }
  if (fresh.empty()) return;
  const FileOffset end = live_->log_end();
  for (binlog::TableDefinition& definition : fresh) {
    TableName name = definition.name;
    entries_.emplace(std::move(name), Entry{std::move(definition), end});
  }
}

std::vector<binlog::TableDefinition> Catalog::in_force(const binlog::Decoder& decoder) {
  std::vector<binlog::TableDefinition> definitions;
  for (auto& [name, entry] : entries_) {
    if (entry.read_by && decoder.has_reached(Coordinate{*entry.read_by})) entry.read_by.reset();
    if (!entry.read_by) definitions.push_back(entry.definition);
  }
  return definitions;
}

const binlog::TableDefinition* Catalog::latest(const TableName& table) {
  read_ahead({table});
  const auto found = entries_.find(table);
  return found != entries_.end() ? &found->second.definition : nullptr;
}

const binlog::TableDefinition& Catalog::at(const TableName& table, const FileOffset& place) {
  if (latest(table) == nullptr) {
    throw unknowable(live_ != nullptr
                         ? "the table is gone, or this user may not SELECT from it"
                         : "files come without a catalog; read them through their server",
                     false);
  }
  Entry& entry = entries_.at(table);
  if (!entry.read_by || options_.accept_current_schema) return entry.definition;

  search_log(place, *entry.read_by);
  for (const TableName& scope : {table, TableName{table.database, ""}}) {
    const auto ddl = last_redefined_.find(scope);
    if (ddl != last_redefined_.end() && ddl->second > place && *entry.read_by > place) {
      throw unknowable(fmt::format("the DDL that ends at {} has changed the table since these rows",
                                   ddl->second.text()),
                       true);
    }
  }
  entry.read_by.reset();
  return entry.definition;
}

// Each part of the log is searched once, for all tables.
void Catalog::search_log(const FileOffset& from, const FileOffset& to) {
  const FileOffset start = std::max(from, searched_to_.value_or(from));
  if (start >= to) return;
  Redefinitions found;
  try {
    LogReader reader{log_,
                     {.decoder = {{Coordinate{start}}}},
                     {.filter = options_.filter, .rows = false, .definitions = &found},
                     stop_};
    while (reader.decoder().in_group() || reader.decoder().place() < to) {
      const Stream::Step step = reader.advance(Deadline::max());
      if (step.state == Stream::Step::State::ended) {
        throw TransientError{"the search for DDL ended before " + to.text()};
      }
      if (step.transaction == nullptr) continue;
      for (TableName& table : std::exchange(found.tables, {})) {
        last_redefined_[std::move(table)] = reader.decoder().place();
      }
    }
  } catch (const GapError& error) {
    throw unknowable(fmt::format("the log cannot be searched for DDL: {}", error.what()), true);
  }
  searched_to_ = to;
}

bool Catalog::learn_labels(const TableName& table, const std::string& column, std::uint64_t value) {
  const auto found = entries_.find(table);
  if (live_ == nullptr || found == entries_.end()) return false;
  for (binlog::ColumnDefinition& each : found->second.definition.columns) {
    if (each.column.name == column) return live_->learn_labels(table, each, value);
  }
  return false;
}

void Catalog::forget(const TableName& table) {
  std::erase_if(entries_, [&](const auto& entry) { return binlog::within(entry.first, table); });
}

}  // namespace tailrace
