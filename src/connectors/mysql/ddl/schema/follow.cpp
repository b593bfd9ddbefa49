#include "connectors/mysql/ddl/schema/follow.h"

#include <algorithm>

#include "change/table_filter.h"
#include "connectors/mysql/ddl/ddl.h"
#include "connectors/mysql/ddl/schema/syntax.h"

namespace tailrace::mysql {
namespace {

constexpr std::uint64_t strict_modes = 3 << 21;

// MariaDB keeps a sequence as a table with one row.
constexpr std::string_view sequence_columns =
    "(next_not_cached_value BIGINT NOT NULL, minimum_value BIGINT NOT NULL, maximum_value BIGINT "
    "NOT NULL, start_value BIGINT NOT NULL, increment BIGINT NOT NULL, cache_size BIGINT UNSIGNED "
    "NOT NULL, cycle_option TINYINT UNSIGNED NOT NULL, cycle_count BIGINT NOT NULL)";

class DdlFollower {
 public:
  DdlFollower(Bytes sql_text, const SqlContext& context, Declarations& known, DdlOutcome& outcome)
      : context_{context}, sql_{sql_text, context}, known_{known}, outcome_{outcome} {}

  void follow() {
    while (sql_.accept_phrase({"SET", "STATEMENT"})) sql_.skip_past("FOR");
    if (sql_.accept("CREATE")) return create();
    if (sql_.accept("DROP")) return drop();
    if (context_.has_failed) throw CannotFollow{"it failed half way"};
    if (sql_.accept("ALTER")) return alter();
    if (sql_.accept("RENAME")) return rename();
    syntax::expect(sql_, "TRUNCATE");
    sql_.accept("TABLE");
    keep(take_table());
  }

 private:
  TableName take_table(bool is_new = false) {
    return resolved(syntax::take_table_name(sql_), is_new);
  }

  TableName resolved(const TableName& typed, bool is_new = false) {
    return outcome_.tables.contains(typed) ? typed : known_.resolve(typed, is_new);
  }

  TableState state_of(const TableName& name) {
    const auto own = outcome_.tables.find(name);
    return own != outcome_.tables.end() ? own->second : known_.table(name);
  }

  void keep(const TableName& name) { outcome_.tables[name] = state_of(name); }

  void set(const TableName& name, DeclaredTable table) {
    outcome_.tables[name] = {true, std::make_shared<const DeclaredTable>(std::move(table))};
  }

  // The flag alone says little: it stays set for the rest of a procedure after any DROP TABLE.
  void require_real_table(const TableName& name) const {
    if (context_.may_be_temporary && known_.has_temporary_namesake(name))
      throw CannotFollow{"it may be about a temporary table of that name"};
  }

  void create() {
    const SqlTokens start = sql_;
    const bool replaces = sql_.accept_phrase({"OR", "REPLACE"});
    if (sql_.accept_any({"DATABASE", "SCHEMA"})) return create_database(replaces);
    const bool is_sequence = sql_.accept("SEQUENCE");
    if (is_sequence || sql_.accept("TABLE")) return create_table(is_sequence);
    TableName name;
    TableEdit edit = read_create_index(sql_ = start, name);
    alter_table(resolved(name), std::move(edit));
  }

  void create_table(bool is_sequence) {
    const bool is_conditional = syntax::accept_if_not_exists(sql_) && !context_.has_xid;
    const bool may_do_nothing = is_conditional && context_.flavor == Flavor::mysql;
    const TableName name = take_table(!may_do_nothing);
    // MariaDB logs one that did nothing only under LOCK TABLES.
    if (may_do_nothing ? state_of(name).may_exist : is_conditional && state_of(name).declared) {
      outcome_.may_do_nothing = true;
      return keep(name);
    }
    // OR REPLACE has dropped the old table by then.
    if (context_.has_failed) {
      outcome_.tables[name] = {false};
      return;
    }
    if (is_sequence) sql_ = SqlTokens{sequence_columns, context_};
    SqlTokens ahead = sql_;
    ahead.accept('(');
    DeclaredTable table;
    if (ahead.accept("LIKE")) {
      sql_ = ahead;
      const TableName original = take_table();
      require_real_table(original);
      const DeclaredPtr model = known_.model(original);
      if (!model) throw CannotFollow{"it copies a table whose definition is unknown"};
      table = copy_for_like(*model);
    } else {
      table = edited({.flavor = context_.flavor}, read_create_table(sql_, name), name);
    }
    // Only other engines make a table without an xid.
    if (may_do_nothing && (table.engine.empty() || table.engine == "innodb"))
      throw CannotFollow{"the table was there already"};
    table.first_names.clear();
    if (is_shadow(name.table)) {
      table.last_id = 0;
      for (DeclaredColumn& column : table.columns) {
        column.id = ++table.last_id;
        table.first_names.push_back(column.name);
      }
    }
    set(name, std::move(table));
  }

  DeclaredTable edited(const DeclaredTable& before, TableEdit edit, const TableName& name) {
    for (ForeignKeyEdit& each : edit.foreign_keys) {
      ForeignKey& key = each.key;
      key.parent = resolved(key.parent);
      const DeclaredPtr parent =
          key.parent_columns.empty() ? state_of(key.parent).declared : nullptr;
      if (!parent) continue;
      for (const std::size_t i : parent->key())
        key.parent_columns.push_back(parent->columns[i].name);
    }
    const bool needs_database = (before.columns.empty() && edit.charset.empty()) ||
                                edit.charset == "default" || edit.converted_to == "default";
    const std::string charset = needs_database ? known_.database_charset(name.database) : "";
    return apply_edit(before, std::move(edit), name, charset, context_);
  }

  std::string take_database() {
    return known_.resolve({take_database_name(sql_), ""}, false).database;
  }

  std::string server_charset() const {
    return std::string{context_.server_charset ? context_.server_charset->name() : ""};
  }

  // Both servers log an IF NOT EXISTS that did nothing.
  void create_database(bool replaces) {
    const bool may_do_nothing = syntax::accept_if_not_exists(sql_) && !context_.has_xid;
    const std::string name = take_database();
    if (may_do_nothing && known_.may_have_database(name)) return;
    if (replaces) outcome_.tables[{name, ""}] = {false};
    outcome_.database = {name, {}, true};
    const std::string charset = read_database_options(sql_);
    outcome_.database->state.charset =
        charset.empty() || charset == "default" ? server_charset() : charset;
  }

  void alter_database() {
    outcome_.database = {take_database()};
    const std::string charset = read_database_options(sql_);
    if (charset.empty()) return outcome_.database.reset();
    outcome_.database->state.charset = charset == "default" ? server_charset() : charset;
  }

  void drop() {
    const bool is_database = sql_.accept_any({"DATABASE", "SCHEMA"});
    const bool is_index = !is_database && sql_.accept("INDEX");
    if (!is_database && !is_index) sql_.next();
    const bool is_conditional = syntax::accept_if_exists(sql_);
    if (is_database) {
      const TableName whole = known_.resolve({syntax::take_identifier(sql_), ""}, false);
      outcome_.database = {whole.database, {false}, true};
      outcome_.tables[whole] = {false};
    } else if (is_index) {
      TableEdit edit{
          .drops = {{TableEdit::Drop::Kind::index, syntax::take_identifier(sql_), is_conditional}},
          .may_do_nothing = is_conditional};
      syntax::expect(sql_, "ON");
      alter_table(take_table(), std::move(edit));
    } else {
      do outcome_.tables[take_table()] = {false};
      while (sql_.accept(','));
    }
  }

  void alter() {
    if (sql_.accept_any({"DATABASE", "SCHEMA"})) return alter_database();
    while (sql_.accept_any({"ONLINE", "IGNORE"})) outcome_.is_strict = false;
    const bool is_sequence = sql_.accept("SEQUENCE");
    if (!is_sequence) syntax::expect(sql_, "TABLE");
    const bool is_conditional = syntax::accept_if_exists(sql_);
    const TableName name = take_table();
    if (is_sequence) return keep(name);
    skip_lock_timeout(sql_);
    TableEdit edit = read_alter_table(sql_, name);
    const std::optional<TableName> new_name = edit.new_name;
    if (is_conditional && !state_of(name).may_exist) {
      if (new_name) keep(resolved(*new_name));
      return keep(name);
    }
    alter_table(name, std::move(edit));
    if (new_name) move(name, resolved(*new_name, true));
  }

  void alter_table(const TableName& name, TableEdit edit) {
    require_real_table(name);
    outcome_.may_do_nothing = edit.may_do_nothing;
    const DeclaredPtr before = state_of(name).declared;
    if (!before) {
      outcome_.tables[name] = {};
      return;
    }
    DeclaredTable after = edited(*before, std::move(edit), name);
    std::map<std::string, std::string> new_names;
    for (const DeclaredColumn& column : after.columns) {
      const auto old = std::ranges::find(before->columns, column.id, &DeclaredColumn::id);
      if (old != before->columns.end() && old->name != column.name)
        new_names[fold_case(old->name)] = column.name;
    }
    if (!new_names.empty()) {
      change_references(name, false, [&](ForeignKey& key) {
        for (std::string& column : key.parent_columns) {
          if (const auto found = new_names.find(fold_case(column)); found != new_names.end())
            column = found->second;
        }
      });
    }
    set(name, std::move(after));
  }

  void rename() {
    sql_.next();
    const bool is_conditional = syntax::accept_if_exists(sql_);
    std::size_t count = 0;
    do {
      if (++count > max_edit_clauses) throw CannotFollow{"it renames too many tables"};
      const TableName from = take_table();
      require_real_table(from);
      skip_lock_timeout(sql_);
      syntax::expect(sql_, "TO");
      const TableName to = take_table(true);
      if (is_conditional && !state_of(from).may_exist) {
        keep(from);
        keep(to);
      } else {
        move(from, to);
      }
    } while (sql_.accept(','));
  }

  // Foreign keys follow their parent, and those that the server has named follow their table's
  // name.
  void move(const TableName& from, const TableName& to) {
    if (from == to) return;
    change_references(from, true, [&](ForeignKey& key) { key.parent = to; });
    const DeclaredPtr moved = state_of(from).declared;
    outcome_.tables[from] = {false};
    outcome_.tables[to] = {true, moved};
    if (!moved || moved->foreign_keys.empty()) return;
    DeclaredTable table = *moved;
    for (ForeignKey& key : table.foreign_keys) {
      if (key.name.starts_with(from.table + "_ibfk_"))
        key.name.replace(0, from.table.size(), to.table);
      children_[key.parent].insert(to);
    }
    set(to, std::move(table));
  }

  void change_references(const TableName& parent, bool includes_own, const auto& change) {
    // Only InnoDB knows that a table is referenced.
    const DeclaredPtr own = state_of(parent).declared;
    if (own && !own->engine.empty() && own->engine != "innodb") return;
    std::set<TableName> children = children_[parent];
    for (TableName& child : known_.children_of(parent)) children.insert(std::move(child));
    children.insert(parent);
    if (!includes_own) children.erase(parent);
    for (const TableName& child : children) {
      const DeclaredPtr old = state_of(child).declared;
      if (!old || std::ranges::count(old->foreign_keys, parent, &ForeignKey::parent) == 0) continue;
      DeclaredTable table = *old;
      for (ForeignKey& key : table.foreign_keys) {
        if (key.parent == parent) change(key);
        children_[key.parent].insert(child);
      }
      set(child, std::move(table));
    }
  }

  const SqlContext& context_;
  SqlTokens sql_;
  Declarations& known_;
  DdlOutcome& outcome_;
  std::map<TableName, std::set<TableName>> children_;  // Those that this statement has changed.
};

}  // namespace

DdlOutcome follow_ddl(Bytes sql_text, const SqlContext& logged_context, const Statement& statement,
                      Declarations& known) {
  SqlContext context = context_of_parsing(sql_text, logged_context);
  context.has_xid |= statement.starts_transaction;  // It comes with the commit.
  DdlOutcome outcome{.is_strict = (context.sql_mode & strict_modes) != 0};
  if (statement.effects.empty() && !statement.database) return outcome;
  try {
    if (!statement.targets.empty()) throw CannotFollow{"its query decides the table's columns"};
    DdlFollower{sql_text, context, known, outcome}.follow();
  } catch (const CannotFollow& error) {
    outcome.tables.clear();
    outcome.failure = error.what();
  }
  return outcome;
}

DeclaredTable read_shown_table(Bytes sql_text, const TableName& name, Flavor flavor) {
  const SqlContext context{.database = name.database, .flavor = flavor, .is_shown = true};
  SqlTokens sql{sql_text, context};
  syntax::expect(sql, "CREATE");
  syntax::expect(sql, "TABLE");
  std::ignore = syntax::take_table_name(sql);
  const TableEdit edit = read_create_table(sql, name);
  DeclaredTable table = apply_edit({.flavor = flavor}, edit, name, "", context);
  // The text has every index, in the server's order.
  std::vector<DeclaredIndex> shown;
  for (const IndexEdit& each : edit.indexes) {
    const auto found =
        find_named(table.indexes,
                   each.index.kind == DeclaredIndex::Kind::primary ? "PRIMARY" : each.index.name);
    if (!each.index.is_implicit && found != table.indexes.end()) shown.push_back(*found);
  }
  table.indexes = std::move(shown);
  return table;
}

}  // namespace tailrace::mysql
