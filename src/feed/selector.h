#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "change/derivation.h"
#include "feed/checkpoint/checkpoint.h"
#include "feed/options.h"
#include "feed/source.h"
#include "sql/projection.h"

namespace tailrace {

// Applies a feed's Transform to its tables as they are at each point of the log. The checkpoint
// keeps what the log does not say: the names that renamed columns have now, and their collations.
class Selector {
 public:
  // The first four outlive it, and it outlives its Projections. `on_outage` is called before any
  // failure of the source is thrown on, as that is not about the row at hand.
  Selector(
      const FeedOptions& options, const TableFilter& filter, Checkpoint& state, Source& source,
      std::function<void()> on_outage = [] {});
  Selector(const Selector&) = delete;
  Selector& operator=(const Selector&) = delete;

  // For a new Transform: throws UsageError unless it fits the tables as they are today.
  void check_tables();
  // At the start of a run: the tables of which the Transform now chooses something else.
  [[nodiscard]] std::vector<TableName> take_changed_tables();

  // Throws Error if the Transform does not fit.
  [[nodiscard]] Projection projection_for(SchemaPtr schema);
  [[nodiscard]] std::vector<ScanCondition> scan_conditions(const TableName& table) const;
  // The columns that decide whether a row is sent; and all that its message is made of.
  [[nodiscard]] std::set<std::size_t> judged_columns(const TableSchema& schema) const;
  [[nodiscard]] std::set<std::size_t> read_columns(const TableSchema& schema) const;
  [[nodiscard]] sql::Dialect& dialect() { return dialect_; }
  // Whether today's `traits` can be those of the column.
  [[nodiscard]] static bool has_charset_of(const ColumnTraits& traits, const Column& column);
  // As SinkRun::derive.
  [[nodiscard]] std::optional<Derivation> derivation_of(const SchemaPtr& schema);
  // As FeedControl's.
  [[nodiscard]] std::string predicate_sql(const TableName& table) const;

  // Before DDL is delivered, as ExclusionGuard::admit.
  void admit(const Notice& ddl);
  // Then: why the Transform cannot go on past it.
  [[nodiscard]] std::optional<Error> objection_to(const Notice& ddl);
  // Whether the rows of the query stay as they were, although the table's do not.
  [[nodiscard]] bool is_unmoved_by(const Notice& ddl) const;
  // Once it has been delivered. True if other rows may be chosen from now on.
  [[nodiscard]] bool follow(const Notice& ddl);

 private:
  using Names = std::set<std::string>;

  [[nodiscard]] static bool is_retaken(const RenamedColumns& renamed, const TableSchema& schema,
                                       const std::string& given);
  [[nodiscard]] std::uint64_t digest_of(const TableName& table) const;
  [[nodiscard]] Names judged_names(const TableName& table) const;
  [[nodiscard]] Names used_names(const TableName& table) const;
  [[nodiscard]] std::set<std::size_t> columns_named(const Names& names,
                                                    const TableSchema& schema) const;
  [[nodiscard]] RenamedColumns renamed_after(const Notice& ddl) const;
  [[nodiscard]] BoundTransform bind(SchemaPtr schema, const RenamedColumns& renamed,
                                    TableTraits& traits);
  [[nodiscard]] std::optional<Error> misfit_of(const SchemaPtr& schema,
                                               const RenamedColumns& renamed);
  [[nodiscard]] bool refresh_traits(const Notice& ddl);
  [[nodiscard]] std::string present_name(const TableName& table, const std::string& given) const;
  [[nodiscard]] std::optional<Error> generated_copy_in(const TableName& table);
  [[nodiscard]] std::optional<Error> lost_predicate_at(const Notice& ddl) const;
  void require_named_tables(const std::vector<TableSummary>& tables) const;

  template <typename Call>
  auto ask_source(Call call) try {
    return call();
  } catch (const DecodeError&) {
    throw;
  } catch (...) {
    has_outage_ = true;
    on_outage_();
    throw;
  }

  const FeedOptions& options_;
  const Transform& transform_;
  const TableFilter& filter_;
  Checkpoint& state_;
  Source& source_;
  std::function<void()> on_outage_;
  bool has_outage_ = false;
  sql::Dialect dialect_;
};

// Throws UsageError if the feed has made its hashes with another key.
void require_same_hash_key(const Transform& transform, const Checkpoint& state);

}  // namespace tailrace
