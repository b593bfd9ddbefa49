#include "connectors/mysql/source/schema/history.h"

#include <algorithm>

#include "change/gap.h"
#include "connectors/mysql/source/log/log_reader.h"
#include "connectors/mysql/source/schema/dump_reader.h"

namespace tailrace::mysql {
namespace {

bool has_same_columns(const DeclaredTable& a, const DeclaredTable& b) {
  const auto is_same = [](const DeclaredColumn& x, const DeclaredColumn& y) {
    return std::tie(x.name, x.type, x.length, x.scale, x.is_unsigned, x.charset, x.labels,
                    x.not_null) == std::tie(y.name, y.type, y.length, y.scale, y.is_unsigned,
                                            y.charset, y.labels, y.not_null);
  };
  return a.key() == b.key() && std::ranges::equal(a.columns, b.columns, is_same);
}

}  // namespace

void History::replay(Replay& so_far, const Coordinate* place,
                     const std::function<void(const Statement&)>& on_ddl) const {
  const auto follow = [&](const binlog::Query& query, const Statement& statement,
                          const FileCoordinate& end) {
    if (on_ddl) on_ddl(statement);
    TableChanges unused;
    so_far.known.apply(statement, follow_ddl(query.sql, query.context, statement, so_far.known),
                       end.text(), unused);
  };
  LogReader reader{
      log_,
      {.decoder = {{Coordinate{so_far.reached ? *so_far.reached : log_.files().front().begin()}}}},
      {.filter = filter_, .rows = false, .on_ddl = follow},
      stop_};
  while (place == nullptr || !reader.decoder().has_reached(*place)) {
    const Stream::Step step = reader.advance(Deadline::max());
    if (step.state == Stream::Step::State::ended) return;
    if (step.transaction == nullptr) continue;
    so_far.reached = reader.decoder().coordinate();
    while (step.transaction->next() != nullptr) {
    }
  }
}

PastTables History::contents(const KnownTables& known) {
  return {{known.tables_.begin(), known.tables_.end()},
          {known.charsets_.begin(), known.charsets_.end()}};
}

PastTables History::at(const Coordinate& place) {
  replay(past_, &place);
  return contents(past_.known);
}

// People dump the schema when they need it, which is after the files were written. Such a dump
// gives itself away: the files' DDL does not fit it, or leads back to it.
PastTables History::at(const Coordinate& place, const SchemaDump& dump) const {
  const LogReader head{log_, {.decoder = {{Coordinate{log_.files().front().begin()}}}}, {}, stop_};
  Replay from_dump{KnownTables{filter_}};
  KnownTables& first = from_dump.known;
  read_dump(dump, head.decoder().flavor(), filter_, first);
  first.whole_databases_.clear();  // It may be of some tables only.

  Replay last = from_dump;
  std::set<TableName> changed;
  const auto note = [&](const Statement& statement) {
    for (const TableEffect& effect : statement.effects) {
      if (effect.kind != Notice::Kind::columns_changed && !effect.moves()) continue;
      auto each = first.tables_.lower_bound(effect.table);
      for (; each != first.tables_.end() && each->first.is_within(effect.table); ++each)
        changed.insert(each->first);
    }
  };
  try {
    replay(last, nullptr, note);
  } catch (const GapError&) {  // NOLINT(bugprone-empty-catch): the stream reports the damage.
  }

  std::vector<TableDefinition> too_late;
  for (const TableName& name : changed) {
    const KnownTable& dumped = first.tables_.at(name);
    const KnownTable* final = last.known.find(name);
    if (!dumped.declared() || final == nullptr) continue;
    if (final->declared() ? !has_same_columns(*dumped.declared(), *final->declared())
                          : final->doubt.empty())
      continue;
    too_late.push_back(dumped.definition.value());
    first.erase(name);
  }
  replay(from_dump, &place);
  PastTables past = contents(first);
  past.too_late = std::move(too_late);
  return past;
}

}  // namespace tailrace::mysql
