// How a cascade is walked through the index, and becomes rows.
#include <algorithm>

#include "base/log.h"
#include "change/packed_row.h"
#include "feed/cascade/index/cascade_index.h"
#include "feed/cascade/index/stored_value.h"
#include "feed/cascade/walker.h"
#include "sql/expression/syntax.h"

namespace tailrace {
namespace {

bool have_any_in_common(const std::set<std::size_t>& a, const std::set<std::size_t>& b) {
  return std::ranges::any_of(a, [&](std::size_t each) { return b.contains(each); });
}

// A versioned table's period changes with any column.
std::multimap<std::size_t, std::size_t> dependents_of(const TableSchema& schema, Source& source) {
  std::multimap<std::size_t, std::size_t> dependents;
  const std::optional<TableDescription> today =
      source.now() ? source.describe_table(schema.name) : std::nullopt;
  for (std::size_t i = 0; today && i < today->facts.size(); ++i) {
    const std::string expression = fold_case(today->facts[i].generated_as);
    const std::optional<std::size_t> generated = schema.find(today->schema.columns[i].name);
    if (expression.empty() || !generated) continue;
    for (std::size_t input = 0; input < schema.columns.size(); ++input) {
      if (expression == "row start" ||
          expression.find(fold_case(sql::name_sql(schema.columns[input].name))) != Bytes::npos)
        dependents.emplace(input, *generated);
    }
  }
  return dependents;
}

}  // namespace

class CascadeIndex::Walk final : public CascadeStore {
 public:
  Walk(CascadeIndex& index, const Change& cascade, const Send& send, const Refuse& refuse)
      : index_{index},
        path_{cascade.notice->path},
        started_{cascade.origin != nullptr ? cascade.origin->event.unix_seconds : INT64_MAX},
        origin_{index.setup_.options.sink.needs_origins ? cascade.origin : nullptr},
        send_{send},
        refuse_{refuse} {}

  const TableSchema* schema(const TableName& table) override {
    const Plan* const plan = index_.plan_of(table);
    return plan == nullptr ? nullptr : schemas_.emplace_back(plan->rows.value().schema()).get();
  }

  void apply(const Cascade& cascade, std::span<const std::size_t> columns,
             const UseRow& use) override {
    const IndexedTable::Link* const link = index_.link_of(cascade.step);
    if (link == nullptr) return;  // It leads to no watched table.
    plan_ = index_.plan_of(cascade.table());
    TableRows& rows = plan_->rows.value();
    is_sent_ = index_.is_watched(cascade.table());
    if (!cascade.step.deletes) plan_update(cascade);
    // The DDL that hid its collations may have passed without a notice.
    if (link->is_guessed && !index_.stream_.has_later_ddl(cascade.table()))
      index_.review_guesses(cascade.table());
    if (link->is_guessed || has_rival(*cascade.step.link)) {
      doubted_.insert(cascade.table());
      lost_below_.insert(cascade.table());
    }
    const bool may_have_twins = cascade.step.link == path_.link && path_.may_have_twins;

    bool has_found = false;
    std::vector<Value> where(cascade.columns.size());
    std::vector<Value> referenced(columns.size());
    for (const std::string& packed : cascade.where) {
      unpack(packed, where);
      rows.for_each_match(*link, cascade.columns, where, [&](IndexedRow& row) {
        if (row.mark.generation != rows.table().generation) return;
        // Under READ COMMITTED, such a row may have been written behind the cascade.
        if ((row.mark.is_unchecked || may_have_twins) &&
            static_cast<std::int64_t>(row.mark.committed) >= started_)
          rechecked_.insert(cascade.table());
        for (std::size_t i = 0; i < columns.size(); ++i) {
          referenced[i] = row.values[columns[i]];
          if (row.unknown.contains(columns[i])) lost_below_.insert(cascade.table());
        }
        use(referenced);
        if (!std::exchange(has_found, true)) index_.cascaded_.insert(cascade.table());
        cascade.step.deletes ? remove(row) : update(row);
      });
    }
    if (!rows.table().needs_scan() && !unsent_.contains(cascade.table())) return;
    index_.scans_.note_cascade(cascade);
    // A row that the scan has yet to bring may now be behind it.
    if (!cascade.step.deletes && moves_ && !rows.table().is_whole) reread_.insert(cascade.table());
  }

  void finish() {
    for (const TableName& table : lost_below_)
      std::ranges::for_each(path_.graph->below(table), [&](auto& each) { index_.doubt(each); });
    for (const TableName& table : doubted_) index_.doubt(table);
    for (const TableName& table : std::set{rechecked_}) rechecked_.merge(path_.graph->below(table));
    for (const std::set<TableName>* tables : {&unsent_, &reread_, &rechecked_}) {
      for (const TableName& table : *tables) {
        index_.edit(table, [&](IndexedTable& changed) {
          changed.must_compare = true;
          changed.scan_is_clean &= tables == &unsent_;
          changed.is_whole &= tables != &rechecked_;
        });
        index_.require_scan(table);
      }
    }
  }

 private:
  struct Assignment {
    std::size_t column = 0;
    Value value;
    std::string bytes;  // Of a value that has any.
  };

  // InnoDB takes the parent's primary key first, but no catalog shows the order of its other
  // indexes. That matters if two of them have different rules for one column.
  bool has_rival(const CascadeLink& own) {
    const ForeignKey& key = own.key;
    return std::ranges::any_of(path_.graph->children_of(key.parent), [&](const CascadeLink& other) {
      return other.child == own.child && other.key.parent_columns != key.parent_columns &&
             (other.key.on_delete != key.on_delete || other.key.on_update != key.on_update) &&
             std::ranges::find_first_of(other.key.columns, key.columns) !=
                 other.key.columns.end() &&
             !is_on_primary_key(key) && !is_on_primary_key(other.key);
    });
  }

  bool is_on_primary_key(const ForeignKey& key) {
    const SchemaPtr parent = index_.schema_of(key.parent);
    const auto place_of = [&](const std::string& column) { return parent->find(column); };
    return parent && std::ranges::equal(key.parent_columns, parent->key, std::equal_to{}, place_of);
  }

  void plan_update(const Cascade& cascade) {
    const TableRows& rows = plan_->rows.value();
    const TableSchema& schema = *rows.schema();
    std::vector<Value> values(cascade.set_columns.size());
    unpack(cascade.set, values);
    if (!plan_->dependents) plan_->dependents = dependents_of(schema, *index_.setup_.source);
    set_.clear();
    changed_.clear();
    outdated_.clear();
    is_unreadable_ = false;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t column = schema.find(cascade.set_columns[i].name).value();
      set_.push_back({column, values[i],
                      copied_bytes(cascade.set_columns[i], schema.columns[column], values[i])});
      note_change(column);
      is_unreadable_ |= !has_label(schema.columns[column], values[i]);
      if (values[i].has_bytes() && pads_in_full(cascade, i, schema.columns[column])) {
        is_unreadable_ = true;
        lost_below_.insert(schema.name);
      }
    }
    std::erase_if(outdated_, [&](std::size_t column) { return !rows.keeps(column); });
    moves_ = std::ranges::any_of(schema.key, [&](std::size_t i) { return changed_.contains(i); });
  }

  // The oldest row format pads a CHAR to its most bytes, and servers differ in what they copy.
  bool pads_in_full(const Cascade& cascade, std::size_t part, const Column& to) {
    const Column& from = cascade.set_columns[part];
    if (from.declared.type != "char" || to.declared.type == "char" ||
        from.charset.max_bytes_per_character() == 1)
      return false;
    const TableName& parent = cascade.step.link->key.parent;
    const auto [known, is_new] = plan_->has_redundant_rows.try_emplace(parent);
    if (is_new && index_.is_live()) {
      const std::optional<TableDescription> today = index_.setup_.source->describe_table(parent);
      known->second = today && today->create_table.find("ROW_FORMAT=REDUNDANT") != Bytes::npos;
    }
    return known->second;
  }

  void note_change(std::size_t column) {
    if (!changed_.insert(column).second) return;
    const auto [first, last] = plan_->dependents.value().equal_range(column);
    for (auto each = first; each != last; ++each) {
      outdated_.insert(each->second);
      note_change(each->second);
    }
  }

  void send_removal(const IndexedRow& row) {
    if (!is_sent_) return;
    const SchemaPtr schema = index_.schema_for_delete(*plan_, row);
    if (!schema) {
      return refuse_(plan_->rows.value().schema(),
                     Error{"a cascade has deleted a row whose old values are unknown, as DDL has "
                           "changed them and no scan has read them since"});
    }
    for (std::uint64_t left = row.mark.count; left != 0; --left)
      send_({.kind = Change::Kind::remove,
             .schema = schema,
             .before = row.values,
             .origin = origin_});
  }

  void remove(const IndexedRow& row) {
    TableRows& rows = plan_->rows.value();
    send_removal(row);
    rows.erase(row.values);
  }

  void update(IndexedRow& row) {
    TableRows& rows = plan_->rows.value();
    after_ = row.values;
    for (const auto& [column, value, bytes] : set_)
      after_[column] = value.has_bytes() ? Value::of_bytes(bytes) : value;
    if (rows.are_equal(row.values, after_)) return;
    const TableName& name = rows.schema()->name;
    if (is_unreadable_ || (rows.schema()->key.empty() && !outdated_.empty())) {
      doubted_.insert(name);
      return;
    }
    const bool moves = !rows.have_same_key(row.values, after_);
    if (is_sent_ && (!row.unknown.empty() || !outdated_.empty() || row.mark.is_unsent)) {
      if (index_.setup_.options.transform.asks_for_events() &&
          (!row.unknown.empty() || !outdated_.empty())) {
        refuse_(rows.schema(),
                Error{"a cascade has updated a row that is not fully known, as it has a "
                      "virtual column over that key or DDL has changed its values. "
                      "A scan could bring the row, but not its event"});
      }
      // The scan that brings the row cannot take back its old key, or say that it is left out now.
      if (moves || have_any_in_common(changed_, plan_->judged)) send_removal(row);
      // A row with unknown values is ahead of the scan, unless it is this cascade that makes it so.
      (moves || row.unknown.empty() || !outdated_.empty() ? reread_ : unsent_).insert(name);
      unsent_.insert(name);
      row.mark.is_unsent = true;
    } else if (is_sent_) {
      send_update(row, moves);
    }
    row.unknown.insert(outdated_.begin(), outdated_.end());
    if (!moves) return rows.update(row.values, after_, row.mark, row.unknown);
    rows.erase(row.values);
    rows.put(after_, row.mark, row.unknown);
  }

  void send_update(const IndexedRow& row, bool moves) {
    Change change{moves ? Change::Kind::remove : Change::Kind::update, plan_->rows.value().schema(),
                  row.values, after_};
    change.is_half_of_update = moves;
    change.origin = origin_;
    for (std::uint64_t left = row.mark.count; left != 0; --left) send_(change);
    change.kind = Change::Kind::insert;
    if (moves) send_(change);
  }

  CascadeIndex& index_;
  const CascadePath& path_;
  std::int64_t started_;  // When the parent's statement began.
  const RowOrigin* origin_;
  const Send& send_;
  const Refuse& refuse_;
  std::vector<SchemaPtr> schemas_;

  // Of the cascade at hand.
  Plan* plan_ = nullptr;
  bool is_sent_ = false;
  std::vector<Assignment> set_;
  std::set<std::size_t> changed_;
  std::set<std::size_t> outdated_;  // Generated columns, which only the source can compute.
  bool moves_ = false;
  bool is_unreadable_ = false;
  std::vector<Value> after_;

  // Tables that need a scan after this walk:
  std::set<TableName> unsent_;      // It has rows to send.
  std::set<TableName> reread_;      // One that has begun will not do.
  std::set<TableName> rechecked_;   // Rows may have been taken that are still there.
  std::set<TableName> doubted_;     // Rows were left as they were.
  std::set<TableName> lost_below_;  // The tables below these.
};

// The row has gone before a scan could read what DDL made of it, so consumers never had those
// values either. Its message leaves them out, unless they decide anything else.
SchemaPtr CascadeIndex::schema_for_delete(Plan& plan, const IndexedRow& row) const {
  const SchemaPtr& whole = plan.rows.value().schema();
  if (!have_any_in_common(row.unknown, plan.in_delete)) return whole;
  const FeedOptions& options = setup_.options;
  const auto is_masked = [&](std::size_t column) {
    return setup_.filter.conceals(whole->name, whole->columns[column].name);
  };
  if (options.transform.query || options.routing.names_a_column() || options.sink.keeps_tables ||
      have_any_in_common(row.unknown, plan.judged) || std::ranges::any_of(row.unknown, is_masked))
    return nullptr;
  SchemaPtr& partial = plan.partial_schemas[row.unknown];
  if (partial) return partial;
  TableSchema schema = *whole;
  for (const std::size_t column : row.unknown) schema.columns[column].is_hidden = true;
  return partial = std::make_shared<const TableSchema>(std::move(schema));
}

void CascadeIndex::derive(const Change& cascade, const Send& send, const Refuse& refuse) {
  const Notice& notice = *cascade.notice;
  if (!prepare_walk(notice)) return;
  const CascadeGraph::Step first = CascadeGraph::step_of(*notice.path.link, notice.path.is_delete);
  Walk walk{*this, cascade, send, refuse};
  walk_cascade(*notice.path.graph, Cascade::of(first, notice.where, notice.set), walk);
  walk.finish();
}

}  // namespace tailrace
