#include "copy/known_definitions.h"

#include "connectors/mysql/client/sql_text.h"
#include "copy/table_state.h"

namespace tailrace::migrate {

CopyStore::Definitions& KnownDefinitions::stored() {
  if (!stored_) stored_ = store_.definitions();
  return *stored_;
}

std::vector<std::string> KnownDefinitions::digests(mysql::Connection& target,
                                                   const std::vector<TableName>& tables) const {
  std::vector<TableName> copies;
  for (const TableName& table : tables) copies.push_back(renames_.of(table));
  return tables.empty() ? std::vector<std::string>{} : definition_digests(target, copies);
}

void KnownDefinitions::save(mysql::Connection& target, const std::vector<TableName>& tables) {
  const std::vector<std::string> found = digests(target, tables);
  CopyStore::Definitions saved;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (!found[i].empty()) saved[mysql::quote_name(tables[i])] = found[i];
  }
  store_.save_definitions(saved);
  stored().merge(saved);
}

std::vector<TableName> KnownDefinitions::note(mysql::Connection& target,
                                              const std::vector<TableName>& tables, bool compares) {
  const std::lock_guard lock{mutex_};
  std::vector<TableName> known;
  std::vector<TableName> unknown;
  for (const TableName& table : tables)
    (stored().contains(mysql::quote_name(table)) ? known : unknown).push_back(table);
  save(target, unknown);
  if (!compares) return {};

  const std::vector<std::string> found = digests(target, known);
  std::vector<TableName> changed;
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (found[i] != stored().at(mysql::quote_name(known[i]))) changed.push_back(known[i]);
  }
  return changed;
}

// They are forgotten first, so that a crash in between raises no alarm.
void KnownDefinitions::change(mysql::Connection& target, const std::vector<TableName>& tables,
                              const std::function<void()>& run) {
  const std::lock_guard lock{mutex_};
  const std::vector<std::string> before = digests(target, tables);
  std::vector<TableName> unchanged;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const TableName& table = tables[i];
    const auto known = stored().find(mysql::quote_name(table));
    if (known != stored().end() && !before[i].empty() && known->second != before[i]) continue;
    unchanged.push_back(table);
    if (known == stored().end()) continue;
    store_.forget_definitions(table);
    stored().erase(known);
  }
  run();
  save(target, unchanged);
}

}  // namespace tailrace::migrate
