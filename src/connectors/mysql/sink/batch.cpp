#include "connectors/mysql/sink/batch.h"

#include <fmt/core.h>

#include "connectors/mysql/sink/exact_write.h"
#include "connectors/mysql/sink/literals.h"
#include "connectors/mysql/sink/versioned_rows.h"
#include "feed/sink.h"

namespace tailrace::mysql {

Batch::Piece Batch::append_key_of(const RowPlan& plan, Row row) {
  const std::size_t start = text_.size();
  if (plan.is_keyless()) {
    plan.digester().append_digest(text_, row);
  } else {
    plan.append_exact_key(text_, row);
    if (text_.size() == start) append_key(text_, plan.schema(), row);
  }
  return since(start);
}

Batch::Entry Batch::make_entry(const RowPlan& plan, Row row, BatchRow::Kind kind, bool is_scanned) {
  const std::size_t start = text_.size();
  const std::size_t declared = declarations_.size();
  Entry entry{
      .kind = kind, .is_scanned = is_scanned, .was_absent = kind == BatchRow::Kind::inserted};
  ++entries_;
  if (!plan.is_keyless() || !is_scanned || !plan.computed(true).empty())
    entry.key = append_key_of(plan, row);
  if (kind == BatchRow::Kind::removed && !plan.is_keyless()) return entry;

  if (!is_scanned) plan.require_logged(row);
  entry.zero_enums = plan.append_values(text_, row, declarations_);
  entry.values = since(start + entry.key.size);
  entry.declarations = {declared, declarations_.size() - declared};
  const std::size_t row_bytes = text_.size() - start + entry.declarations.size;
  if (row_bytes > statement_bytes && row_bytes + plan.most_framing_bytes() > most_bytes_) {
    text_.truncate(start);
    declarations_.truncate(declared);
    throw Refused{fmt::format("a row takes {} bytes, and the target's max_allowed_packet is {}",
                              row_bytes, most_bytes_),
                  Fix{"raise that with SET GLOBAL"}};
  }
  for (const RowPlan::Computed& each : plan.computed(is_scanned)) {
    append_literal(text_, plan.schema().columns[each.index], row[each.index]);
    text_.append(',');
  }
  entry.computed = since(entry.values.offset + entry.values.size);
  return entry;
}

void Batch::add(const Plan& plan, const Change& change, bool is_scanned) {
  using enum BatchRow::Kind;
  if (plan->versioned() != nullptr) return add_version(plan, change, is_scanned);
  if (!plan->is_merged()) return add_in_order(plan, change, is_scanned);
  const BatchRow::Kind kind = change.kind == Change::Kind::insert   ? inserted
                              : change.kind == Change::Kind::update ? stored
                                                                    : removed;
  const Entry entry = make_entry(*plan, change.keyed_row(), kind, is_scanned);
  Table& table = table_for(plan);
  table.entries.push_back(entry);
  table.has_logged |= !is_scanned;
  if (table.has_logged) merge_last(table);
}

void Batch::add_in_order(const Plan& plan, const Change& change, bool is_scanned) {
  using enum BatchRow::Kind;
  std::optional<Entry> before;
  std::optional<Entry> after;
  if (change.kind != Change::Kind::insert)
    before = make_entry(*plan, change.before, removed, false);
  if (change.kind != Change::Kind::remove)
    after = make_entry(*plan, change.after, inserted, is_scanned);
  if (plan->is_keyless() && before && after && view(before->key) == view(after->key)) return;

  Table& table = table_for(plan);
  const bool is_second_half = table.ends_with_half && change.is_half_of_update;
  table.ends_with_half = change.is_half_of_update && !after;
  if (before && plan->is_keyless()) {
    searches_ = true;
    table.sought.add(plan->digester(), change.before);
    if (!plan->own_columns().empty()) {
      RowFilter alone;
      alone.add(plan->digester(), change.before);
      const std::size_t start = text_.size();
      text_.append(alone.sql(plan->digester()));
      before->filter = since(start);
    }
  }
  if (before) table.entries.push_back(*before);
  if (!after) return;
  if (plan->is_keyless() && !plan->computed(is_scanned).empty())
    table.sought.add(plan->digester(), change.after);
  if (before || is_second_half) after->kind = updated;
  table.entries.push_back(*after);
}

Batch::Entry* Batch::find_entry(const RowPlan& plan, Row row) {
  const auto at = index_by_plan_.find(&plan);
  if (at == index_by_plan_.end()) return nullptr;
  Table& table = tables_[at->second];
  const Piece key = append_key_of(plan, row);
  const auto found = table.index_by_key.find(std::string{view(key)});
  text_.truncate(key.offset);
  return found == table.index_by_key.end() ? nullptr : &table.entries[found->second];
}

bool Batch::has_row(const RowPlan& plan, Row row) {
  const Entry* entry = find_entry(plan, row);
  return entry != nullptr && !entry->is_dropped;
}

void Batch::drop_row(const RowPlan& plan, Row row) {
  if (Entry* entry = find_entry(plan, row)) entry->is_dropped = true;
}

Batch::Table& Batch::table_for(const Plan& plan) {
  if (!tables_.empty() && tables_.back().plan == plan) return tables_.back();
  const auto [slot, is_new] = index_by_plan_.try_emplace(plan.get(), tables_.size());
  if (is_new) tables_.push_back({plan});
  return tables_[slot->second];
}

// Scanned rows differ from each other, so they are indexed only once a logged one joins them.
void Batch::merge_last(Table& table) const {
  for (; table.indexed + 1 < table.entries.size(); ++table.indexed) {
    table.index_by_key.emplace(view(table.entries[table.indexed].key), table.indexed);
  }
  const Entry& last = table.entries.back();
  const auto [slot, is_new] = table.index_by_key.emplace(view(last.key), table.indexed);
  if (is_new) {
    ++table.indexed;
    return;
  }
  Entry& earlier = table.entries[slot->second];
  const bool was_absent = earlier.was_absent;
  earlier = last;
  earlier.was_absent = was_absent;
  earlier.replaces = !was_absent && table.plan->has_documents();
  if (earlier.kind == BatchRow::Kind::inserted) earlier.kind = BatchRow::Kind::stored;
  table.entries.pop_back();
}

TableWriter Batch::writer_for(Connection& connection, const Table& table) const {
  std::vector<BatchRow> rows;
  rows.reserve(table.entries.size());
  for (const Entry& entry : table.entries) {
    if (entry.is_dropped) continue;
    rows.push_back({.kind = entry.kind,
                    .is_scanned = entry.is_scanned,
                    .replaces = entry.replaces,
                    .zero_enums = entry.zero_enums,
                    .key = view(entry.key),
                    .values = view(entry.values),
                    .declarations = declarations_.view().substr(entry.declarations.offset,
                                                                entry.declarations.size),
                    .computed = view(entry.computed),
                    .filter = view(entry.filter)});
  }
  return {connection, *table.plan, std::move(rows), most_bytes_};
}

// Tables do not depend on each other, as foreign keys are off.
void Batch::apply(Connection& connection) const {
  std::vector<std::string> statements;
  std::vector<BoundRows> bound;
  std::vector<const Table*> together;
  for (const Table& table : tables_) {
    if (!table.purged_to.is_null())
      delete_history(connection, table.plan->table_sql(), table.purged_to.as_civil());
    if (table.entries.empty()) continue;
    const bool is_versioned = table.plan->versions() != RowPlan::Versions::none;
    const HistorySession history{connection, is_versioned};
    const TableWriter writer = writer_for(connection, table);
    if (!is_versioned && writer.append_statements(statements, bound)) {
      together.push_back(&table);
    } else {
      writer.write(table.sought);
    }
  }
  if ((statements.empty() && bound.empty()) ||
      try_together(connection, statements, most_bytes_, bound))
    return;
  for (const Table* table : together) writer_for(connection, *table).write(table->sought);
}

}  // namespace tailrace::mysql
