// InnoDB's rule: a key acts when a parent row is deleted, or when the bytes of its referenced
// columns change, unless one of their old values is NULL. The log has the parent's row, so the
// children of a key can be named by value. Those further down cannot.

#include "connectors/mysql/binlog/rows/cascade_finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include "connectors/mysql/binlog/rows/whole_images.h"

namespace tailrace::mysql::binlog {
namespace {

constexpr std::size_t max_cascade_plans = 2'000;

using Siblings = decltype(Notice::siblings);

Siblings siblings_of(const std::set<TableName>& tables) {
  return std::make_shared<const std::vector<TableName>>(tables.begin(), tables.end());
}

std::shared_ptr<CascadeNotice> cascade_notice(const TableName& table, std::string cause, Fix fix,
                                              const Siblings& siblings) {
  return std::make_shared<CascadeNotice>(CascadeNotice{Notice{.kind = Notice::Kind::cascade,
                                                              .table = table,
                                                              .cause = std::move(cause),
                                                              .fix = std::move(fix),
                                                              .siblings = siblings,
                                                              .is_inferred = true}});
}

void keep_watched(std::set<TableName>& tables, const TableFilter& filter) {
  std::erase_if(tables, [&](const TableName& table) { return !filter.watches(table); });
}

std::vector<std::size_t> slots_of(const ForeignKey& key, const TableSchema& parent) {
  if (key.parent_columns.empty()) return parent.key;
  std::vector<std::size_t> slots;
  for (const std::string& name : key.parent_columns) {
    const std::optional<std::size_t> slot = parent.find(name);
    if (!slot) return {};
    slots.push_back(*slot);
  }
  return slots;
}

// The child's columns, with the types of the parent's. None if their values must not be shown, or
// would mislead: ENUMs match by number, and their labels may differ.
std::vector<Column> shown_columns(const CascadeGraph::Link& link, const TableLayout& layout,
                                  const std::vector<std::size_t>& slots,
                                  const ReadOptions& options) {
  const TableSchema& parent = *layout.schema;
  const TableFilter& filter = options.filter;
  if (slots.size() != link.key.columns.size()) return {};
  bool is_hidden = !filter.is_in_bounds(parent.name) || filter.excludes(parent.name);
  std::vector<Column> columns;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    Column column = parent.columns[slots[i]];
    is_hidden |= (!column.labels.empty() && !options.repeats_changes) ||
                 filter.excludes(parent.name, column.name) ||
                 filter.excludes(link.child, link.key.columns[i]);
    column.name = link.key.columns[i];
    // InnoDB copies a CHAR with its padding.
    const auto logged = std::ranges::find(layout.columns, slots[i], &LoggedColumn::slot);
    if (column.declared.type == "char" && logged != layout.columns.end()) {
      column.declared.length =
          static_cast<int>(logged->mapped.width / column.charset.max_bytes_per_character());
    }
    columns.push_back(std::move(column));
  }
  return is_hidden && !options.derives_cascades ? std::vector<Column>{} : columns;
}

bool has_unique_key(const TableDefinition* table, const std::vector<std::string>& columns) {
  if (table == nullptr || !table->declared) return false;
  const auto is_among = [&](const DeclaredIndex::Part& part) {
    return std::ranges::count(columns, fold_case(part.column), fold_case) != 0;
  };
  return std::ranges::any_of(table->declared->indexes, [&](const DeclaredIndex& index) {
    return index.is_unique() && std::ranges::all_of(index.parts, is_among);
  });
}

}  // namespace

CascadeFinder::CascadeFinder(const ReadOptions& options)
    : options_{options}, parent_options_{.definitions = options.definitions} {}

bool CascadeFinder::read_rows(Bytes description, std::uint64_t table_id, const Event& event,
                              GroupRecords& records, const std::function<void()>& begin_rows) {
  if (!options_.foreign_keys->has_parents()) return false;
  const TableName parent = parse_table_name(description);
  if (!options_.foreign_keys->may_be_parent(parent)) return false;

  Plan& plan = plan_for(description, parent, records.format);
  const RowsKind kind = rows_kind(event.header.type).value();
  const bool is_update = kind.change == Change::Kind::update;
  if (plan.steps.empty() || (is_update && !plan.has_update_steps && !plan.may_be_versioned))
    return false;

  bool is_read = false;
  for (Step& step : plan.steps) step.has_fired = false;
  try {
    const LayoutCache::Entry& table = layouts_.find(description, table_id, records.format,
                                                    coordinate_->file, coordinate_->offset);
    if (table.decoder) {
      fit(plan, table.decoder->layout());
      if (plan.splits_rows) {
        // The event must be sound, or its own record would repeat the rows before the fault.
        read_images(plan, kind, event.body, [](Bytes) {});
        begin_rows();
      }
      read_images(plan, kind, event.body, [&](Bytes images) {
        if (plan.splits_rows) records.add_single_row(event.header.type, images);
        fire_steps(plan, is_update, records);
      });
      is_read = true;
    }
  } catch (const DecodeError&) {  // NOLINT(bugprone-empty-catch): every rule then counts as fired.
  }

  std::set<const CascadeNotice*> added;
  const auto add_once = [&](const std::shared_ptr<CascadeNotice>& notice) {
    if (notice && added.insert(notice.get()).second) records.add_cascade(notice);
  };
  for (const Step& step : plan.steps) {
    const bool may_apply = step.is_delete ? !is_update || plan.may_be_versioned : is_update;
    if (is_read ? !step.has_fired : !may_apply) continue;
    if (!is_read || (step.direct && step.direct->columns.empty())) add_once(step.direct);
    std::ranges::for_each(step.below, add_once);
  }
  return is_read && plan.splits_rows;
}

CascadeFinder::Plan& CascadeFinder::plan_for(Bytes description, const TableName& parent,
                                             const LogFormat& format) {
  std::shared_ptr<const CascadeGraph> graph = options_.foreign_keys->at(*coordinate_);
  if (graph != graph_ || plans_.size() > max_cascade_plans) plans_.clear();
  graph_ = std::move(graph);
  if (const auto found = plans_.find(description); found != plans_.end()) return found->second;

  Plan& plan = plans_[std::string{description}];
  add_steps(plan, parent, true);
  add_steps(plan, parent, false);
  try {
    plan.may_be_versioned = may_be_versioned(parse_table_map(description, format));
  } catch (const DecodeError&) {
    plan.may_be_versioned = format.flavor == Flavor::mariadb;
  }
  return plan;
}

void CascadeFinder::add_steps(Plan& plan, const TableName& parent, bool is_delete) const {
  std::set<TableName> reached = graph_->below(parent, is_delete, {});
  keep_watched(reached, options_.filter);
  plan.splits_rows |= options_.derives_cascades && reached.contains(parent);
  const std::string cause = fmt::format(
      "{} {} may have cascaded into it through a foreign key, and the binlog leaves out the rows "
      "that a cascade changes",
      is_delete ? "a delete from" : "an update of", parent.text());

  const Siblings siblings = siblings_of(reached);
  std::map<TableName, std::shared_ptr<CascadeNotice>> further;

  for (const CascadeGraph::Link& link : graph_->children_of(parent)) {
    const ForeignKey::Rule rule = is_delete ? link.key.on_delete : link.key.on_update;
    if (rule == ForeignKey::Rule::none) continue;
    Step step{&link, is_delete};
    if (reached.contains(link.child)) {
      step.direct = cascade_notice(link.child, cause, {}, siblings);
      step.direct->notice.path = {graph_, &link, is_delete};
    }
    const CascadeGraph::Step first = CascadeGraph::step_of(link, is_delete);
    for (const TableName& table : graph_->below(first)) {
      if (!reached.contains(table)) continue;
      std::shared_ptr<CascadeNotice>& notice = further[table];
      if (!notice) {
        notice = cascade_notice(table, cause, {}, siblings);
        notice->notice.path = {graph_, nullptr, is_delete};
      }
      step.below.push_back(notice);
    }
    for (const CascadeGraph::Step& middle : graph_->reach({first})) {
      if (!options_.repeats_changes && !options_.derives_cascades) break;
      if (options_.filter.watches(middle.link->child)) continue;
      for (const TableName& table : graph_->below(middle)) {
        if (reached.contains(table)) further.at(table)->notice.path.unwatched = middle.link->child;
      }
    }
    if (!step.direct && step.below.empty()) continue;
    plan.has_update_steps |= !is_delete;
    plan.steps.push_back(std::move(step));
  }
}

void CascadeFinder::fit(Plan& plan, const TableLayout& layout) const {
  if (plan.schema == layout.schema) return;
  plan.schema = layout.schema;
  // InnoDB goes through the parent's indexes, and its primary key comes first.
  std::ranges::stable_partition(plan.steps, [&](const Step& step) {
    return slots_of(step.link->key, *layout.schema) == layout.schema->key;
  });

  std::set<std::size_t> referenced;
  for (Step& step : plan.steps) {
    step.slots = slots_of(step.link->key, *layout.schema);
    referenced.insert(step.slots.begin(), step.slots.end());
    if (!step.direct) continue;
    // Records that are not yet read still point into the old notice.
    step.direct = std::make_shared<CascadeNotice>(CascadeNotice{
        step.direct->notice, shown_columns(*step.link, layout, step.slots, options_)});
    Notice& notice = step.direct->notice;
    notice.parent = layout.schema->name;
    notice.parent_columns.clear();
    for (const std::size_t slot : step.slots)
      notice.parent_columns.push_back(layout.schema->columns[slot].name);
    notice.path.may_have_twins =
        options_.derives_cascades && step.slots != layout.schema->key &&
        !has_unique_key(options_.definitions->latest(notice.parent), notice.parent_columns);
  }
  TableLayout narrow = layout;
  for (LoggedColumn& column : narrow.columns) {
    column.is_wanted = referenced.contains(column.slot);
    // Rows that are split go on to the feed with NULL for what is absent.
    column.may_be_absent =
        !column.is_wanted && (column.may_be_absent || (column.is_generated && !plan.splits_rows));
  }
  plan.decoder.emplace(std::move(narrow));
}

void CascadeFinder::read_images(Plan& plan, const RowsKind& kind, Bytes body,
                                const std::function<void(Bytes images)>& use) {
  RowDecoder& decoder = plan.decoder.value();
  before_.resize(decoder.slots());
  after_.resize(decoder.slots());
  Arena& event_arena = event_arena_ ? *event_arena_ : event_arena_.emplace();
  Arena& row_arena = row_arena_ ? *row_arena_ : row_arena_.emplace();
  event_arena.reset();

  ByteReader images{whole_images(kind, body, decoder, event_arena).images};
  while (!images.empty() && decoder.slots() != 0) {
    row_arena.reset();
    const ByteReader before_image = images;
    decoder.read(images, before_, row_arena);
    if (kind.partial_json) {
      decoder.read_partial(before_image, images, after_, row_arena);
    } else if (kind.change == Change::Kind::update) {
      decoder.read(images, after_, row_arena);
    }
    use(ByteReader{before_image}.bytes(before_image.remaining() - images.remaining()));
  }
}

// A versioned table's delete is logged as an update of the row's end.
void CascadeFinder::fire_steps(Plan& plan, bool is_update, GroupRecords& records) {
  const TableLayout& layout = plan.decoder.value().layout();
  if (!layout.is_current(before_)) return;
  const bool is_delete = !is_update || !layout.is_current(after_);
  for (Step& step : plan.steps) {
    if (step.is_delete == is_delete) fire(step, records);
  }
}

void CascadeFinder::fire(Step& step, GroupRecords& records) {
  const auto is_null = [&](std::size_t slot) { return before_[slot].is_null(); };
  const auto is_kept = [&](std::size_t slot) { return before_[slot] == after_[slot]; };
  if (std::ranges::any_of(step.slots, is_null)) return;
  if (!step.is_delete && !step.slots.empty() && std::ranges::all_of(step.slots, is_kept)) return;
  step.has_fired = true;
  if (!step.direct || step.direct->columns.empty()) return;

  const ForeignKey& key = step.link->key;
  const bool clears =
      (step.is_delete ? key.on_delete : key.on_update) == ForeignKey::Rule::set_null;
  where_.clear();
  set_.clear();
  for (std::size_t i = 0; i < step.slots.size(); ++i) {
    const Column* column = &step.direct->columns[i];
    const std::size_t slot = step.slots[i];
    where_.push_back({column, before_[slot]});
    if (clears) {
      set_.push_back({column, Value{}});
    } else if (!step.is_delete && !is_kept(slot)) {
      set_.push_back({column, after_[slot]});
    }
  }
  records.add_cascade(step.direct, where_, set_);
}

void CascadeFinder::read_idle_map(Bytes description, GroupRecords& records) {
  const TableName table = parse_table_name(description);
  if (options_.foreign_keys->is_doubtful(table, *coordinate_)) add_doubt(table, true, records);
}

void CascadeFinder::read_referenced(const std::vector<Bytes>& descriptions, bool has_deletes,
                                    GroupRecords& records) {
  const std::shared_ptr<const CascadeGraph> graph = options_.foreign_keys->at(*coordinate_);
  for (const TableName& table : graph->doubts()) {
    // A changed table's rows have been followed into its children already.
    const bool is_changed = std::ranges::count(descriptions, table, parse_table_name) != 0;
    if (!is_changed || options_.filter.watches(table)) add_doubt(table, has_deletes, records);
  }
}

void CascadeFinder::add_doubt(const TableName& table, bool is_delete, GroupRecords& records) {
  const std::shared_ptr<const CascadeGraph> graph = options_.foreign_keys->at(*coordinate_);
  std::set<TableName> reached = graph->below(table, false, {});
  if (is_delete) reached.merge(graph->below(table, true, {}));
  reached.insert(table);
  keep_watched(reached, options_.filter);
  const Siblings siblings = siblings_of(reached);
  for (const TableName& each : reached) {
    const std::shared_ptr<CascadeNotice> doubt = cascade_notice(
        each,
        fmt::format("a change may have cascaded into it, as the foreign keys that {} had then are "
                    "unknown, and the binlog leaves out the rows that a cascade changes",
                    table.text()),
        Fix{"if this user may not SELECT from " + table.text() + ", grant that"}, siblings);
    if (options_.foreign_keys->is_hidden(table)) doubt->notice.path.unwatched = table;
    records.add_cascade(doubt);
  }
}

}  // namespace tailrace::mysql::binlog
