// How a Catalog moves along the log. catalog_lookup.cpp has how it answers for rows.
#include "connectors/mysql/source/schema/catalog.h"

#include <algorithm>

#include "base/log.h"
#include "change/gap.h"
#include "feed/options.h"

namespace tailrace::mysql {
namespace {

// Between the two statements of a swap.
constexpr std::chrono::seconds longest_swap{5};

// Equal for two filters that watch the same tables.
std::string watched_text(const TableFilter& filter) {
  TableFilter same = filter;
  for (TablePattern& pattern : same.excluded_tables) pattern.must_match = true;
  return spelling(same.tables) + " - " + spelling(same.excluded_tables);
}

}  // namespace

Catalog::Catalog(Parts parts, PastTables start, const std::string& listed_filter)
    : KnownTables{parts.filter}, parts_{std::move(parts)} {
  has_all_watched_ = listed_filter == watched_text(filter_);
  for (auto& [name, table] : start.tables) set(name, std::move(table));
  for (auto& [name, charset] : start.charsets) set_charset(name, std::move(charset));
  for (TableDefinition& definition : start.too_late) {
    const LogFile last = parts_.log.files().back();
    Reading& reading = readings_[definition.name];
    reading = {{{last.name, last.size}, {last.name, last.size}}, std::move(definition)};
  }
}

void Catalog::read_ahead(const std::vector<TableName>& tables) {
  std::vector<TableName> unread;
  for (const TableName& name : tables) {
    // A table that has become a parent is needed in checkpoints from now on.
    if (tables_.contains(name) && !filter_.watches(name)) std::ignore = tables_.edit(name);
    if (parts_.live == nullptr || table(name).declared || readings_.contains(name)) continue;
    unread.push_back(name);
  }
  if (unread.empty()) return;
  Window window{parts_.live->log_end()};
  std::map<TableName, std::optional<TableDefinition>> fresh = parts_.live->read(unread);
  note_due(window.to = parts_.live->log_end());
  for (auto& [name, definition] : fresh) readings_[name] = {window, std::move(definition)};
}

void Catalog::read_all_ahead(const std::optional<FileCoordinate>& start) {
  Listing listing{{parts_.live->log_end()}};
  listing.contents = parts_.live->list(filter_);
  read_ahead({listing.contents.tables.begin(), listing.contents.tables.end()});
  const FileCoordinate end = listing.to = parts_.live->log_end();
  note_due(end);
  listing_ = std::move(listing);
  if (!start) return;
  // A feed may be stopped at once, and must then have all that it needs in its first checkpoint.
  parts_.search.search(*start, end);
  if (!parts_.search.has_found_any()) return take_due([](auto&) { return true; });
  for (const auto& [name, reading] : readings_) prove_reading(name, *start);
  for (const auto& [name, charset] : listing_->contents.charsets) {
    if (!parts_.search.of({name, ""}).last_ddl) set_charset(name, charset);
  }
}

Catalog::Reading& Catalog::read_anew(const TableName& table) {
  Reading reading{{parts_.live->log_end()}};
  reading.definition = parts_.live->read(table);
  note_due(reading.to = parts_.live->log_end());
  return readings_[table] = std::move(reading);
}

void Catalog::note_due(const FileCoordinate& coordinate) {
  if (!first_due_ || coordinate < *first_due_) first_due_ = coordinate;
}

void Catalog::catch_up(const binlog::Decoder& decoder) {
  if (!first_due_) return;
  take_due([&](const FileCoordinate& coordinate) {
    return decoder.has_reached(Coordinate{coordinate});
  });
}

void Catalog::take_due(const std::function<bool(const FileCoordinate&)>& is_reached) {
  if (!first_due_ || !is_reached(*first_due_)) return;
  first_due_.reset();
  for (auto each = readings_.begin(); each != readings_.end();) {
    auto& [name, reading] = *each;
    if (!is_reached(reading.to)) {
      note_due(reading.to);
      ++each;
      continue;
    }
    if (reading.definition) take(name, std::move(*reading.definition));
    each = readings_.erase(each);
  }
  if (!listing_) return;
  if (!is_reached(listing_->to)) return note_due(listing_->to);
  for (const TableName& name : listing_->contents.tables) {
    if (find(name) == nullptr) set(name, {});
  }
  for (auto& [name, charset] : listing_->contents.charsets) set_charset(name, std::move(charset));
  has_all_watched_ = true;
  listing_.reset();
}

// Ours knows which indexes are implicit, and which columns are which, so it stays if it is right.
void Catalog::take(const TableName& table, TableDefinition read) {
  const KnownTable* known = find(table);
  const DeclaredPtr ours = known != nullptr ? known->declared() : nullptr;
  if (ours && !known->definition.value().reads_like(read)) {
    if (!ours->has_unknown_charset()) {
      log::warn("{} is not as the DDL in the binlog has left it; going by the catalog from here",
                table.text());
    }
  } else if (ours) {
    const auto has_doubts = [](const DeclaredColumn& column) {
      return !column.doubtful_labels.empty();
    };
    if (!read.declared ||
        (!ours->has_doubtful_keys && std::ranges::none_of(ours->columns, has_doubts) &&
         !read.has_more_labels(*known->definition))) {
      if (known->is_followed) tables_.edit(table).is_followed = false;
      return;
    }
    DeclaredTable mended = *read.declared;
    mended.last_id = ours->last_id;
    mended.first_names = ours->first_names;
    for (std::size_t i = 0; i < mended.columns.size(); ++i)
      mended.columns[i].id = ours->columns[i].id;
    read.declared = std::make_shared<const DeclaredTable>(std::move(mended));
  }
  set(table, {std::move(read)});
}

// A reading may or may not show DDL that ends inside its window.
void Catalog::drop_readings(const TableName& scope, const FileCoordinate& end) {
  for (auto each = readings_.lower_bound(scope);
       each != readings_.end() && each->first.is_within(scope);) {
    each = each->second.from < end ? readings_.erase(each) : std::next(each);
  }
  if (!listing_ || end <= listing_->from) return;
  listing_->contents.tables.erase(scope);
  if (scope.table.empty()) listing_->contents.charsets.erase(scope.database);
}

void Catalog::follow(const binlog::Query& query, const Statement& statement,
                     const FileCoordinate& end) {
  const auto matters = [&](const TableEffect& effect) {
    const auto known = tables_.lower_bound(effect.table);
    return filter_.may_watch_in(effect.table.database) || parts_.is_parent(effect.table) ||
           (known != tables_.end() && known->first.is_within(effect.table)) ||
           !children_of(effect.table).empty();
  };
  if (last_ddl_ != end) {
    take_due([&](const FileCoordinate& coordinate) { return coordinate < end; });
    report_changes();
    changes_.clear();
    changed_.clear();
    last_ddl_ = end;
  }
  // A server can be asked for a table that comes from another database later.
  const bool is_elsewhere =
      statement.database
          ? !filter_.may_watch_in(*statement.database)
          : !statement.effects.empty() && std::ranges::none_of(statement.effects, matters);
  if (parts_.live != nullptr && is_elsewhere) {
    return;
  }
  const DdlOutcome outcome = follow_ddl(query.sql, query.context, statement, *this);
  std::vector<TableName> halves;
  for (const TableEffect& effect : statement.effects) {
    if (effect.kind == Notice::Kind::dropped && is_swapped_in(effect.table, outcome, end))
      halves.push_back(effect.table);
  }

  for (const TableName& name : halves) {
    if (const KnownTable* known = find(name)) retired_[name] = *known;
  }
  apply(statement, outcome, end.text(), changes_);
  for (const TableName& name : halves) changes_[name].change.is_half_of_swap = true;
  for (const auto& [name, state] : outcome.tables) changed_.insert(name);
  for (const TableEffect& effect : statement.effects) {
    drop_readings(effect.table, end);
    may_recall_ |= effect.kind != Notice::Kind::dropped &&
                   (effect.moves() || effect.is_new_table) && !table(effect.table).declared;
  }
  if (statement.database && listing_ && end > listing_->from)
    listing_->contents.charsets.erase(*statement.database);
}

// Whether an online schema change gives this name to its copy next: pt-online-schema-change's
// drop_swap, and the cut-overs in two steps of gh-ost and LHM.
bool Catalog::is_swapped_in(const TableName& name, const DdlOutcome& outcome,
                            const FileCoordinate& end) try {
  if (name.table.empty() || is_shadow(name.table) || !filter_.watches(name) ||
      !table(name).may_exist)
    return false;
  const auto is_there = [&](const std::string& copy) {
    return find({name.database, copy}) != nullptr;
  };
  const auto is_retired = [](const auto& each) {
    return each.second.may_exist && is_shadow(each.first.table);
  };
  if (!is_there("_" + name.table + "_new") && !is_there("__" + name.table + "_new") &&
      std::ranges::none_of(outcome.tables, is_retired))
    return false;
  const Deadline deadline = Steady::now() + longest_swap;
  for (Backoff backoff{std::chrono::milliseconds{5}, std::chrono::milliseconds{500}};;) {
    const LogFile last = parts_.log.files().back();
    parts_.search.search(end, {last.name, last.size});
    const DdlSearch::Found later = parts_.search.of(name);
    if (later.last_ddl > end || parts_.live == nullptr || Steady::now() >= deadline) {
      const auto next = later.swapped_in.upper_bound(end);
      return next != later.swapped_in.end() && next->second <= end;
    }
    sleep_for(backoff.next(), parts_.stop);
  }
} catch (const GapError&) {
  return false;
}

DeclaredPtr Catalog::model(const TableName& name) {
  if (!table(name).declared && parts_.live != nullptr) {
    if (!readings_.contains(name)) read_anew(name);
    prove_reading(name, last_ddl_.value());
  }
  return table(name).declared;
}

std::string Catalog::database_charset(const std::string& name) try {
  if (charsets_.contains(name) || parts_.live == nullptr)
    return KnownTables::database_charset(name);
  const std::string today = parts_.live->database_charset(name);
  parts_.search.search(last_ddl_.value(), parts_.live->log_end());
  if (parts_.search.of({name, ""}).last_ddl <= last_ddl_) set_charset(name, today);
  return KnownTables::database_charset(name);
} catch (const GapError&) {
  return "";
}

std::map<TableName, DeclaredPtr> Catalog::last_changed() const {
  std::map<TableName, DeclaredPtr> tables;
  for (const TableName& name : changed_) {
    if (const KnownTable* known = find(name); known != nullptr && known->declared())
      tables[name] = known->declared();
  }
  return tables;
}

void Catalog::describe(Notice& ddl) const {
  const TableName& table = ddl.table.value();
  auto found = changes_.find(table);
  if (found == changes_.end()) found = changes_.find({table.database, ""});
  if (ddl.renaming.is_planned) ddl.schema_change.effect = SchemaChange::Effect::rows_kept;
  if (found == changes_.end() || ddl.renaming.is_planned) return;
  ddl.schema_change = found->second.change;
  if (ddl.kind == Notice::Kind::arrived && ddl.schema_change.before)
    ddl.kind = Notice::Kind::swapped;
  if (const std::optional<Renaming>& earlier = found->second.of_working_table) {
    ddl.renaming.is_complete = true;
    ddl.renaming.columns = earlier->columns;
    ddl.renaming.dropped_columns = earlier->dropped_columns;
  }
}

// A checkpoint inside the last DDL, or before it, has the facts that `follow` reported first.
void Catalog::report(const binlog::Decoder& decoder) {
  if (last_ddl_ && !decoder.has_reached(Coordinate{*last_ddl_})) return;
  catch_up(decoder);
  report_changes();
}

// Definitions of other tables would only weigh on every checkpoint.
bool Catalog::is_needed(const TableName& table) const {
  return filter_.watches(table) || parts_.is_parent(table) ||
         (is_shadow(table.table) && filter_.may_watch_in(table.database));
}

void Catalog::report_changes() {
  for (const TableName& name : tables_.take_changed())
    parts_.facts.set_table(name, is_needed(name) ? find(name) : nullptr, filter_);
  for (const std::string& name : charsets_.take_changed()) {
    parts_.facts.set_charset(name,
                             filter_.may_watch_in(name) ? KnownTables::database_charset(name) : "");
  }
  if (std::exchange(is_listing_reported_, has_all_watched_) != has_all_watched_)
    parts_.facts.set_listed(watched_text(filter_));
}

}  // namespace tailrace::mysql
