#include "connectors/mysql/source/cascade_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "change/cascade_graph.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/client/table_list.h"
#include "connectors/mysql/source/checks.h"
#include "connectors/mysql/source/index_size.h"
#include "connectors/mysql/source/relay.h"

namespace tailrace::mysql {
namespace {

// An application may have hundreds of keys.
constexpr std::size_t most_keys_named = 8;

using KeyLinks = std::vector<const CascadeLink*>;

std::string key_text(const CascadeLink& link) {
  return fmt::format("{} ({} to {})", link.key.name, link.key.parent.text(), link.child.text());
}

std::string keys_text(const KeyLinks& links) {
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < std::min(links.size(), most_keys_named); ++i)
    texts.push_back(key_text(*links[i]));
  const std::size_t more = links.size() - texts.size();
  return (links.size() == 1 ? "the foreign key " : "the foreign keys ") + join(texts, ", ") +
         (more == 0 ? "" : fmt::format(" and {} more", more));
}

std::string rough_size(double bytes) {
  if (bytes >= 1e9) return fmt::format("{:.1f} GB", bytes / 1e9);
  if (bytes >= 1e6) return fmt::format("{:.0f} MB", bytes / 1e6);
  return fmt::format("{:.0f} kB", std::max(bytes / 1e3, 1.0));
}

std::vector<std::string> folded_names(std::vector<std::string> names) {
  for (std::string& name : names) name = fold_case(name);
  return names;
}

class CascadeChecks {
 public:
  // Reads the keys from the watched tables upward, as a stream does.
  CascadeChecks(Connection& server, const TableFilter& filter) : server_{server}, filter_{filter} {
    std::vector<TableName> unread = TableList{server, filter}.with_foreign_keys();
    for (std::set<TableName> seen{unread.begin(), unread.end()}; !unread.empty();) {
      const auto level =
          read_cascading_keys(server, std::exchange(unread, {}), /*waits_for_locks=*/false);
      for (const auto& [table, keys] : level) {
        if (!keys) graph_.add_doubt(table);
        for (const ForeignKey& key : keys.value_or(std::vector<ForeignKey>{})) {
          graph_.add(table, key);
          if (seen.insert(key.parent).second) unread.push_back(key.parent);
        }
      }
    }
    for (const auto& [parent, links] : graph_.links()) {
      for (const CascadeLink& link : links) note(link);
    }
  }

  [[nodiscard]] bool has_keys() const { return !links_.empty(); }

  // Whatever a replica's settings say, it repeats an older source's cascades without logging them.
  void logged(const Variables& settings) {
    if (!is_replica(server_, settings)) {
      findings.push_back({Finding::Severity::ok, "keys",
                          "the server logs the rows that cascade through " + keys_text(links_)});
      return;
    }
    warn("this server is a replica, so it logs the rows that cascade through " + keys_text(links_) +
             " only if its source does. If not, a changefeed pauses at the first cascade, and then "
             "builds an index from which it delivers the later ones",
         "if the source is older than MySQL 9.6, read that, or answer the pause with a rescan");
  }

  void delivered() {
    KeyLinks links = links_;
    std::erase_if(links, [&](auto* link) { return graph_.doubts().contains(link->key.parent); });
    if (links.empty()) return;
    for (std::size_t i = 0; i < std::min(links.size(), most_keys_named); ++i)
      tell("a changefeed delivers the rows that cascade through " + keys_text({links[i]}));
    if (links.size() <= most_keys_named) return;
    std::set<TableName> children;
    for (std::size_t i = most_keys_named; i < links.size(); ++i) children.insert(links[i]->child);
    tell(fmt::format("and those of {} more, into {}", links.size() - most_keys_named,
                     listed({children.begin(), children.end()})));
  }

  void index() {
    std::vector<TableName> middle;
    for (auto& [name, table] : indexed_) {
      const auto& keys = unique_keys(name);
      const auto key = std::ranges::find(keys, false, &UniqueKey::has_nulls);
      if (key != keys.end()) table.key = key->columns;
      if (table.is_sent) continue;
      middle.push_back(name);
      if (key != keys.end()) continue;
      warn(fmt::format("cascades pass through {}, which has no key, so the index scans it in one "
                       "long snapshot",
                       name.text()),
           "ALTER TABLE " + quote_name(name) +
               " ADD COLUMN row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY; or, if it "
               "is small, leave it so");
    }
    if (!middle.empty())
      tell("cascades pass through " + listed(middle) + ", whose rows are read too, and not sent");
    const IndexSize size = estimate_index(server_, indexed_);
    tell(
        fmt::format("the index of cascades will take about {} of disk for about {:.0f} rows, or {} "
                    "with diff or an envelope that has old rows",
                    rough_size(size.bytes), size.rows, rough_size(size.bytes_with_old_rows)));
  }

  void hidden_parents() {
    for (const TableName& parent : graph_.doubts()) {
      KeyLinks links = links_;
      std::erase_if(links, [&](auto* link) { return link->key.parent != parent; });
      if (links.empty()) continue;
      warn(fmt::format("this user may not SELECT from {}, so a changefeed pauses at a cascade "
                       "through {}, unless the binlog tells all that it needs of that table",
                       parent.text(), keys_text(links)),
           grant_sql(server_, "SELECT", quote_name(parent)));
    }
  }

  void parents_with_twins() {
    KeyLinks links = links_;
    std::erase_if(links, [&](auto* link) {
      const std::vector<std::string> columns = folded_names(link->key.parent_columns);
      const auto is_referenced = [&](auto& name) { return std::ranges::count(columns, name) != 0; };
      // A parent that is hidden or missing shows no index at all.
      return !has_indexes(link->key.parent) ||
             std::ranges::any_of(unique_keys(link->key.parent), [&](const UniqueKey& key) {
               return std::ranges::all_of(key.columns, is_referenced);
             });
    });
    if (links.empty()) return;
    warn("the parent's columns are not unique for " + keys_text(links) +
             ". Under READ COMMITTED, a row that is added while a cascade runs can outlive it; a "
             "changefeed then sends a false change of that row, and mends it with a scan",
         "make those columns unique, or have writers use REPEATABLE READ");
  }

  // A row event has one flag for all its rows, which the variable's value at the time may not
  // match.
  void programs() {
    std::set<std::string> databases;
    for (const CascadeLink* link : links_)
      databases.insert({link->child.database, link->key.parent.database});
    const auto find = [&](std::string_view kind, std::string_view body) {
      std::vector<TableName> names;
      for (const std::string& database : databases) {
        for (const auto& row : server_.query(fmt::format(
                 "SELECT {0}_NAME FROM information_schema.{0}S WHERE {0}_SCHEMA = {1} AND "
                 "LOWER({2}) REGEXP 'foreign_key_checks`?[[:space:]]*:?=' ORDER BY 1",
                 kind, quote_text(database), body)))
          names.push_back({database, row[0]});
      }
      return names;
    };
    constexpr std::string_view harm =
        "the binlog does not show which rows cascade, so a changefeed can send false changes, or "
        "miss some";
    if (const auto names = find("TRIGGER", "ACTION_STATEMENT"); !names.empty()) {
      warn(fmt::format("triggers set foreign_key_checks: {}. Where they run, {}", listed(names),
                       harm),
           "take that out of them, or rescan the tables after they have run");
    }
    if (const auto names = find("ROUTINE", "ROUTINE_DEFINITION"); !names.empty()) {
      warn(
          fmt::format("routines set foreign_key_checks: {}. Where one runs inside a statement that "
                      "changes rows, as from a trigger, {}",
                      listed(names), harm),
          "use them only in a CALL of their own, or rescan the tables after they have run");
    }
  }

  void pause(const Intent& intent) {
    std::vector<TableName> tables;
    for (const auto& [name, table] : indexed_) {
      if (table.is_sent) tables.push_back(name);
    }
    const std::string cause = "the binlog leaves out the rows that foreign keys change";
    if (!intent.indexes_cascades) {
      return warn(cause + ", so this feed will pause at the first cascade into " + listed(tables),
                  "set on_cascade to 'deliver', 'gap' or 'skip'");
    }
    warn(fmt::format("{}, and this feed starts {}. So it pauses at a cascade into {} until it has "
                     "caught up and built its index of their rows",
                     cause, intent.start ? "at a cursor" : "without a scan", listed(tables)),
         "answer such a pause with a rescan; or start with initial_scan = 'yes', or with "
         "on_cascade = 'gap' or 'skip'");
  }

  std::vector<Finding> findings;

 private:
  struct UniqueKey {
    std::vector<std::string> columns;
    bool has_nulls = false;
  };

  void tell(std::string text) {
    findings.push_back({Finding::Severity::ok, "cascades", std::move(text)});
  }
  void warn(std::string text, std::string fix) {
    findings.push_back(
        {Finding::Severity::warning, "cascades", std::move(text), Fix{std::move(fix)}});
  }

  // A key matters if what it does can reach a watched table.
  void note(const CascadeLink& link) {
    const auto is_watched = [&](const TableName& table) { return filter_.watches(table); };
    for (const bool is_delete : {true, false}) {
      if ((is_delete ? link.key.on_delete : link.key.on_update) == ForeignKey::Rule::none) continue;
      const CascadeGraph::Step step = CascadeGraph::step_of(link, is_delete);
      if (!is_watched(link.child) && std::ranges::none_of(graph_.below(step), is_watched)) continue;
      if (links_.empty() || links_.back() != &link) links_.push_back(&link);
      IndexedColumns& table = indexed_[link.child];
      table.links.insert(folded_names(link.key.columns));
      table.is_sent = is_watched(link.child);
      table.is_updated |= !step.deletes;
      for (const CascadeLink& next : graph_.children_of(link.child)) {
        for (const std::string& column : next.key.parent_columns)
          table.referenced.insert(fold_case(column));
      }
    }
  }

  const Rows& indexes(const TableName& table) {
    const auto [found, is_new] = indexes_.try_emplace(table);
    if (is_new) {
      found->second = server_.query("SELECT NON_UNIQUE, SEQ_IN_INDEX, COLUMN_NAME, NULLABLE" +
                                    from_catalog("STATISTICS", table) +
                                    " ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX");
    }
    return found->second;
  }
  bool has_indexes(const TableName& table) { return !indexes(table).empty(); }

  // The primary key comes first.
  std::vector<UniqueKey> unique_keys(const TableName& table) {
    std::vector<UniqueKey> keys;
    for (const auto& part : indexes(table)) {
      if (part[0] != "0") continue;
      if (keys.empty() || part[1] == "1") keys.emplace_back();
      keys.back().columns.push_back(fold_case(part[2]));
      keys.back().has_nulls |= part[3] == "YES";
    }
    return keys;
  }

  Connection& server_;
  const TableFilter& filter_;
  CascadeGraph graph_;  // Its doubts are the tables that this user may not read.
  KeyLinks links_;
  std::map<TableName, IndexedColumns> indexed_;
  std::map<TableName, Rows> indexes_;
};

}  // namespace

std::vector<Finding> check_cascades(Connection& server, const Variables& settings,
                                    const TableFilter& filter) {
  CascadeChecks checks{server, filter};
  if (!checks.has_keys()) return {};
  if (logs_cascades(settings)) {
    checks.logged(settings);
    return checks.findings;
  }
  checks.delivered();
  checks.hidden_parents();
  checks.index();
  checks.parents_with_twins();
  checks.programs();
  return checks.findings;
}

std::vector<Finding> check_cascades_for(const Intent& intent, Connection& server,
                                        const Variables& settings, const TableFilter& filter) {
  const bool is_logged = logs_cascades(settings);
  if ((!intent.pauses_at_cascades && !intent.indexes_cascades) ||
      (is_logged && (!intent.indexes_cascades || !is_replica(server, settings))))
    return {};
  CascadeChecks checks{server, filter};
  if (!checks.has_keys()) return {};
  if (is_logged) {
    checks.logged(settings);
    return checks.findings;
  }
  if (intent.pauses_at_cascades) checks.pause(intent);
  if (intent.indexes_cascades) checks.hidden_parents();
  return checks.findings;
}

}  // namespace tailrace::mysql
