#pragma once

#include "change/ddl_statement.h"
#include "connectors/mysql/sink/ddl/ddl_intent.h"
#include "connectors/mysql/sink/ddl/table_keeper.h"

namespace tailrace::mysql {

// Does on the target what one statement of DDL did on the source, exactly once. Where that cannot
// be repeated, it has the table copied anew. Nothing may be uncommitted on the target.
class DdlApplier {
 public:
  struct Parts : TableKeeper::Parts {
    TableKeeper& keeper;
    Connection& session;  // A new one, for this statement alone.
    std::uint64_t epoch = 0;
    bool applies_drops = false;
  };

  // `ddl`, and what `parts` refers to, outlive this.
  DdlApplier(const DdlStatement& ddl, Parts parts);

  // For any but a TRUNCATE. Throws Refused if someone has to decide.
  void apply();

 private:
  void create(const Notice& notice);
  void drop();
  void change(bool only_renames);

  void require_may_drop(const Notice& notice);
  void drop_table(const TableName& table);
  void alter(DdlIntent& intent, bool is_own);
  void rename(DdlIntent& intent);
  [[nodiscard]] bool is_on_derived_table() const;
  [[nodiscard]] std::optional<std::string> translate();
  void require_nothing_lost(const Notice& notice);
  void check_result(const Notice& notice, bool is_own, std::string why);
  [[nodiscard]] TableName copy_of(const TableName& table) const {
    return parts_.target.renames.of(table);
  }
  [[nodiscard]] TableName spare_name(std::size_t index) const;

  const DdlStatement& ddl_;
  Parts parts_;
  TableKeeper& keeper_;
  std::vector<const Notice*> notices_;  // Those of tables that it may have changed.
  bool has_time_zone_ = true;
  std::string why_anew_;  // If set, the rows cannot be trusted afterwards.
};

}  // namespace tailrace::mysql
