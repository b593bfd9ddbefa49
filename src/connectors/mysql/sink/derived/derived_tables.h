#pragma once

#include <map>
#include <set>

#include "change/cascade_graph.h"
#include "change/ddl_statement.h"
#include "change/derivation.h"
#include "feed/sink.h"
#include "feed/source.h"

namespace tailrace::mysql {

// The tables that a query or masks stand before. Why such a table stays equal to what they would
// make of the source's:
//
//   1. Its definition comes from the derived columns (derived_definition.h), and no text of the
//      source's DDL runs on it. DDL that may change those columns or their values has it made anew.
//   2. A cascade is repeated on it only where it has, unchanged, all that the cascade reads.
//      Any other pauses the feed.
//
// Names are the source's. Used from the feed's thread.
class DerivedTables {
 public:
  // `source` outlives it. Without `derive`, no table is derived.
  explicit DerivedTables(Source& source, Derive derive = {})
      : source_{source}, derive_{std::move(derive)} {}

  // As Source::describe_table, but of the table that the target is to have. Throws Refused if the
  // query or the masks do not fit today's table.
  [[nodiscard]] std::optional<TableDescription> describe(const TableName& table) const;

  // Throws Refused if they do not fit that schema.
  [[nodiscard]] std::optional<Derivation> derive(const SchemaPtr& schema) const;

  // Today.
  [[nodiscard]] bool has(const TableName& table);
  // Before that DDL or after it, and under an earlier name too.
  [[nodiscard]] bool has(const Notice& ddl);
  // For one of the notices of an ALTER or a RENAME. Empty if its table may stay as it is.
  [[nodiscard]] std::string why_anew(const DdlStatement& ddl, const Notice& notice);

  // Throws Refused unless rule 2 holds for all that follows from that cascade, in the tables that
  // `is_filled` holds for.
  void require_followable(const CascadePath& path,
                          const std::function<bool(const TableName&)>& is_filled);
  // The same for any cascade that may come, as a warning for each table.
  void warn_of_cascades(const CascadeGraph& graph, const std::vector<TableName>& tables);

  // DDL has come.
  void forget() { today_.clear(); }

 private:
  struct Today {
    SchemaPtr schema;
    std::optional<Derivation> derivation;
    bool has_generated_input = false;
  };

  [[nodiscard]] const Today& today(const TableName& table);
  [[nodiscard]] std::optional<Refused> obstacle_to(
      const CascadeGraph& graph, CascadeGraph::Step step,
      const std::function<bool(const TableName&)>& is_filled);

  Source& source_;
  Derive derive_;
  std::map<TableName, Today> today_;
};

}  // namespace tailrace::mysql
