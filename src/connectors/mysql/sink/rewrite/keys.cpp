#include <fmt/core.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/sink/rewrite/rewriter.h"

namespace tailrace::mysql::rewrite {
namespace {

constexpr std::size_t most_name_bytes = 64;

// Cuts it where no character is split, and keeps it unique by a digest of the whole.
std::string fitted(std::string name) {
  if (name.size() <= most_name_bytes) return name;
  const std::string digest = sha256_hex(name).substr(0, 8);
  std::size_t size = most_name_bytes - digest.size() - 1;
  while ((static_cast<std::uint8_t>(name[size]) & 0xc0) == 0x80) --size;
  return name.substr(0, size) + "_" + digest;
}

// The N of a name that is `prefix` and N, as a server makes them up.
std::optional<unsigned> number_after(const std::string& prefix, const std::string& name) {
  if (!name.starts_with(prefix)) return std::nullopt;
  return parse_number<unsigned>(std::string_view{name}.substr(prefix.size()));
}

// MySQL refuses a check that is a mere value.
bool is_condition(Phrase sql) {
  if (sql.at_any({"JSON_VALID", "NOT"}) ||
      sql.has({"AND", "OR", "XOR", "IS", "IN", "LIKE", "REGEXP", "RLIKE", "BETWEEN"})) {
    return !sql.at("CASE");
  }
  if (sql.at("CASE")) return false;
  while (!sql.at_end() && !sql.at('=') && !sql.at('<') && !sql.at('>')) sql.skip();
  return !sql.at_end();
}

bool has_word(Phrase sql, std::string_view word) {
  while (!sql.at_end() && !sql.at(word)) sql.next();
  return !sql.at_end();
}

// Equal for values that their collation takes for equal.
std::string digest_sql(const std::string& value) {
  return "unhex(sha2(weight_string(" + value + "), 256))";
}

}  // namespace

void Rewriter::note_keys(const std::vector<Phrase>& elements) {
  for (Phrase key : elements) {
    if (!key.at_any({"CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT", "SPATIAL"}) ||
        key.has({"CHECK"})) {
      continue;
    }
    while (!key.at_end() && !key.at('(')) key.next();
    bool is_first = true;
    for (Phrase part : key.take_group().take_list()) {
      const std::string name = lower_case(part.take_text().value_or(""));
      indexed_.insert(name);
      if (is_first) leading_.insert(name);
      is_first = false;
    }
  }
}

std::string Rewriter::constraint(Phrase definition) {
  if (const auto plain = unversioned(definition)) return *plain;
  if (definition.at("PERIOD")) {
    if (!to_mysql_) return definition.text();
    definition.accept_phrase({"PERIOD", "FOR"});
    note("the period " + definition.take_name() + " becomes a check of its two columns");
    const std::vector<Phrase> ends = definition.take_group().take_list();
    if (ends.size() != 2) cannot("a period does not have two columns");
    return fmt::format("CHECK ({} < {})", ends[0].text(), ends[1].text());
  }
  std::string name;
  if (definition.accept("CONSTRAINT")) {
    take_condition(definition);
    if (!definition.at_any({"CHECK", "FOREIGN", "PRIMARY", "UNIQUE"}))
      name = definition.take_name();
  }
  if (definition.accept("CHECK")) return check(name, definition);
  if (!definition.accept_phrase({"FOREIGN", "KEY"})) {
    const std::string sql = index(definition);
    return name.empty() || sql.empty() ? sql : "CONSTRAINT " + quote_name(name) + " " + sql;
  }
  const std::string condition = take_condition(definition);
  std::string index_name = definition.at('(') ? "" : definition.take_name();
  // MariaDB names the constraint after its index.
  if (name.empty() && to_mysql_) name.swap(index_name);
  std::string sql =
      name.empty() ? "" : "CONSTRAINT " + quote_name(claim_constraint("FOREIGN KEY", name));
  append(sql, "FOREIGN KEY");
  append(sql, condition);
  if (!index_name.empty()) append(sql, quote_name(index_name));
  append(sql, definition.take());
  definition.accept("REFERENCES");
  return sql + " " + references(definition);
}

// `rest` is at the condition.
std::string Rewriter::check(const std::string& name, Phrase& rest) {
  const Phrase condition = rest.take_group();
  rest.accept("ENFORCED");
  const bool is_off = rest.accept_phrase({"NOT", "ENFORCED"});
  if (is_off && to_mariadb_) {
    note("the check " + name + " is left out, as it is not enforced and MariaDB would enforce it");
    return "";
  }
  std::string sql = expression(condition);
  if (to_mysql_ && !is_condition(condition)) sql = "(" + sql + ") <> 0";
  sql = "CHECK (" + sql + (is_off ? ") NOT ENFORCED" : ")");
  // MySQL makes up a name that no other table has.
  if (name.empty() || (to_mysql_ && number_after("CONSTRAINT_", name))) return sql;
  const bool is_of_table = dialect_.traits().flavor == Flavor::mariadb;
  return "CONSTRAINT " +
         quote_name(is_of_table ? constraint_name(name) : claim_constraint("CHECK", name)) + " " +
         sql;
}

// `rest` is at the parent, which is in the child's database unless it names one.
std::string Rewriter::references(Phrase& rest) {
  std::string sql = "REFERENCES " + take_table(rest, source_.database);
  if (rest.at('(')) append(sql, rest.take());
  while (rest.at_any({"MATCH", "ON"})) {
    if (rest.at("ON")) append(sql, rest.take());
    append(sql, rest.take());
    if (rest.at_any({"SET", "NO"})) append(sql, rest.take());
    append(sql, rest.take());
  }
  return sql;
}

std::string Rewriter::index(Phrase definition) {
  const bool is_unique = definition.at("UNIQUE");
  const bool is_unique_key = is_unique || definition.at("PRIMARY");
  const bool is_hashed =
      to_mysql_ && is_unique && definition.has({"HASH"}) && !equal_ignoring_case(engine_, "MEMORY");
  std::string sql;
  while (
      definition.at_any({"PRIMARY", "UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR", "KEY", "INDEX"})) {
    append(sql, definition.spelling());
    definition.next();
  }
  append(sql, take_condition(definition));
  const std::string name =
      definition.at('(') || definition.at("USING") ? "" : definition.take_name();
  if (!name.empty()) append(sql, quote_name(name));
  if (definition.at_any({"USING", "TYPE"})) {
    definition.next();
    const std::string type = "USING " + std::string{definition.spelling()};
    definition.next();
    append(sql, index_options({type, input_.context}, name));
  }

  std::vector<std::string> parts;
  for (Phrase part : definition.take_group().take_list()) {
    if (is_unique_key && is_needless_row_end(part)) continue;
    if (!part.at('(') || !to_mariadb_) {
      parts.push_back(is_hashed ? hashed_part(part) : expression(part));
      continue;
    }
    const Phrase value = part.take_group();
    if (!is_unique || has_word(value, "ARRAY")) {
      note(fmt::format("the {}index {} is left out, as MariaDB cannot index its expression",
                       is_unique ? "unique " : "", name));
      return "";
    }
    note("the unique index " + name +
         " is on an invisible column, as MariaDB indexes no expression");
    parts.push_back(quote_name(fitted(fmt::format("{}_part_{}", name, parts.size() + 1))));
    added_.push_back(fmt::format("{} binary(32) AS ({}) VIRTUAL INVISIBLE", parts.back(),
                                 digest_sql(expression(value))));
  }
  append(sql, "(" + join(parts, ",") + ")");
  append(sql, index_options(definition, name));
  return sql;
}

std::string Rewriter::index_options(Phrase options, const std::string& name) {
  const bool is_foreign = to_mysql_ || to_mariadb_;
  std::string sql;
  while (!options.at_end()) {
    // On MariaDB's InnoDB, USING HASH makes a unique key of another kind.
    if ((is_foreign || equal_ignoring_case(engine_, "MEMORY")) &&
        options.accept_phrase({"USING", "HASH"})) {
      continue;
    }
    if (!engine_.empty() && options.accept("KEY_BLOCK_SIZE")) {
      options.accept('=');
      options.next();
    } else if (!is_foreign) {
      append(sql, options.take());
    } else if (options.accept_phrase({"WITH", "PARSER"})) {
      note("the index " + name + " finds whole words, without the parser " + options.take_name());
    } else if (options.accept_any({"INVISIBLE", "IGNORED"})) {
      append(sql, to_mysql_ ? "INVISIBLE" : "IGNORED");
    } else if (!options.accept("VISIBLE") && !options.accept_phrase({"NOT", "IGNORED"})) {
      append(sql, options.take());
    }
  }
  return sql;
}

// MariaDB's unique keys may be of any length, and MySQL's may not.
std::string Rewriter::hashed_part(Phrase part) {
  std::string written = part.text();
  const std::string name = part.take_name();
  const auto index = input_.table != nullptr ? input_.table->schema.find(name) : std::nullopt;
  if (!index) return written;
  const ColumnType type = input_.table->schema.columns[*index].type;
  if (type != ColumnType::text && type != ColumnType::binary && type != ColumnType::json)
    return written;
  std::string value = quote_name(name);
  if (part.at('(')) value = "left(" + value + ", " + part.take_group().text() + ")";
  const std::string& collation = input_.table->facts[*index].collation;
  if (type != ColumnType::binary && collation.find("_nopad_") == std::string::npos)
    value = "rtrim(" + value + ")";
  note("a unique key holds a digest of " + name + ", which may be too long for MySQL's keys");
  return "(" + digest_sql(value) + ")";
}

// A name that the server has made up follows its table's, as it would in a RENAME.
std::string Rewriter::constraint_name(const std::string& name) const {
  if (const auto number = number_after(source_.table + "_ibfk_", name))
    return fitted(fmt::format("{}_ibfk_{}", target_.table, *number));
  const auto number = number_after(source_.table + "_chk_", name);
  if (!number || input_.context.flavor == Flavor::mariadb) return name;
  return to_mariadb_ ? fmt::format("CONSTRAINT_{}", *number)
                     : fitted(fmt::format("{}_chk_{}", target_.table, *number));
}

std::string Rewriter::claim_constraint(std::string_view type, const std::string& name) {
  std::string given = constraint_name(name);
  if (input_.taken.contains(constraint_key(type, given))) {
    given = fitted(target_.table + "_" + given);
    note(fmt::format("the constraint {} is named {}, as another table there has that name", name,
                     given));
  }
  result_.constraints.insert(constraint_key(type, given));
  return given;
}

}  // namespace tailrace::mysql::rewrite
