// What follows a column's type.
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/ddl/schema/syntax.h"

namespace tailrace::mysql::syntax {
namespace {

using Default = DeclaredColumn::Default;

bool accept_now(SqlTokens& sql) {
  if (!sql.accept_any({"CURRENT_TIMESTAMP", "NOW", "LOCALTIME", "LOCALTIMESTAMP"})) return false;
  if (sql.at('(')) take_brackets(sql);
  return true;
}

// The tokenizer splits `1.5e-3` at its point and its sign.
std::string take_number(SqlTokens& sql) {
  std::string text;
  const char* end = nullptr;
  const auto goes_on = [&] {
    if (sql.at_end() || (end != nullptr && sql.spelling().data() != end)) return false;
    const bool is_exponent = text.ends_with('e') || text.ends_with('E');
    return sql.at('.') || (is_exponent && (sql.at('-') || sql.at('+'))) ||
           (sql.at_word() && is_made_of(sql.spelling(), ""));
  };
  for (; goes_on(); sql.next()) {
    text += sql.spelling();
    end = sql.spelling().data() + sql.spelling().size();
  }
  if (text.empty()) unexpected(sql);
  return text;
}

// A call, a name, or a literal that starts with a word, as `b'01'` does.
std::string take_operand(SqlTokens& sql) {
  std::string text;
  const auto take_word = [&] { text += (text.empty() ? "" : " ") + take_identifier(sql); };
  if (sql.at_any({"CASE", "INTERVAL"})) unexpected(sql);
  if (sql.accept_phrase({"NEXT", "VALUE", "FOR"})) text = "next value for";
  while (sql.accept('@')) text += '@';
  take_word();
  if (sql.at('(')) return text + " ( " + take_brackets(sql) + " )";
  // A charset's name may come before any literal.
  const bool has_introducer = text.starts_with('_');
  if (has_introducer && sql.at_word() && is_digit(sql.spelling()[0])) take_word();
  if (has_introducer && sql.at_any({"X", "B"})) take_word();
  while (sql.at_string()) text += " " + to_hex(sql.take_string());
  return text;
}

// The server takes a check for JSON's if it begins with json_valid.
bool is_json_check(const std::string& check) {
  const std::size_t start = std::min(check.find_first_not_of("( "), check.size());
  const std::string text = lower_case(check.substr(start));
  return text.starts_with("json_valid (") && text.find(" or ") == std::string::npos;
}

class ColumnAttributes {
 public:
  ColumnAttributes(SqlTokens& sql, const TableName& table, ColumnEdit& own, TableEdit& edit)
      : sql_{sql}, table_{table}, own_{own}, column_{own.column}, edit_{edit} {}

  void read() {
    const bool is_serial = sql_.at("SERIAL");
    read_type(sql_, own_);
    column_.is_unsigned |= is_serial;
    if (is_serial) make_serial();
    while (accept_value_rule() || accept_constraint() || accept_generation() || accept_other()) {
    }
    if (!sql_.context().explicit_defaults && column_.type == "timestamp" && !says_null_ &&
        column_.generated.empty()) {
      column_.not_null = true;
    }
    if (is_primary_) add_index(DeclaredIndex::Kind::primary);
    if (is_unique_ && (!is_primary_ || !is_mariadb())) add_index(DeclaredIndex::Kind::unique);
    if (reference_) read_reference(*reference_, table_, key_, key_.key.name, edit_);
  }

 private:
  [[nodiscard]] bool is_mariadb() const { return sql_.context().flavor == Flavor::mariadb; }

  void make_serial() { column_.not_null = column_.is_auto_increment = is_unique_ = true; }

  void add_index(DeclaredIndex::Kind kind) {
    edit_.indexes.push_back(
        {DeclaredIndex{.kind = kind, .parts = {{column_.name}}}, own_.is_conditional});
  }

  bool accept_value_rule() {
    if (sql_.accept_phrase({"NOT", "NULL"})) {
      sql_.accept("ENABLE");
      column_.not_null = true;
    } else if (sql_.accept("NULL")) {
      says_null_ = true;
      column_.not_null = false;
    } else if (sql_.accept("DEFAULT")) {
      read_default(sql_, column_);
    } else if (sql_.accept_phrase({"ON", "UPDATE"})) {
      if (!accept_now(sql_)) unexpected(sql_);
      column_.is_set_on_update = true;
    } else if (sql_.accept("AUTO_INCREMENT")) {
      column_.not_null = column_.is_auto_increment = true;
    } else if (sql_.accept_phrase({"SERIAL", "DEFAULT", "VALUE"})) {
      make_serial();
    } else {
      return false;
    }
    return true;
  }

  bool accept_constraint() {
    std::string name;
    if (sql_.accept("CONSTRAINT") && !sql_.at_any({"CHECK", "REFERENCES"}))
      name = take_identifier(sql_);
    if (sql_.accept("CHECK")) {
      const std::string check = take_brackets(sql_);
      column_.is_json = is_mariadb() && is_json_check(check);
    } else if (sql_.accept("REFERENCES")) {
      // Its index follows the column's own. MySQL 8 reads the clause, and ignores it.
      if (is_mariadb() || sql_.context().version >= 90000) reference_ = sql_;
      key_ = {ForeignKey{.name = name, .columns = {column_.name}}, own_.is_conditional, true};
      ForeignKey passed;
      take_reference(sql_, table_, passed);
    } else if (sql_.accept_phrase({"PRIMARY", "KEY"}) || sql_.accept("KEY")) {
      is_primary_ = true;
      column_.not_null |= is_mariadb();  // Even if IF NOT EXISTS leaves the key out.
    } else if (sql_.accept("UNIQUE")) {
      sql_.accept("KEY");
      is_unique_ = true;
    } else {
      return sql_.accept("ENFORCED") || sql_.accept_phrase({"NOT", "ENFORCED"});
    }
    return true;
  }

  bool accept_generation() {
    sql_.accept_phrase({"GENERATED", "ALWAYS"});
    if (sql_.accept_phrase({"WITH", "SYSTEM", "VERSIONING"})) {
      edit_.is_versioned = true;
    } else if (!sql_.accept("AS")) {
      return sql_.accept_any({"VIRTUAL", "STORED", "PERSISTENT"}) ||
             sql_.accept_phrase({"WITHOUT", "SYSTEM", "VERSIONING"});
    } else if (sql_.accept("ROW")) {
      if (sql_.at("END")) edit_.row_end = column_.name;
      column_.generated = "row " + lower_case(take_identifier(sql_));
      column_.not_null = true;
    } else {
      column_.generated = take_brackets(sql_);
    }
    return true;
  }

  bool accept_other() {
    if (sql_.accept_any({"COMMENT", "COLUMN_FORMAT", "STORAGE", "SRID", "ENGINE_ATTRIBUTE",
                         "SECONDARY_ENGINE_ATTRIBUTE"})) {
      skip_value(sql_);
      return true;
    }
    return accept_charset(sql_, column_.charset) || accept_engine_option(sql_) ||
           sql_.accept_any({"VISIBLE", "INVISIBLE", "COMPRESSED"}) ||
           sql_.accept_phrase({"NOT", "SECONDARY"});
  }

  SqlTokens& sql_;
  const TableName& table_;
  ColumnEdit& own_;
  DeclaredColumn& column_;
  TableEdit& edit_;
  bool says_null_ = false;
  bool is_primary_ = false;
  bool is_unique_ = false;
  std::optional<SqlTokens> reference_;
  ForeignKeyEdit key_;
};

}  // namespace

void read_default(SqlTokens& sql, DeclaredColumn& column) {
  std::string& text = column.default_text = "";
  column.default_kind = Default::literal;
  if (sql.accept("NULL")) {
    column.default_kind = Default::none;
  } else if (accept_now(sql)) {
    column.default_kind = Default::now;
  } else if (sql.at_any({"TRUE", "FALSE"})) {
    text = sql.at("TRUE") ? "1" : "0";
    sql.next();
  } else if (sql.at_string()) {
    while (sql.at_string()) text += sql.take_string();
    text = Charset{}.to_utf8(sql.context().charset.to_utf8(text));
  } else if (sql.at('-') || sql.at('+') || sql.at('.') ||
             (sql.at_word() && is_digit(sql.spelling()[0]))) {
    if (sql.accept('-')) text = "-";
    sql.accept('+');
    text += take_number(sql);
    if (text.starts_with("0x") || text.starts_with("0b")) column.default_kind = Default::expression;
  } else {
    column.default_kind = Default::expression;
    text = sql.at('(') ? take_brackets(sql) : take_operand(sql);
  }
}

void read_column(SqlTokens& sql, const TableName& table, ColumnEdit column, TableEdit& edit) {
  column.column.name = take_identifier(sql);
  ColumnAttributes{sql, table, column, edit}.read();
  column.is_first = sql.accept("FIRST");
  if (sql.accept("AFTER")) column.after = take_identifier(sql);
  edit.columns.push_back(std::move(column));
}

}  // namespace tailrace::mysql::syntax
