#include "copy/objects/object_text.h"

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"

namespace tailrace::migrate {
namespace {

bool has_mode(const std::string& sql_mode, std::string_view mode) {
  return std::ranges::count(split(sql_mode, ','), mode) != 0;
}

// Each of these changes nothing that a body does, or is how the other flavor acts anyway, or stands
// for modes that are listed beside it. The target refuses any other that it does not know.
std::string portable_modes(const std::string& sql_mode) {
  const std::string needless =
      "NO_AUTO_CREATE_USER,NO_FIELD_OPTIONS,NO_KEY_OPTIONS,NO_TABLE_OPTIONS,"
      "IGNORE_BAD_TABLE_OPTIONS,TIME_TRUNCATE_FRACTIONAL,TIME_ROUND_FRACTIONAL,ANSI,TRADITIONAL,"
      "POSTGRESQL,DB2,MAXDB,MYSQL323,MYSQL40";
  std::vector<std::string> kept;
  for (const std::string_view mode : split(sql_mode, ',')) {
    if (!has_mode(needless, mode)) kept.emplace_back(mode);
  }
  return join(kept, ",");
}

// Writes the head of a statement anew, and leaves `tokens` after it:
//
//   CREATE [ALGORITHM = a] [DEFINER = d] [SQL SECURITY s] [AGGREGATE] kind [IF NOT EXISTS] name
//   for a trigger: time event ON table FOR EACH ROW [FOLLOWS | PRECEDES name]
//   for an event:  ON SCHEDULE ... PRESERVE status
std::string take_head(mysql::SqlTokens& tokens, const StoredObject& copy) {
  std::string head = "CREATE";
  const auto keep_until = [&](std::initializer_list<std::string_view> words) {
    for (; !tokens.at_end() && !tokens.at_any(words); tokens.next())
      head.append(" ").append(tokens.spelling());
  };
  const ObjectKind kind = copy.id.kind;
  const std::string keyword = kind == ObjectKind::package_body ? "package" : name_of(kind);
  tokens.next();
  tokens.accept_phrase({"OR", "REPLACE"});
  keep_until({"DEFINER", keyword});
  if (tokens.accept("DEFINER") && tokens.accept('=')) {
    tokens.next();
    if (tokens.accept('@')) tokens.next();
    head += " DEFINER = " + copy.definer;
  }
  keep_until({keyword});
  tokens.next();
  if (kind == ObjectKind::package_body) tokens.next();
  tokens.accept_phrase({"IF", "NOT", "EXISTS"});
  if (!tokens.take_table()) throw Error{"its definition is not understood"};
  head += " " + name_of(kind) + " " + mysql::quote_name(copy.id.name.table);
  if (kind == ObjectKind::trigger) {
    keep_until({"ON"});
    tokens.skip_past("EACH");
    tokens.next();
    head += " ON " + mysql::quote_name(copy.table) + " FOR EACH ROW";
    if (tokens.accept_any({"FOLLOWS", "PRECEDES"})) tokens.next();
  } else if (kind == ObjectKind::event) {
    const char* schedule = tokens.spelling().data();
    tokens.skip_past("PRESERVE");
    head.append(" ").append(schedule, tokens.spelling().data()).append("DISABLE");
    while (!tokens.at_end() && !tokens.at_any({"COMMENT", "DO"})) tokens.next();
  }
  return head + " ";
}

void translate_collations(mysql::SqlTokens tokens, const mysql::Dialect& dialect,
                          TextEdits& edits) {
  while (!tokens.at_end()) {
    if (!tokens.accept("COLLATE")) {
      tokens.next();
      continue;
    }
    tokens.accept('=');
    const std::string_view spelling = tokens.spelling();
    const std::string name = lower_case(tokens.take_text().value_or(""));
    // Without a charset's name before it, it is DEFAULT, `binary` or a short form of MariaDB's.
    if (name.find('_') == std::string::npos || name.starts_with("uca1400")) continue;
    const std::string there = dialect.collation_for(name);
    if (there != name) edits.emplace_back(spelling, there);
  }
}

// MySQL stores a view in words of its own, where MariaDB takes those that were typed.
void restore_typed_words(mysql::SqlTokens tokens, TextEdits& edits) {
  for (; !tokens.at_end(); tokens.next()) {
    if (!tokens.at_any({"REGEXP_LIKE", "JSON_VALUE"})) continue;
    mysql::SqlTokens inside = tokens;
    inside.next();
    if (!inside.accept('(')) continue;
    std::vector<std::string_view> commas;
    const char* returning = nullptr;
    for (; !inside.at_end() && !inside.at(')'); inside.skip()) {
      if (inside.at(',')) commas.push_back(inside.spelling());
      if (inside.at("RETURNING")) returning = inside.spelling().data();
    }
    if (tokens.at("REGEXP_LIKE") && commas.size() == 1) {
      edits.emplace_back(tokens.spelling(), "");
      edits.emplace_back(commas.front(), " REGEXP ");
    } else if (returning != nullptr && !inside.at_end()) {
      const std::string_view clause{returning, inside.spelling().data()};
      if (clause == "returning char(512)") edits.emplace_back(clause, "");
    }
  }
}

std::string apply_edits(std::string_view text, TextEdits edits) {
  std::ranges::sort(edits, {}, [](const auto& edit) { return edit.first.data(); });
  std::string result;
  const char* kept_from = text.data();
  for (const auto& [part, replacement] : edits) {
    if (part.data() < kept_from) continue;
    result.append(kept_from, part.data()).append(replacement);
    kept_from = part.data() + part.size();
  }
  return result.append(kept_from, text.data() + text.size());
}

}  // namespace

TranslatedObject ObjectTranslator::translate(const StoredObject& object) const {
  TranslatedObject result{.copy = object};
  StoredObject& copy = result.copy;
  copy.id.name = names.name_for(object);
  if (!object.table.empty())
    copy.table = names.renames->of({object.id.name.database, object.table}).table;
  if (!definer.empty() && object.id.kind != ObjectKind::sequence) copy.definer = definer;
  if (from != to) copy.context.sql_mode = portable_modes(object.context.sql_mode);
  for (std::string* collation : {&copy.context.collation, &copy.context.database_collation}) {
    if (dialect != nullptr && !collation->empty()) *collation = dialect->collation_for(*collation);
  }

  const std::string& modes = object.context.sql_mode;
  const mysql::SqlContext context{
      .database = object.id.name.database,
      .sql_mode = (has_mode(modes, "ANSI_QUOTES") ? mysql::ansi_quotes : 0) |
                  (has_mode(modes, "NO_BACKSLASH_ESCAPES") ? mysql::no_backslash_escapes : 0),
      .flavor = from};
  mysql::SqlTokens tokens{object.sql, context};
  copy.sql = take_head(tokens, copy);
  result.names = rename_in_body(tokens, object, names);
  TextEdits edits = std::exchange(result.names.edits, {});
  if (dialect != nullptr) translate_collations(tokens, *dialect, edits);
  if (from == Flavor::mysql && to == Flavor::mariadb && object.id.kind == ObjectKind::view)
    restore_typed_words(tokens, edits);
  copy.sql += apply_edits({tokens.spelling().data(), object.sql.data() + object.sql.size()},
                          std::move(edits));
  if (lower_case(copy.sql).find("regexp_like") == std::string::npos)
    result.names.calls.erase("regexp_like");
  return result;
}

StoredObject respelled(const StoredObject& object, Flavor flavor) {
  const mysql::Renames none;
  const ObjectNames names{.renames = &none};
  return ObjectTranslator{.names = names, .from = flavor, .to = flavor}.translate(object).copy;
}

}  // namespace tailrace::migrate
