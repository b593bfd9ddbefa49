#include "connectors/mysql/sink/derived/derived_definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/sink/rewrite/phrase.h"
#include "feed/sink.h"

namespace tailrace::mysql {
namespace {

using rewrite::Phrase;

// A longer text goes outside the row, whose size is limited.
constexpr int longest_varchar = 255;
constexpr int longest_name_characters = 64;

std::string computed_text_type(const Column& column) {
  const int length = column.declared.length;
  return length > 0 && length <= longest_varchar ? fmt::format("varchar({})", length) : "longtext";
}

std::string computed_type(const Column& column, Flavor flavor) {
  const Declaration& declared = column.declared;
  switch (column.type) {
    case ColumnType::signed_integer: return "bigint";
    case ColumnType::unsigned_integer: return "bigint unsigned";
    case ColumnType::year: return "year";
    case ColumnType::bit: return fmt::format("bit({})", std::max(column.bits, 1U));
    case ColumnType::float32: return "float";
    case ColumnType::float64: return "double";
    case ColumnType::decimal:
      return fmt::format("decimal({},{})", declared.precision, declared.scale);
    case ColumnType::text: return computed_text_type(column);
    case ColumnType::binary: return "longblob";
    case ColumnType::enumeration: return "enum('')";
    case ColumnType::set: return "set('')";
    case ColumnType::date: return "date";
    case ColumnType::time: return fmt::format("time({})", declared.scale);
    case ColumnType::datetime: return fmt::format("datetime({})", declared.scale);
    case ColumnType::timestamp: return fmt::format("timestamp({})", declared.scale);
    case ColumnType::json: return flavor == Flavor::mysql ? "json" : "longtext";
    case ColumnType::geometry: return "geometry";
    case ColumnType::vector: return "vector(1)";
    case ColumnType::uuid: return "uuid";
    case ColumnType::inet4: return "inet4";
    case ColumnType::inet6: return "inet6";
  }
  return "";
}

// `definition` is what follows a column's name.
std::string take_bare_type(Phrase& definition) {
  std::string type = definition.take();
  while (true) {
    if (definition.at_any({"UNSIGNED", "ZEROFILL"})) {
      rewrite::append(type, definition.take());
    } else if (definition.accept_phrase({"CHARACTER", "SET"})) {
      rewrite::append(type, "CHARACTER SET " + definition.take());
    } else if (definition.accept("COLLATE")) {
      rewrite::append(type, "COLLATE " + definition.take());
    } else {
      return type;
    }
  }
}

std::set<std::string> other_columns_in(Phrase definition, const std::string& own) {
  std::set<std::string> names;
  while (!definition.at_end()) {
    if (definition.at_quoted() && !definition.at_string()) {
      names.insert(fold_case(definition.take_name()));
    } else {
      definition.next();
    }
  }
  names.erase(own);
  return names;
}

void require_short_name(const std::string& name) {
  if (std::ranges::count_if(name, [](char byte) { return (byte & 0xc0) != 0x80; }) <=
      longest_name_characters)
    return;
  throw Refused{
      fmt::format("the query's column {} has too long a name for a table", quoted_excerpt(name)),
      Fix{"give it a shorter one with AS"}};
}

class DerivedDefinition {
 public:
  DerivedDefinition(const TableDescription& from, const Derivation& derivation)
      : from_{from},
        derivation_{derivation},
        context_{.database = from.schema.name.database, .flavor = from.flavor},
        plain_{rewrite::without_comments(from.create_table, context_)},
        to_{from} {}

  TableDescription build() {
    Phrase sql{plain_, context_};
    while (!sql.at_end() && !sql.at('(')) sql.next();
    std::vector<Phrase> indexes;
    for (Phrase element : sql.take_group().take_list()) {
      if (element.at_quoted()) {
        const std::string name = fold_case(element.take_name());
        columns_.emplace(name, element);
      } else {
        indexes.push_back(element);
      }
    }

    to_.schema = *derivation_.schema;
    to_.facts.clear();
    to_.engine = "InnoDB";
    to_.is_versioned = false;
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < to_.schema.columns.size(); ++i) {
      require_short_name(to_.schema.columns[i].name);
      const std::string name = quote_name(to_.schema.columns[i].name);
      lines.push_back(name + " " + (derivation_.origins[i].empty() ? computed(i) : passed(i)));
    }
    add_indexes(indexes, lines);
    to_.create_table =
        fmt::format("CREATE TABLE {} (\n  {}\n) ENGINE=InnoDB{}",
                    quote_name(from_.schema.name.table), join(lines, ",\n  "), charset_of(sql));
    return std::move(to_);
  }

 private:
  void require_unmasked(const std::string& generated, const std::set<std::string>& inputs) const {
    for (const std::string& input : inputs) {
      if (!derivation_.masked.contains(input)) continue;
      throw Refused{
          fmt::format("{}.{} is generated from {}, which is masked, and may show its values",
                      from_.schema.name.text(), generated, input),
          Fix{"mask or exclude it too, or name it in a query"}};
    }
  }

  [[nodiscard]] bool is_in_key(std::size_t index) const {
    return std::ranges::count(to_.schema.key, index) != 0;
  }

  // MariaDB's JSON is text with a check.
  [[nodiscard]] std::string ending(std::size_t index) const {
    const Column& column = to_.schema.columns[index];
    std::string sql = to_.facts[index].is_nullable ? " NULL" : " NOT NULL";
    if (column.type == ColumnType::json && from_.flavor == Flavor::mariadb)
      sql += " CHECK (json_valid(" + quote_name(column.name) + "))";
    return sql;
  }

  std::string passed(std::size_t index) {
    const std::string& origin = derivation_.origins[index];
    const std::size_t there = from_.schema.find(origin).value();
    Column& column = to_.schema.columns[index];
    Column original = from_.schema.columns[there];
    original.name = column.name;
    column = std::move(original);
    to_.facts.push_back(from_.facts[there]);
    to_.facts.back().is_generated = false;

    Phrase definition = columns_.at(origin);
    const std::set<std::string> others = other_columns_in(definition, origin);
    if (from_.facts[there].is_generated && derivation_.takes_new_columns)
      require_unmasked(origin, others);
    const bool leads_key = !to_.schema.key.empty() && to_.schema.key.front() == index;
    if (!derivation_.is_query && !from_.facts[there].is_generated && others.empty() &&
        (leads_key || !definition.has({"AUTO_INCREMENT"}))) {
      return definition.text();
    }
    column.declared.unlogged.default_value.reset();
    return take_bare_type(definition) + ending(index);
  }

  std::string computed(std::size_t index) {
    Column& column = to_.schema.columns[index];
    column.declared.unlogged.default_value.reset();
    if (!column.labels.empty()) column.labels = {""};
    std::string type = computed_type(column, from_.flavor);
    TableDescription::ColumnFacts facts{.data_type = type.substr(0, type.find_first_of("( ")),
                                        .scale = column.declared.scale,
                                        .is_nullable = !is_in_key(index)};
    column.declared.type = facts.data_type;
    if (facts.data_type == "varchar" || facts.data_type == "longtext") {
      const std::string_view charset = column.charset.is_utf8() ? "utf8mb4" : column.charset.name();
      type += fmt::format(" CHARACTER SET {}", charset);
      if (is_in_key(index) || column.type == ColumnType::json) {
        facts.collation = fmt::format("{}_bin", charset);
        type += " COLLATE " + facts.collation;
      }
    }
    to_.facts.push_back(std::move(facts));
    return type + ending(index);
  }

  // An index part in the derived table's words. Empty if that has no such column to index.
  [[nodiscard]] std::string part_of(Phrase part) const {
    if (!part.at_quoted()) return "";
    const std::string name = fold_case(part.take_name());
    const auto passed = std::ranges::find(derivation_.origins, name);
    if (passed != derivation_.origins.end())
      return quote_name(to_.schema.columns[passed - derivation_.origins.begin()].name) +
             part.text();
    const std::optional<std::size_t> masked =
        derivation_.is_query ? std::nullopt : to_.schema.find(name);
    return masked && to_.facts[*masked].data_type == "varchar" ? quote_name(name) : "";
  }

  // None is unique but the key, as a change to the source's is not repeated.
  void add_indexes(const std::vector<Phrase>& indexes, std::vector<std::string>& lines) const {
    std::vector<std::string> key;
    for (const std::size_t index : to_.schema.key)
      key.push_back(quote_name(to_.schema.columns[index].name));
    std::vector<std::string> others;
    for (Phrase index : indexes) {
      const bool is_primary = index.accept("PRIMARY");
      index.accept("UNIQUE");
      if (!index.accept("KEY") || index.has({"HASH"})) continue;
      const std::string name = index.at_quoted() ? index.take_name() : "";
      std::vector<std::string> parts;
      for (const Phrase& part : index.take_group().take_list()) parts.push_back(part_of(part));
      parts.erase(std::ranges::find(parts, ""), parts.end());
      if (is_primary) keep_prefixes(parts, key);
      if (!is_primary && !parts.empty() && parts != key)
        others.push_back(fmt::format("KEY {} ({})", quote_name(name), join(parts, ",")));
    }
    if (!key.empty()) lines.push_back("PRIMARY KEY (" + join(key, ",") + ")");
    lines.insert(lines.end(), others.begin(), others.end());
  }

  static void keep_prefixes(const std::vector<std::string>& parts, std::vector<std::string>& key) {
    for (std::size_t i = 0; i < std::min(parts.size(), key.size()); ++i) {
      if (parts[i].starts_with(key[i])) key[i] = parts[i];
    }
  }

  static std::string charset_of(Phrase options) {
    std::string sql;
    while (!options.at_end() && !options.at("PARTITION")) {
      const bool is_charset = options.at("CHARSET");
      if (!options.accept_any({"CHARSET", "COLLATE"})) {
        options.skip();
      } else if (options.accept('=')) {
        sql += (is_charset ? " DEFAULT CHARSET=" : " COLLATE=") + options.take();
      }
    }
    return sql;
  }

  const TableDescription& from_;
  const Derivation& derivation_;
  SqlContext context_;
  std::string plain_;
  std::map<std::string, Phrase> columns_;  // What follows each name, which is in lower case here.
  TableDescription to_;
};

}  // namespace

TableDescription derived_description(const TableDescription& from, const Derivation& derivation) {
  return DerivedDefinition{from, derivation}.build();
}

}  // namespace tailrace::mysql
