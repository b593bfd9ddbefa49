#pragma once

#include <deque>

#include "feed/simulation/family.h"
#include "feed/simulation/scripted_source.h"

// A Family as a Source, whose log has notices in place of the rows that cascades change.
namespace tailrace::simulation {

inline SchemaPtr family_schema(std::size_t table) {
  static const auto schemas = [] {
    std::array<SchemaPtr, Family::tables> all;
    for (std::size_t i = 0; i < all.size(); ++i) {
      TableSchema schema{name_of(i), {}, {0}};
      for (const char* name : Family::column_names) schema.columns.push_back({name});
      all.at(i) = std::make_shared<const TableSchema>(std::move(schema));
    }
    return all;
  }();
  return schemas.at(table);
}

class FamilyStream final : public ScriptedLog {
 public:
  FamilyStream(World& world, const Family& family, const Position& from, TableFilter filter,
               std::function<void()> on_drained)
      : ScriptedLog{world, from, std::move(on_drained)},
        family_{family},
        filter_{std::move(filter)} {}

  SourceCheckpoint checkpoint() override { return {position()}; }
  std::shared_ptr<const CascadeGraph> cascade_graph() override { return family_.graph; }
  SchemaPtr schema_of(const TableName& table) override { return family_schema(number_of(table)); }

 private:
  std::size_t read(std::size_t transaction) override {
    rows_ = family_.log.at(transaction);
    changes_.clear();
    notices_.clear();
    for (const Family::LoggedRow& row : rows_) {
      const TableName table = name_of(row.table);
      const bool is_below_itself = family_.graph->below(table).contains(table);
      if (!is_below_itself) add_notices(row);
      if (filter_.watches(table)) add_row(row);
      if (is_below_itself) add_notices(row);
    }
    return changes_.size();
  }
  const Change* change_at(std::size_t index) override { return &changes_.at(index); }

  static bool keeps_id(const Family::LoggedRow& row) {
    return row.before && row.after && (*row.before)[0] == (*row.after)[0];
  }

  void add_row(const Family::LoggedRow& row) {
    Change change{.schema = family_schema(row.table),
                  .before = row.before ? Row{*row.before} : Row{},
                  .after = row.after ? Row{*row.after} : Row{},
                  .is_half_of_update = row.before && row.after && !keeps_id(row)};
    const auto add = [&](Change::Kind kind) { changes_.emplace_back(change).kind = kind; };
    if (keeps_id(row)) return add(Change::Kind::update);
    if (row.before) add(Change::Kind::remove);
    if (row.after) add(Change::Kind::insert);
  }

  Notice& add_notice(const TableName& table, const CascadeLink* link, bool is_delete) {
    Notice& notice = notices_.emplace_back(Notice{.kind = Notice::Kind::cascade,
                                                  .table = table,
                                                  .cause = "a cascade",
                                                  .path = {family_.graph, link, is_delete}});
    changes_.push_back({.kind = Change::Kind::notice, .notice = &notice});
    return notice;
  }

  void add_notices(const Family::LoggedRow& row) {
    if (!row.before || keeps_id(row)) return;
    for (const CascadeLink& link : family_.graph->children_of(name_of(row.table))) {
      const Family::Rule rule = row.after ? link.key.on_update : link.key.on_delete;
      if (rule == Family::Rule::none) continue;
      if (filter_.watches(link.child)) {
        const TableSchema& child = *family_schema(number_of(link.child));
        const Column* column = &child.columns[child.find(link.key.columns[0]).value()];
        Notice& notice = add_notice(link.child, &link, !row.after);
        notice.where = {{column, (*row.before)[0]}};
        if (rule == Family::Rule::set_null) notice.set = {{column, Value{}}};
        if (rule == Family::Rule::cascade && row.after) notice.set = {{column, (*row.after)[0]}};
      }
      for (const TableName& table : family_.graph->below(CascadeGraph::step_of(link, !row.after))) {
        if (filter_.watches(table)) add_notice(table, nullptr, !row.after);
      }
    }
  }

  const Family& family_;
  TableFilter filter_;
  std::vector<Family::LoggedRow> rows_;
  std::deque<Notice> notices_;
  std::vector<Change> changes_;
};

class FamilyScanner final : public Scanner {
 public:
  FamilyScanner(World& world, const Family& family) : world_{world}, family_{family} {}

  std::unique_ptr<Chunk> read(const ChunkRequest& request, const OnPlanned& on_planned) override {
    world_.step();
    const std::size_t oldest =
        world_.flaw == Flaw::stale_snapshot ? 0 : request.visible_to.value().file().offset;
    const std::size_t at = request.is_snapshot
                               ? world_.log.size()
                               : oldest + world_.below(world_.log.size() - oldest + 1);
    const std::int64_t first = request.cursor.empty() ? 0 : std::stoll(request.cursor);
    const std::int64_t end =
        request.is_snapshot ? Family::ids : first + static_cast<std::int64_t>(request.rows);
    on_planned(end < Family::ids ? std::optional{std::to_string(end)} : std::nullopt);

    const auto rows_of = [&](const TableName& name) {
      const std::size_t table = number_of(name);
      const Family::Tables& rows = family_.states.at(at);
      auto chunk = std::make_unique<ScriptedChunk>(family_schema(table));
      for (auto row = rows.lower_bound({table, first}); row != rows.lower_bound({table, end});
           ++row)
        chunk->add({row->second.begin(), row->second.end()});
      return chunk;
    };
    auto chunk = rows_of(request.table);
    for (const TableName& table : request.companions) chunk->companions.push_back(rows_of(table));
    world_.step();
    chunk->read_by = {world_.time(), after(request.is_snapshot ? at : world_.log.size())};
    return chunk;
  }

 private:
  World& world_;
  const Family& family_;
};

class FamilySource final : public ScriptedServer {
 public:
  FamilySource(World& world, const Family& family, std::function<void()> on_drained)
      : ScriptedServer{world, Family::tables, std::move(on_drained)}, family_{family} {}

  SchemaPtr schema(const TableName& table) override { return family_schema(number_of(table)); }
  std::optional<TableDescription> describe_table(const TableName& /*table*/) override {
    return std::nullopt;
  }

  std::unique_ptr<Stream> stream(const SourceCheckpoint& from,
                                 const StreamOptions& options) override {
    world_.step();
    return std::make_unique<FamilyStream>(world_, family_, from.position, options.filter,
                                          on_drained_);
  }
  std::unique_ptr<Scanner> scanner(const TableFilter& /*filter*/,
                                   std::stop_token /*stop*/) override {
    return std::make_unique<FamilyScanner>(world_, family_);
  }

 private:
  const Family& family_;
};

}  // namespace tailrace::simulation
