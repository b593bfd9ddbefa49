#include "copy/known_definitions.h"

#include "connectors/mysql/client/sql_text.h"
#include "copy/table_state.h"

namespace tailrace::migrate {

namespace {

// Stands for a digest while our own DDL runs, which may outlive its process.
constexpr std::string_view being_changed = "being changed";

}  // namespace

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
    const std::string name = mysql::quote_name(tables[i]);
    if (!found[i].empty()) {
      saved[name] = found[i];
    } else if (stored().erase(name) != 0) {
      store_.forget_definitions(tables[i]);
    }
  }
  store(saved);
}

void KnownDefinitions::store(const CopyStore::Definitions& definitions) {
  store_.save_definitions(definitions);
  for (const auto& [name, digest] : definitions) stored()[name] = digest;
}

std::vector<TableName> KnownDefinitions::note(mysql::Connection& target,
                                              const std::vector<TableName>& tables, bool compares) {
  const std::lock_guard lock{mutex_};
  std::vector<TableName> known;
  std::vector<TableName> unknown;
  for (const TableName& table : tables) {
    const auto digest = stored().find(mysql::quote_name(table));
    // Definitions are compared only once the feed has caught up, and so has no DDL left to finish.
    const bool is_known =
        digest != stored().end() && !(compares && digest->second == being_changed);
    (is_known ? known : unknown).push_back(table);
  }
  save(target, unknown);
  if (!compares) return {};

  const std::vector<std::string> found = digests(target, known);
  std::vector<TableName> changed;
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (found[i] != stored().at(mysql::quote_name(known[i]))) changed.push_back(known[i]);
  }
  return changed;
}

void KnownDefinitions::change(mysql::Connection& target, const std::vector<TableName>& tables,
                              const std::function<void()>& run) {
  const std::lock_guard lock{mutex_};
  const std::vector<std::string> before = digests(target, tables);
  std::vector<TableName> unchanged;
  CopyStore::Definitions marks;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const std::string name = mysql::quote_name(tables[i]);
    const auto known = stored().find(name);
    if (known == stored().end() || before[i].empty() || known->second == before[i] ||
        known->second == being_changed) {
      unchanged.push_back(tables[i]);
      marks[name] = being_changed;
    }
  }
  store(marks);
  run();
  save(target, unchanged);
}

}  // namespace tailrace::migrate
