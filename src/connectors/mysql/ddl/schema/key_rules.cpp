// Indexes and foreign keys after an edit, with the names and the order that the server gives them.
#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text/text.h"
#include "change/table_filter.h"
#include "connectors/mysql/ddl/schema/edit_rules.h"

namespace tailrace::mysql {
namespace {

constexpr unsigned tiny_blob_bytes = 255;
constexpr unsigned point_bytes = 25;
constexpr unsigned unique_geometry_bytes = 8;

using Kind = DeclaredIndex::Kind;

// As sort_keys in the servers' sql_table.cc.
int rank(const DeclaredTable& table, const DeclaredIndex& index) {
  if (index.kind == Kind::primary) return 0;
  if (index.kind != Kind::unique) return 6;
  if (index.is_hash) return 5;
  bool has_nulls = false;
  bool has_prefix = false;
  for (const DeclaredIndex::Part& part : index.parts) {
    const DeclaredColumn* column = table.find(part.column);
    has_nulls |= column == nullptr || !column->not_null;
    has_prefix |= part.prefix != 0;
  }
  return 1 + (has_nulls ? 2 : 0) + (has_prefix ? 1 : 0);
}

class KeyRules {
 public:
  KeyRules(const DeclaredTable& before, TableEdit& edit, DeclaredTable& after)
      : before_{before}, edit_{edit}, after_{after}, indexes_{after.indexes} {}

  void apply(const TableName& name) {
    for (const TableEdit::Drop& each : edit_.drops) drop(each);
    const bool keeps_first =
        !before_.indexes.empty() && has_named(indexes_, before_.indexes.front().name);
    rename_indexes();
    const bool has_lost_key = follow_columns(before_, name, after_) && keeps_first;
    std::ptrdiff_t added = 0;
    for (IndexEdit& each : edit_.indexes) added += add_index(each) ? 1 : 0;

    const auto inline_references = std::ranges::count_if(
        edit_.foreign_keys, [](const ForeignKeyEdit& each) { return each.is_inline; });
    // MariaDB otherwise keeps the order, and with it the lack of a key.
    const bool sorts = !is_mariadb() || has_lost_key || added > inline_references;
    add_foreign_keys(name);
    if (indexes_.size() > max_table_keys || after_.foreign_keys.size() > max_table_keys) {
      throw CannotFollow{fmt::format("a table has over {} keys", max_table_keys)};
    }
    drop_covered_indexes();
    name_indexes();
    // MariaDB ranks an index before a later primary key has made its columns NOT NULL.
    std::map<std::string, int> ranks;
    for (DeclaredIndex& index : indexes_) {
      settle(index);
      ranks[index.name] = rank(after_, index);
    }
    if (sorts) {
      std::ranges::stable_sort(indexes_, {}, [&](const DeclaredIndex& index) {
        return is_mariadb() ? ranks.at(index.name) : rank(after_, index);
      });
    }
    const auto is_unique = [](const DeclaredIndex& index) { return index.kind == Kind::unique; };
    if (after_.has_doubtful_keys && !has_named(indexes_, "PRIMARY") &&
        std::ranges::any_of(indexes_, is_unique)) {
      throw CannotFollow{"it is unknown which of the table's unique keys is its key"};
    }
  }

 private:
  [[nodiscard]] bool is_mariadb() const { return after_.flavor == Flavor::mariadb; }

  static bool erase_named(auto& items, const std::string& name) {
    return std::erase_if(items, [&](const auto& item) { return is_same_name(item.name, name); }) !=
           0;
  }

  void drop(const TableEdit::Drop& each) {
    using enum TableEdit::Drop::Kind;
    if (each.kind == foreign_key || each.kind == constraint) {
      if (erase_named(after_.foreign_keys, each.name) || has_named(before_.foreign_keys, each.name))
        return;
      // Any other constraint is a check, which is not kept.
      const auto found = find_named(indexes_, each.name);
      if (each.kind == constraint && found != indexes_.end() &&
          (found->kind == Kind::unique || found->kind == Kind::primary)) {
        indexes_.erase(found);
      }
      if (each.kind == foreign_key && !each.is_conditional &&
          std::ranges::any_of(after_.foreign_keys, &ForeignKey::acts)) {
        after_.has_doubtful_keys = true;
      }
    } else if (each.kind == index && !erase_named(indexes_, each.name) && !each.is_conditional &&
               !has_named(before_.indexes, each.name)) {
      after_.has_doubtful_keys = true;
    }
  }

  void rename_indexes() {
    for (const TableEdit::Rename& rename : edit_.renamed_indexes) {
      after_.has_doubtful_keys |= !rename.is_conditional && !has_named(indexes_, rename.name);
    }
    for (DeclaredIndex& index : indexes_) {
      const auto rename = find_named(edit_.renamed_indexes, index.name);
      if (rename == edit_.renamed_indexes.end()) continue;
      index.name = rename->to;
      index.is_implicit = false;
    }
  }

  [[nodiscard]] const std::string& spelled(const std::string& column) const {
    const DeclaredColumn* found = after_.find(column);
    if (found == nullptr)
      throw CannotFollow{"a key names a column " + column +
                         ", which the table does not seem to have"};
    return found->name;
  }

  bool add_index(IndexEdit& each) {
    DeclaredIndex& index = each.index;
    if (index.kind == Kind::primary) index.name = "PRIMARY";
    // IF NOT EXISTS knows an index without a name by its first column.
    const std::string& name = index.name.empty() ? index.parts.front().column : index.name;
    const std::string& known_as = each.known_as.empty() ? name : each.known_as;
    const bool is_repeated = !stated_.emplace(index.kind, fold_case(known_as)).second;
    if (each.is_conditional && (is_repeated || has_named(before_.indexes, name) ||
                                (index.is_implicit && has_named(before_.foreign_keys, known_as)))) {
      return false;
    }
    for (DeclaredIndex::Part& part : index.parts) {
      if (!part.column.empty()) part.column = spelled(part.column);
    }
    if (each.replaces) erase_named(indexes_, index.name);
    indexes_.push_back(std::move(index));
    return true;
  }

  void add_foreign_keys(const TableName& name) {
    const std::string prefix = name.table + "_ibfk_";
    std::uint64_t last = 0;
    for (const ForeignKey& key : before_.foreign_keys) {
      if (!key.name.starts_with(prefix)) continue;
      last = std::max<std::uint64_t>(
          last, parse_number<unsigned>(key.name.substr(prefix.size())).value_or(0));
    }
    std::set<std::string> stated;
    for (ForeignKeyEdit& each : edit_.foreign_keys) {
      ForeignKey& key = each.key;
      // IF NOT EXISTS knows a key without a name by its first column.
      const std::string& known_as = !each.known_as.empty() ? each.known_as
                                    : key.name.empty()     ? key.columns.front()
                                                           : key.name;
      const bool is_repeated = !stated.insert(fold_case(known_as)).second;
      if (each.is_conditional && (is_repeated || has_named(before_.foreign_keys, known_as)))
        continue;
      if (key.name.empty()) key.name = prefix + std::to_string(++last);
      for (std::string& column : key.columns) column = spelled(column);
      after_.foreign_keys.push_back(std::move(key));
    }
    // Other engines accept the clause, make its index, and keep no key.
    if (!after_.engine.empty() && after_.engine != "innodb") after_.foreign_keys.clear();
  }

  // Before `settle` has worked out its length.
  [[nodiscard]] bool is_hashed(const DeclaredIndex& index) const {
    const auto is_whole_blob = [&](const DeclaredIndex::Part& part) {
      const DeclaredColumn* column = after_.find(part.column);
      return column != nullptr && column->blob_size() != 0 && part.prefix == 0;
    };
    return is_mariadb() && index.kind != Kind::primary &&
           (index.is_hash ||
            (index.kind == Kind::unique && std::ranges::any_of(index.parts, is_whole_blob)));
  }

  // Of two implicit indexes the shorter goes, or else the older.
  void drop_covered_indexes() {
    const auto is_same_part = [&](const DeclaredIndex::Part& a, const DeclaredIndex::Part& b) {
      return a.column == b.column && a.prefix == b.prefix &&
             (is_mariadb() || a.is_descending == b.is_descending);
    };
    const auto covers = [&](const DeclaredIndex& wide, const DeclaredIndex& narrow) {
      return narrow.is_implicit && wide.kind != Kind::fulltext && wide.kind != Kind::spatial &&
             !is_hashed(wide) && narrow.parts.size() <= wide.parts.size() &&
             std::equal(narrow.parts.begin(), narrow.parts.end(), wide.parts.begin(), is_same_part);
    };
    std::vector<DeclaredIndex> kept;
    for (DeclaredIndex& index : indexes_) {
      const auto other = std::ranges::find_if(kept, [&](const DeclaredIndex& each) {
        return covers(index, each) || covers(each, index);
      });
      if (other != kept.end()) {
        if (!covers(index, *other)) continue;
        kept.erase(other);
      }
      kept.push_back(std::move(index));
    }
    indexes_ = std::move(kept);
  }

  void name_indexes() {
    std::vector<DeclaredIndex> named;
    for (DeclaredIndex& index : indexes_) {
      // SHOW CREATE TABLE does not tell an implicit index, so we may have kept one that has gone.
      if (const auto old = find_named(named, index.name); old != named.end()) {
        if (old->kind == Kind::primary)
          throw CannotFollow{"the table seems to have a primary key already"};
        named.erase(old);
        after_.has_doubtful_keys = true;
      }
      if (index.name.empty()) {
        const bool is_functional =
            std::ranges::count(index.parts, "", &DeclaredIndex::Part::column) != 0;
        const std::string stem = index.name =
            is_functional ? "functional_index" : index.parts.front().column;
        for (unsigned n = 2; is_same_name(index.name, "PRIMARY") || has_named(named, index.name);
             ++n) {
          index.name = fmt::format("{}_{}", stem, n);
        }
      }
      named.push_back(std::move(index));
    }
    indexes_ = std::move(named);
  }

  void settle(DeclaredIndex& index) {
    const std::uint64_t most_bytes = after_.engine == "myisam" ? 1000
                                     : after_.engine == "aria" ? 2300
                                                               : 3072;
    std::uint64_t bytes = 0;
    for (DeclaredIndex::Part& part : index.parts) {
      const auto column = find_named(after_.columns, part.column);
      if (column == after_.columns.end()) continue;
      column->not_null |= index.kind == Kind::primary;
      const bool is_blob = column->blob_size() != 0;
      if (!is_blob && !column->is_geometry() &&
          (!column->is_string() || part.prefix >= column->length))
        part.prefix = 0;
      if (index.kind == Kind::fulltext ||
          (column->blob_size() == 1 && part.prefix > tiny_blob_bytes))
        part.prefix = 0;
      if (column->is_geometry() && is_mariadb() && index.kind != Kind::spatial &&
          (part.prefix == 0 || column->type == "point")) {
        part.prefix = column->type == "point"     ? point_bytes
                      : index.kind == Kind::plain ? most_bytes
                                                  : unique_geometry_bytes;
      }
      const std::uint64_t characters = part.prefix != 0 ? part.prefix
                                       : is_blob        ? most_bytes + 1
                                                        : column->length;
      const unsigned width = column->is_string() ? column->bytes_per_character(after_.flavor) : 0;
      bytes += characters * width;
      if (index.kind == Kind::plain && characters * width > most_bytes) {
        part.prefix =
            std::min(column->blob_size() == 1 ? tiny_blob_bytes : most_bytes, most_bytes / width);
      }
    }
    index.is_hash |= index.kind == Kind::unique && bytes > most_bytes;
    index.is_hash &= is_mariadb() && index.kind != Kind::primary && after_.engine != "memory";
  }

  const DeclaredTable& before_;
  TableEdit& edit_;
  DeclaredTable& after_;
  std::vector<DeclaredIndex>& indexes_;
  std::set<std::pair<Kind, std::string>> stated_;  // The indexes of the clauses so far.
};

}  // namespace

void apply_keys(const DeclaredTable& before, TableEdit& edit, const TableName& name,
                DeclaredTable& after) {
  KeyRules{before, edit, after}.apply(name);
}

DeclaredTable copy_for_like(DeclaredTable model) {
  model.foreign_keys.clear();
  std::ranges::stable_sort(model.indexes, {},
                           [&](const DeclaredIndex& index) { return rank(model, index); });
  return model;
}

}  // namespace tailrace::mysql
