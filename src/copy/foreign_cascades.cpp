#include "copy/foreign_cascades.h"

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/sink/literals.h"
#include "connectors/mysql/sink/row_key.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"

namespace tailrace::migrate {

void ForeignCascades::add(const TableName& table, const Notice& cascade) {
  Buffer condition;
  for (const auto& [column, value] : cascade.where) {
    condition.append((condition.size() == 0 ? "" : " AND ") + mysql::quote_name(column->name) +
                     "=");
    mysql::append_literal(condition, *column, value);
  }
  conditions_[table].emplace_back(condition.view());
  ++count_;
}

bool ForeignCascades::is_full() const { return count_ >= mysql::keys_per_statement; }

std::set<TableName> ForeignCascades::take_hits() {
  std::set<TableName> hits;
  for (const auto& [table, conditions] : conditions_) {
    const std::string own = mysql::within(sides_.tenant(table).sql(), join(conditions, " OR "));
    if (mysql::has_rows(sides_.source(), table, own)) hits.insert(table);
  }
  conditions_.clear();
  count_ = 0;
  return hits;
}

}  // namespace tailrace::migrate
