#include "copy/objects/object_names.h"

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/sql_text.h"

namespace tailrace::migrate {
namespace {

// Follows the keywords of a body, to tell where a table's name is due.
class TablePlaces {
 public:
  [[nodiscard]] bool is_due() const { return is_due_; }

  // Takes each token, but of a dotted name only the first.
  void pass(const mysql::SqlTokens& token) {
    Level& level = levels_.back();
    const bool was_due = std::exchange(is_due_, false);
    const auto follows = [&](std::initializer_list<std::string_view> words) {
      return last_ && last_->at_any(words);
    };
    if (token.at('(')) {
      is_due_ = (was_due && level.lists_tables) || follows({"NEXTVAL", "LASTVAL", "SETVAL"});
      levels_.push_back({.lists_tables = was_due && level.lists_tables, .is_statement = false});
    } else if (token.at(')')) {
      if (levels_.size() > 1) levels_.pop_back();
    } else if (token.at(',')) {
      is_due_ = level.lists_tables;
    } else if (token.at("SELECT")) {
      level = {};
    } else if (token.at_any({"JOIN", "STRAIGHT_JOIN", "TABLE", "TABLES"}) ||
               (token.at("FROM") && level.is_statement) ||
               (token.at("UPDATE") && !follows({"KEY", "FOR", "ON"}))) {
      is_due_ = true;
      level.lists_tables = !token.at("TABLE");
    } else if (token.at_any({"INTO", "INSERT", "REPLACE", "TRUNCATE"})) {
      is_due_ = true;
      level.lists_tables = false;
    } else if (token.at(';') || token.at_any({"WHERE", "SET", "ON", "USING", "GROUP", "ORDER",
                                              "HAVING", "LIMIT", "WINDOW", "RETURNING"})) {
      level.lists_tables = false;
    } else {
      is_due_ = (was_due && token.at_any({"IGNORE", "LOW_PRIORITY", "IF", "NOT", "EXISTS"})) ||
                (token.at("FOR") && follows({"VALUE"}));
    }
    last_ = token;
  }

 private:
  // One for each open parenthesis. FROM is also a word of TRIM and EXTRACT.
  struct Level {
    bool lists_tables = false;
    bool is_statement = true;
  };

  std::vector<Level> levels_{1};
  std::optional<mysql::SqlTokens> last_;
  bool is_due_ = false;
};

struct NamePart {
  std::string text;
  std::string_view spelling;
};

bool has_word(std::string_view text, std::string_view word, bool needs_dot) {
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; ++at) {
    const std::string_view after = text.substr(at + word.size());
    if (at > 0 && is_name_character_at(text.substr(at - 1))) continue;
    if (needs_dot ? after.starts_with('.') || after.starts_with("`.")
                  : after.empty() || !is_name_character_at(after))
      return true;
  }
  return false;
}

class BodyRenamer {
 public:
  BodyRenamer(const StoredObject& object, const ObjectNames& names)
      : names_{names},
        home_{object.id.name.database},
        new_home_{names.name_for(object).database},
        is_view_{object.id.kind == ObjectKind::view} {}

  BodyNames run(mysql::SqlTokens& tokens) {
    TablePlaces places;
    for (bool is_called = false, is_variable = false; !tokens.at_end();) {
      const mysql::SqlTokens first = tokens;
      const std::vector<NamePart> parts = take_name(tokens);
      if (parts.empty()) {
        if (tokens.at_string()) look_into(tokens.spelling());
        tokens.next();
      } else if (!is_variable) {
        const bool is_table = places.is_due();
        const bool is_call = is_called || (!is_table && tokens.at('('));
        if (is_call && !is_called && parts.size() == 1 && first.at_word())
          found_.calls.insert(lower_case(parts[0].text));
        rename(parts, is_table, is_call);
      }
      places.pass(first);
      is_called = first.at("CALL");
      is_variable = first.at('@');
    }
    return std::move(found_);
  }

 private:
  std::vector<NamePart> take_name(mysql::SqlTokens& tokens) {
    std::vector<NamePart> parts;
    while (tokens.at_word() || (tokens.at_quoted() && !tokens.at_string())) {
      const std::string_view spelling = tokens.spelling();
      const std::string text = tokens.take_text().value();
      found_.mentioned.insert(fold_case(text));
      parts.push_back({names_.ignores_case ? fold_case(text) : text, spelling});
      if (!tokens.accept('.')) break;
    }
    return parts;
  }

  void rename(const std::vector<NamePart>& parts, bool is_table, bool is_call) {
    const bool is_local_table = names_.tables.contains({home_, parts[0].text});
    if (parts.size() == 2 && is_table) found_.tables.insert({parts[0].text, parts[1].text});
    if (parts.size() > 1 && names_.databases.contains(parts[0].text)) {
      // A table may be called like its database, and then `a.b` is one of its columns.
      const TableName name{parts[0].text, parts[1].text};
      if (parts.size() > 2 || is_table || is_call ||
          (names_.tables.contains(name) && !is_local_table)) {
        const TableName copy = is_call ? TableName{names_.database_of(name.database), name.table}
                                       : names_.renames->of(name);
        replace(parts[0], copy.database);
        return replace(parts[1], copy.table);
      }
    }
    if (is_call && parts.size() == 1) {
      if (names_.routines.contains({home_, fold_case(parts[0].text)}))
        place(parts[0], {names_.database_of(home_), parts[0].text});
    } else if (is_local_table && parts.size() < 3 && !is_call) {
      const TableName copy = names_.renames->of({home_, parts[0].text});
      if (parts.size() == 2) {
        if (!is_table) replace(parts[0], copy.table);
      } else if (is_table) {
        place(parts[0], copy);
      } else if (!is_view_ && copy.table != parts[0].text) {
        found_.unclear = parts[0].text;  // The server has spelled out a view's tables.
      }
    }
  }

  void replace(const NamePart& part, const std::string& name) {
    if (name != part.text) found_.edits.emplace_back(part.spelling, mysql::quote_name(name));
  }

  // For a name that was written without its database.
  void place(const NamePart& part, const TableName& name) {
    if (name.database == new_home_) return replace(part, name.table);
    found_.edits.emplace_back(part.spelling, mysql::quote_name(name));
  }

  void look_into(std::string_view text) {
    for (const std::string& database : names_.databases) {
      if (names_.database_of(database) != database && has_word(text, database, true))
        found_.in_string = database;
    }
    if (is_view_) return;
    if (!renamed_tables_) {
      renamed_tables_.emplace();
      for (const TableName& table : names_.tables) {
        if (names_.renames->of(table).table != table.table) renamed_tables_->push_back(table.table);
      }
    }
    for (const std::string& table : *renamed_tables_) {
      if (has_word(text, table, false)) found_.in_string = table;
    }
  }

  const ObjectNames& names_;
  std::string home_;
  std::string new_home_;
  bool is_view_;
  std::optional<std::vector<std::string>> renamed_tables_;
  BodyNames found_;
};

}  // namespace

TableName ObjectNames::name_for(const StoredObject& object) const {
  const TableName& name = object.id.name;
  if (is_like_table(object.id.kind)) return renames->of(name);
  return {renames->of({name.database, object.table}).database, name.table};
}

BodyNames rename_in_body(mysql::SqlTokens tokens, const StoredObject& object,
                         const ObjectNames& names) {
  return BodyRenamer{object, names}.run(tokens);
}

}  // namespace tailrace::migrate
