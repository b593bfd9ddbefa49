#include <fmt/core.h>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/sink/bare_uuids.h"
#include "connectors/mysql/sink/rewrite/rewriter.h"

namespace tailrace::mysql::rewrite {
namespace {

// A DEFAULT's value has no end of its own.
Phrase take_default(Phrase& rest) {
  return rest.take_until({"NOT",        "NULL",      "ON",        "AUTO_INCREMENT", "UNIQUE",
                          "PRIMARY",    "KEY",       "COMMENT",   "CHECK",          "CONSTRAINT",
                          "REFERENCES", "COLLATE",   "CHARACTER", "CHARSET",        "INVISIBLE",
                          "VISIBLE",    "FIRST",     "AFTER",     "WITH",           "WITHOUT",
                          "COMPRESSED", "DEFAULT",   "SERIAL",    "COLUMN_FORMAT",  "STORAGE",
                          "SRID",       "GENERATED", "AS",        "REMOVE"});
}

// MariaDB's types that MySQL holds as their text.
std::string_view text_type_for(std::string_view type) {
  if (type == "uuid") return "char(36)";
  if (type == "inet4") return "varchar(15)";
  return type == "inet6" ? "varchar(45)" : "";
}

// MySQL takes only an expression as the default of these.
bool is_large_type(std::string_view type) {
  return type == "json" || type == "long" || type.starts_with("geom") ||
         std::ranges::any_of(Keywords{"text", "blob", "point", "linestring", "polygon"},
                             [&](std::string_view end) { return type.ends_with(end); });
}

bool is_literal(Phrase value) {
  if (value.accept_any({"NULL", "TRUE", "FALSE"})) return value.at_end();
  if (!value.accept('-')) value.accept('+');
  if (value.at_end()) return false;
  if (is_digit(value.spelling().front()) || value.at('.')) {
    const std::string number = value.text();
    return parse_number<double>(number) || number.starts_with("0x") || number.starts_with("0b");
  }
  if (value.at_word()) value.next();  // An introducer, X, B, N or DATE.
  if (!value.at_string()) return false;
  while (value.at_string()) value.next();
  return value.at_end();
}

std::string label_literal(const Column& column, const std::string& bytes) {
  const bool is_binary = column.type == ColumnType::binary || column.charset.is_binary();
  return is_binary && !bytes.empty() ? "X'" + to_hex(bytes) + "'" : quote_text(bytes);
}

// SHOW CREATE TABLE rounds a FLOAT to six digits, and has `?` for what three bytes of UTF-8 cannot
// hold. The description has the true value. Empty if the one that is `shown` will do.
std::string exact_default(const Column& column, const std::string& shown) {
  const std::optional<ColumnDefault>& exact = column.declared.unlogged.default_value;
  if (!exact || is_large_type(column.declared.type)) return "";
  if (column.type == ColumnType::float32 && !column.declared.unlogged.has_fixed_digits)
    return fmt::format("{}", exact->scalar.as_double());
  const bool is_text = column.type == ColumnType::text || !column.labels.empty();
  const bool is_binary =
      column.type == ColumnType::binary || (is_text && column.charset.is_binary());
  const bool is_doubtful = is_text && (shown.find('?') != std::string::npos || shown[0] != '\'');
  return (is_binary || is_doubtful) && !exact->bytes.empty() ? label_literal(column, exact->bytes)
                                                             : "";
}

// Whether a check says that `column` holds JSON, and if so whether that is all that it says.
std::optional<bool> checks_json(const std::string& column, Phrase condition) {
  if (!condition.accept("JSON_VALID") || !condition.at('(')) return std::nullopt;
  Phrase argument = condition.take_group();
  if (!equal_ignoring_case(argument.take_text().value_or(""), column) || !argument.at_end())
    return std::nullopt;
  if (condition.at_end()) return true;
  return condition.at("AND") && !condition.has({"OR", "XOR"}) ? std::optional{false} : std::nullopt;
}

}  // namespace

std::string Rewriter::column(Phrase definition, std::string former_name) {
  ColumnHead head{definition.take_name(), std::move(former_name)};
  if (input_.table != nullptr) {
    const TableSchema& schema = input_.table->schema;
    if (const auto index = schema.find(head.name)) {
      head.described = &schema.columns[*index];
      if (to_mariadb_ && definition.has({"AS"}) && std::ranges::count(schema.key, *index) != 0)
        cannot("its key has the generated column " + head.name + ", which MariaDB does not allow");
    }
  }
  std::string sql = quote_name(head.name);
  append(sql, column_type(head, definition));
  const Phrase all = definition;
  while (!definition.at_end()) append(sql, column_attribute(head, definition, all));
  return sql;
}

std::string Rewriter::column_type(ColumnHead& head, Phrase& definition) {
  head.type = lower_case(definition.spelling());
  std::string widened = widened_type(head, definition);
  std::string type{definition.spelling()};
  definition.next();
  if (head.type == "national") append(type, definition.take());
  const std::string arguments = definition.at('(') ? definition.take() : "";
  if (!widened.empty()) return widened;
  if (head.described != nullptr && !head.described->labels.empty()) {
    std::vector<std::string> labels;
    for (const std::string& label : head.described->labels)
      labels.push_back(label_literal(*head.described, label));
    return type + "(" + join(labels, ",") + ")";
  }
  if (to_mariadb_ && head.type == "geomcollection") return "geometrycollection";
  if (to_mariadb_ && head.type == "json")
    note("JSON is text on MariaDB, which compares and sorts it as text");
  if (!to_mysql_) return type + arguments;

  if (head.type == "uuid" && !definition.has({"AS"}) && loses_dashes(head)) {
    note("uuid columns become char(32) and lose their dashes, as Django has them on MySQL");
    head.is_bare_uuid = true;
    return "char(32)";  // With the table's collation, or Django's later foreign keys would not fit.
  }
  if (const std::string_view text = text_type_for(head.type); !text.empty()) {
    note(fmt::format("{} columns become {}, which takes any text", head.type, text));
    // Hex digits are equal in either case.
    return std::string{text} + " CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci";
  }
  if (head.type != "json" && (head.type != "longtext" || !becomes_json(head.name, definition)))
    return type + arguments;
  const Charset charset = head.described != nullptr ? head.described->charset : Charset{};
  if (indexed_.contains(lower_case(head.name)) || !charset.is_utf8()) {
    note("the JSON column " + head.name + " stays text, for its index or its charset");
    return head.type = "longtext";
  }
  note("JSON columns become MySQL's JSON, which keeps neither spacing nor the order of keys");
  return head.type = "json";
}

bool Rewriter::loses_dashes(const ColumnHead& head) const {
  if (input_.table != nullptr) return input_.table->has_django_uuids;
  if (!input_.find_copy) return false;
  // A column keeps the form that its rows have.
  const auto copy = head.former_name.empty() ? std::nullopt : input_.find_copy(target_);
  if (const auto index = copy ? copy->schema.find(head.former_name) : std::nullopt)
    return holds_bare_uuids(copy->schema.columns[*index]);
  return input_.find_copy(input_.renames.of({source_.database, django_table})).has_value();
}

bool Rewriter::becomes_json(const std::string& name, Phrase attributes) const {
  return attributes.skip_past("CHECK") && checks_json(name, attributes.take_group()).has_value();
}

std::string Rewriter::column_attribute(const ColumnHead& head, Phrase& rest, const Phrase& all) {
  if (const auto plain = unversioned(rest)) return *plain;
  const bool is_foreign = to_mysql_ || to_mariadb_;
  const bool is_new_json = to_mysql_ && head.type == "json";
  if (rest.accept_phrase({"CHARACTER", "SET"}) || rest.accept_phrase({"CHAR", "SET"}) ||
      rest.accept("CHARSET")) {
    const std::string name = rest.take_name();
    return is_new_json ? "" : charset(name, all.has({"COLLATE", "BINARY"}));
  }
  if (rest.accept("COLLATE")) {
    const std::string name = rest.take_name();
    // SHOW CREATE TABLE has it without a charset where the column has taken it from its table.
    const bool is_inherited = head.described != nullptr && !all.has({"CHARACTER"});
    return is_new_json || is_inherited ? "" : "COLLATE " + collation(name);
  }
  if (rest.at_phrase({"SERIAL", "DEFAULT"}) || rest.at_any({"AFTER", "COMMENT"})) {
    const std::string word = rest.take();
    return word + " " + rest.take();
  }
  if (rest.accept("DEFAULT")) return default_value(head, take_default(rest));
  if (rest.accept("AS"))
    return rest.at('(') ? "AS (" + expression(rest.take_group()) + ")" : std::string{"AS"};
  if (rest.at("AUTO_INCREMENT") && !all.has({"KEY", "UNIQUE"})) key_auto_increment(head.name);
  if (rest.accept("REFERENCES")) {
    const std::string parent = references(rest);
    // MySQL before 9 reads this, and makes nothing of it.
    if (input_.context.flavor == Flavor::mariadb || input_.context.version >= 90000)
      added_.push_back("FOREIGN KEY (" + quote_name(head.name) + ") " + parent);
    return "";
  }
  if (rest.at_any({"CONSTRAINT", "CHECK"})) {
    const bool is_named = rest.accept("CONSTRAINT") && !rest.at_any({"CHECK", "REFERENCES"});
    const std::string name = is_named ? rest.take_name() : "";
    if (!rest.accept("CHECK")) return "";
    const bool is_implied =
        is_new_json && checks_json(head.name, Phrase{rest}.take_group()).value_or(false);
    std::string sql = check(name, rest);
    if (!is_foreign) return sql;
    // MySQL lets a column's check name no other column, and MariaDB lets it have no name.
    if (!is_implied && !sql.empty()) added_.push_back(std::move(sql));
    return "";
  }
  if (!is_foreign) return rest.take();

  if (rest.accept("PERSISTENT")) return "STORED";
  if (rest.accept_any({"COMPRESSED", "REF_SYSTEM_ID"})) {
    if (rest.accept('=')) rest.next();
    return "";
  }
  if (rest.accept_any({"COLUMN_FORMAT", "STORAGE"})) {
    rest.next();
    return "";
  }
  if (rest.accept("VISIBLE")) return "";
  if (rest.accept("SRID")) {
    note(head.name + " takes any SRID, and not only " + rest.take());
    return "";
  }
  if (to_mariadb_ && all.has({"AS"})) {
    if (rest.accept_phrase({"NOT", "NULL"})) {
      note("the generated column " + head.name + " may be NULL, as all are on MariaDB");
      return "";
    }
    if (rest.accept("NULL")) return "";
  }
  return rest.take();
}

std::string Rewriter::default_value(const ColumnHead& head, Phrase value) {
  if (head.is_bare_uuid && !value.at("NULL"))
    return "DEFAULT (lower(replace(" + expression(value) + ", '-', '')))";
  if (head.described != nullptr) {
    const std::string exact = exact_default(*head.described, value.text());
    if (!exact.empty()) return "DEFAULT " + exact;
  }
  if (!to_mysql_) return "DEFAULT " + expression(value);

  for (Phrase ahead = value; !ahead.at_end(); ahead.next()) {
    if (!ahead.at_any({"NEXTVAL", "LASTVAL"}) && !ahead.at_phrase({"VALUE", "FOR"})) continue;
    note(head.name + " has no default, as MySQL has no sequences");
    return "";
  }
  if (value.text().starts_with("'0000-00-00"))
    note("a default is a zero date, which needs an sql_mode without MySQL's usual NO_ZERO_DATE");
  if (Phrase ahead = value; ahead.at('(')) {
    const Phrase inside = ahead.take_group();
    if (ahead.at_end()) value = inside;
  }
  Phrase after_clock = value;
  after_clock.take();
  const bool is_clock = value.at_any({"CURRENT_TIMESTAMP", "NOW", "LOCALTIME", "LOCALTIMESTAMP"}) &&
                        after_clock.at_end();
  const bool is_bare = is_clock
                           ? head.type == "datetime" || head.type == "timestamp"
                           : is_literal(value) && (!is_large_type(head.type) || value.at("NULL"));
  if (is_bare && is_clock && head.described != nullptr) {
    // MariaDB lets the clock have fewer digits than its column.
    return fmt::format("DEFAULT CURRENT_TIMESTAMP({})", head.described->declared.scale);
  }
  return is_bare ? "DEFAULT " + value.text() : "DEFAULT (" + expression(value) + ")";
}

}  // namespace tailrace::mysql::rewrite
