#include "connectors/mysql/sink/ddl/ddl_applier.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/sink/ddl/ddl_session.h"
#include "connectors/mysql/sink/ddl/repeatable.h"
#include "connectors/mysql/sink/row_plan.h"

namespace tailrace::mysql {
namespace {

using Effect = SchemaChange::Effect;

// The server's words for a value that it refuses quote the value.
std::string refusal_text(const SqlError& error) {
  return fmt::format("the target refuses the source's DDL with error {}", error.code());
}

void throw_if_denied(const SqlError& error) {
  if (!error.is({Refusal::table_denied, Refusal::database_denied, Refusal::privilege_needed}))
    return;
  throw Refused{std::string{"its DDL cannot be repeated: "} + error.what(),
                Fix{"GRANT CREATE, ALTER, INDEX, DROP, REFERENCES on the copies to this user"}};
}

Refused left_to_owner(const TableName& copy, std::string_view cause) {
  return Refused{
      fmt::format("{}, and someone else has made or altered {} there", cause, copy.text()),
      Fix{"on the target, either drop that table for a rescan, or make the same change "
          "to it for a skip"}};
}

bool leaves_no_table(const Notice& notice) { return notice.kind == Notice::Kind::dropped; }

}  // namespace

DdlApplier::DdlApplier(const DdlStatement& ddl, Parts parts)
    : ddl_{ddl}, parts_{parts}, keeper_{parts.keeper} {
  const DdlVerb verb = verb_of(ddl);
  for (const Notice& notice : ddl.notices) {
    if (may_change_table(verb, notice)) notices_.push_back(&notice);
  }
}

void DdlApplier::apply() try {
  if (notices_.empty()) return;
  const DdlLock lock{parts_.session, parts_.job_id, parts_.epoch};
  has_time_zone_ = enter_session_of(ddl_, parts_.session, parts_.catalog.dialect(), parts_.source);
  switch (const DdlVerb verb = verb_of(ddl_)) {
    case DdlVerb::create: create(*notices_.front()); break;
    case DdlVerb::drop: drop(); break;
    default: change(verb == DdlVerb::rename);
  }

} catch (const SqlError& error) {
  throw_if_denied(error);
  throw Refused{std::string{"its DDL cannot be repeated: "} + error.what(),
                Fix{"mend that on the target, or make the same change there for a skip"}};
}

bool DdlApplier::is_on_derived_table() const {
  return std::ranges::any_of(
      notices_, [&](const Notice* notice) { return parts_.catalog.derived().has(*notice); });
}

std::optional<std::string> DdlApplier::translate() try {
  if (is_on_derived_table()) throw Error{"the table has a query or masks"};
  return parts_.catalog.dialect().statement(
      ddl_.text, context_of(ddl_), ddl_.utf8mb4_collation, parts_.target.renames,
      [this](const TableName& copy) { return describe_table(parts_.control, copy); });
} catch (const Error& error) {
  why_anew_ = std::string{"its DDL cannot be repeated on the target: "} + error.what();
  return std::nullopt;
}

// It needs no intent: a table that is there already is taken as it is, if it is empty.
void DdlApplier::create(const Notice& notice) {
  const TableName& table = notice.table.value();
  const SchemaChange& change = notice.schema_change;
  if (notice.kind == Notice::Kind::dropped && change.effect == Effect::rows_gone) {
    require_may_drop(notice);
    drop_table(table);
  }
  const bool is_known_empty = change.after && notice.kind != Notice::Kind::rewritten;
  if (keeper_.is_there(table)) {
    if (!is_known_empty && notice.kind == Notice::Kind::created) return;  // IF NOT EXISTS
    if (keeper_.has_any_row(table)) {
      if (!is_shadow(table.table) || !keeper_.own().has(table)) {
        throw Refused{copy_of(table).text() + " on the target is not empty",
                      Fix{parts_.target.is_shared() ? "see that it has the new definition there"
                                                    : "empty or drop it there"}};
      }
      drop_table(table);
    }
  }
  parts_.feed.move_scans({{table, std::nullopt}});
  const bool is_made = keeper_.is_there(table) || keeper_.make(table);
  if (const auto sql = is_made || !is_known_empty ? std::nullopt : translate()) {
    keeper_.own().expect_ddl(table);
    try {
      keeper_.make_database(table, ddl_.utf8mb4_collation);
      keeper_.run_ddl({table}, [&] { parts_.session.execute(*sql); });
    } catch (const SqlError& error) {
      keeper_.own().forget(table);
      throw_if_denied(error);
      why_anew_ = refusal_text(error);
    }
  }
  const bool is_own = keeper_.own().has(table);
  if (is_own && keeper_.own().unchecked().contains(table)) keeper_.own().record(table, false);
  check_result(notice, is_own, is_known_empty ? why_anew_ : "it may not have begun empty");
  if (table.table != django_table || ddl_.flavor == parts_.control.flavor()) return;
  // The UUIDs in the database's other tables now have another form.
  for (const TableName& other : parts_.feed.tables()) {
    if (other.database == table.database && keeper_.own().has(other))
      keeper_.own().record(other, false);
  }
}

void DdlApplier::drop() {
  std::vector<Notice> tables;
  for (const Notice* notice : notices_) {
    if (!notice->table.value().table.empty()) {
      tables.push_back(*notice);
      continue;
    }
    for (const TableName& table : parts_.feed.tables()) {
      if (table.is_within(notice->table.value())) tables.push_back({.table = table});
    }
  }
  for (const Notice& each : tables) require_may_drop(each);
  for (const Notice& each : tables) drop_table(each.table.value());
}

void DdlApplier::require_may_drop(const Notice& notice) {
  const TableName& table = notice.table.value();
  if (parts_.applies_drops || is_shadow(table.table) || notice.schema_change.is_half_of_swap ||
      !keeper_.is_there(table)) {
    return;
  }
  throw Refused{
      fmt::format("a DROP or a RENAME took the table away, and {} on the target still has its rows",
                  copy_of(table).text()),
      Fix{"add on_drop = 'apply' to drop such tables there too; a skip keeps this one"}};
}

// The table that takes its place will have just the source's columns.
void DdlApplier::require_nothing_lost(const Notice& notice) {
  const SchemaPtr& before = notice.schema_change.before;
  const TableName copy = copy_of(notice.table.value());
  if (!before || keeper_.own().has(notice.table.value())) return;
  const std::optional<TableDescription> there = describe_table(parts_.control, copy);
  const std::optional<Derivation> derived = parts_.catalog.derived().derive(before);
  for (const Column& column : there ? there->schema.columns : std::vector<Column>{}) {
    const SchemaPtr& after = notice.schema_change.after;
    if (before->find(column.name) || (after && after->find(column.name))) continue;
    if (derived && derived->schema->find(column.name)) continue;
    throw left_to_owner(
        copy, "a RENAME has replaced it, which would lose the target's column " + column.name);
  }
}

void DdlApplier::drop_table(const TableName& table) {
  parts_.feed.move_scans({{table, std::nullopt}});
  if (!keeper_.is_there(table)) return keeper_.own().forget(table);
  keeper_.drop(table);
  log::info("dropped {} on {}", copy_of(table).text(), parts_.control.name());
}

TableName DdlApplier::spare_name(std::size_t index) const {
  return {copy_of(notices_[index]->table.value()).database,
          fmt::format("_tailrace_{}_{}", parts_.job_id, index)};
}

// An ALTER or a RENAME.
void DdlApplier::change(bool only_renames) {
  std::map<TableName, std::optional<TableName>> new_names;
  std::vector<TableName> tables;
  std::vector<TableName> copies;
  for (const Notice* notice : notices_) {
    const TableName& table = tables.emplace_back(notice->table.value());
    copies.push_back(copy_of(table));
    if (notice->renaming.is_renamed_away) new_names.try_emplace(table);
    if (notice->renaming.old_name) new_names[*notice->renaming.old_name] = table;
  }
  for (const Notice* notice : notices_) {
    if (!notice->renaming.is_renamed_away) continue;
    const std::optional<TableName>& new_name = new_names.at(notice->table.value());
    if (!new_name && leaves_no_table(*notice)) require_may_drop(*notice);
    if (!parts_.applies_drops && (!new_name || is_shadow(new_name->table)))
      require_nothing_lost(*notice);
  }

  OwnTables& own = keeper_.own();
  const bool is_own = std::ranges::all_of(
      tables, [&](const TableName& table) { return !keeper_.is_there(table) || own.has(table); });
  for (const Notice* notice : notices_) {
    const TableName& table = notice->table.value();
    is_own ? own.expect_ddl(table) : own.forget(table);
    if (notice->renaming.is_renamed_away || !notice->renaming.columns.empty())
      std::ranges::move(keeper_.doubt_children_of(table), std::back_inserter(tables));
  }

  DdlIntent intent{parts_.control, parts_.job_id, ddl_.place + ddl_.text, copies};
  keeper_.run_ddl(tables, [&] {
    if (!only_renames) alter(intent, is_own);
    if (!new_names.empty()) rename(intent);
  });
  if (intent.has_given_up_rows() && why_anew_.empty())
    why_anew_ = "its DDL was interrupted, and what became of its rows is unknown";

  parts_.feed.move_scans(new_names);
  for (const auto& [old_name, new_name] : new_names) parts_.catalog.release(old_name);
  for (const Notice* notice : notices_) {
    if (is_own) own.record(notice->table.value(), false);
    if (leaves_no_table(*notice)) continue;
    check_result(*notice, is_own,
                 why_anew_.empty() ? parts_.catalog.derived().why_anew(ddl_, *notice) : why_anew_);
  }
}

void DdlApplier::alter(DdlIntent& intent, bool is_own) {
  if (is_on_derived_table()) {
    if (notices_.size() > 1) why_anew_ = "its DDL names a table with a query or masks";
    return;
  }
  const TableName& table = notices_.front()->table.value();
  Repeat repeat = judge_repeat(ddl_, {parts_.control.flavor(), has_time_zone_, is_own});
  const bool moves_rows = notices_.front()->kind == Notice::Kind::truncated ||
                          notices_.front()->kind == Notice::Kind::rewritten;
  // It must not reach a table of the target that is no copy, nor move rows that are not all there.
  const std::size_t named = classify(ddl_.text, context_of(ddl_)).effects.size();
  const bool is_exchange = moves_rows && named > 1;
  if (named != notices_.size() ||
      (is_exchange && std::ranges::any_of(notices_, [&](const Notice* notice) {
         return parts_.feed.scan_of(notice->table.value()) != FeedControl::Scan::none;
       }))) {
    repeat = Repeat::never;
  }
  if (repeat != Repeat::exact) why_anew_ = "the target cannot make the same rows with its DDL";
  const std::optional<std::string> sql = repeat == Repeat::never ? std::nullopt : translate();
  if (!sql) {
    if (is_own || moves_rows) return;
    throw left_to_owner(copy_of(table), "its DDL cannot be repeated on the target");
  }

  const bool is_harmless_twice = notices_.front()->schema_change.effect == Effect::rows_kept ||
                                 notices_.front()->schema_change.effect == Effect::nothing;
  for (bool is_emptied = false;; is_emptied = true) {
    try {
      return intent.run_once([&] { parts_.session.execute(*sql); }, is_harmless_twice);
    } catch (const SqlError& error) {
      throw_if_denied(error);
      why_anew_ = refusal_text(error);
      if (is_own) return;
      // Rows that are about to be replaced must not stand in the way.
      const bool is_stale = parts_.feed.scan_of(table) == FeedControl::Scan::rescan_queued;
      if (is_emptied || !is_stale || parts_.target.is_shared())
        throw left_to_owner(copy_of(table), why_anew_);
      parts_.control.execute("DELETE FROM " + quote_name(copy_of(table)));
    }
  }
}

// One statement, by way of spare names, gives each table its last name. A table that leaves the
// watched names stays under its spare one, and is dropped there.
void DdlApplier::rename(DdlIntent& intent) {
  std::vector<std::string> pairs;
  std::vector<std::string> arrivals;
  std::vector<std::string> left;
  for (std::size_t i = 0; i < notices_.size(); ++i) {
    const TableName& table = notices_[i]->table.value();
    if (!notices_[i]->renaming.is_renamed_away) continue;
    const std::string spare = quote_name(spare_name(i));
    const auto heir = std::ranges::find(notices_, std::optional{table},
                                        [](const Notice* each) { return each->renaming.old_name; });
    if (heir == notices_.end()) left.push_back(spare);
    if (!keeper_.is_there(table)) continue;
    pairs.push_back(quote_name(copy_of(table)) + " TO " + spare);
    if (heir == notices_.end()) continue;
    const TableName copy = copy_of((*heir)->table.value());
    keeper_.make_database((*heir)->table.value(), ddl_.utf8mb4_collation);
    arrivals.push_back(spare + " TO " + quote_name(copy));
  }
  // A name that the source did not have must not pass for the copy of a table that has come to it.
  for (const Notice* notice : notices_) {
    const TableName& table = notice->table.value();
    if (!notice->renaming.old_name || notice->renaming.is_renamed_away || intent.has_run() ||
        !keeper_.is_there(table)) {
      continue;
    }
    throw Refused{fmt::format("a RENAME gave this name to a table, and the target has a {} already",
                              copy_of(table).text()),
                  Fix{"drop or rename that one there"}};
  }
  std::ranges::move(arrivals, std::back_inserter(pairs));
  intent.run_once(
      [&] {
        if (!pairs.empty()) parts_.session.execute("RENAME TABLE " + join(pairs, ", "));
      },
      false);
  if (!left.empty()) parts_.session.execute("DROP TABLE IF EXISTS " + join(left, ", "));
}

// With `why`, or if the copy does not fit the table's next rows, it is copied anew.
void DdlApplier::check_result(const Notice& notice, bool is_own, std::string why) {
  const TableName& table = notice.table.value();
  const SchemaChange& change = notice.schema_change;
  const FeedControl::Scan scan = parts_.feed.scan_of(table);
  if (!keeper_.is_there(table)) {
    if (scan == FeedControl::Scan::first_queued || scan == FeedControl::Scan::rescan_queued) return;
    // It is a view or a sequence, or has gone again. A row of it would still have it copied.
    if (notice.renaming.old_name && parts_.source.now() && !parts_.source.describe_table(table))
      return;
    if (why.empty()) why = "the target does not have it";
  }
  if (why.empty() && scan == FeedControl::Scan::in_chunks &&
      (notice.renaming.old_name ? verb_of(ddl_) == DdlVerb::alter : change.changes_keys)) {
    why = "its key may have changed during its scan";
  }
  if (why.empty() && is_own && change.after && !parts_.catalog.derived().has(notice)) {
    try {
      std::ignore = RowPlan{change.after, parts_.catalog.open(*change.after).value()};
    } catch (const Refused& refusal) {
      why = refusal.what();
    }
  }
  if (!why.empty()) keeper_.copy_anew(table, why);
}

}  // namespace tailrace::mysql
