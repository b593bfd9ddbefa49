#include <fmt/core.h>

#include "connectors/mysql/client/selected_value.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/bare_uuids.h"
#include "copy/verify/compared_table.h"

// The digest is the start of the SHA-256 of the row's bytes; MySQL 9.6 has neither MD5 nor SHA-1
// built in. The bytes are fields with commas between, and can be read back in only one way: a field
// says whether it is NULL, and one that may hold a comma has a fixed size, its size before it, or
// an end that shows. No collation or charset is applied to them.
namespace tailrace::migrate {
namespace {

// What both sides must agree on.
struct Framing {
  bool is_nullable = false;
  bool has_same_labels = false;
  bool is_bare_uuid = false;
  // Of MySQL's JSON, which is too slow to print once more for its size.
  std::string types_sql;
};

std::string field_sql(const Column& column, const Framing& framing) {
  std::string name = mysql::quote_name(column.name);
  const auto sized = [](const std::string& text) { return fmt::format("LENGTH({0}), {0}", text); };
  switch (column.type) {
    case ColumnType::float32:
    case ColumnType::float64: return "POINT(" + name + ", 0)";  // Its bits; digits are slow.
    case ColumnType::timestamp: return "IFNULL(UNIX_TIMESTAMP(" + name + "), 0)";
    case ColumnType::enumeration:
    case ColumnType::set:
      if (framing.has_same_labels) return mysql::select_sql(column);
      return mysql::select_sql(column) + " = 0, " + sized(mysql::label_text_sql(column, name));
    case ColumnType::uuid:
      if (framing.is_bare_uuid) return sized("REPLACE(CAST(" + name + " AS CHAR), '-', '')");
      [[fallthrough]];
    case ColumnType::inet4:
    case ColumnType::inet6: return sized("CAST(" + name + " AS CHAR)");
    case ColumnType::json:
      return framing.types_sql.empty() ? sized(name) : name + ", " + framing.types_sql;
    case ColumnType::text:
    case ColumnType::binary:
    case ColumnType::geometry: return sized(name);
    case ColumnType::vector: return sized("CAST(" + name + " AS BINARY)");
    default: return mysql::select_sql(column);
  }
}

// CONCAT_WS leaves NULLs out.
void add_field(std::string& fields, const Column& column, const Framing& framing) {
  if (framing.is_nullable) fields += ", ISNULL(" + mysql::quote_name(column.name) + ")";
  fields += ", " + field_sql(column, framing);
}

std::string digest_sql(const std::string& fields) {
  return fmt::format(
      "CAST(CONV(LEFT(SHA2(CONCAT_WS(CAST(',' AS BINARY){}), 256), 16), 16, 10) AS UNSIGNED)",
      fields);
}

}  // namespace

DigestSql digest_of(const TableDescription& source, const TableDescription& target,
                    std::span<const ColumnPair> columns, const mysql::JsonShapes& shapes) {
  std::string on_source;
  std::string on_target;
  for (const ColumnPair& pair : columns) {
    const Column& ours = source.schema.columns[pair.source];
    const Column& theirs = target.schema.columns[pair.target];
    const TableDescription::ColumnFacts& our_facts = source.facts[pair.source];
    const TableDescription::ColumnFacts& their_facts = target.facts[pair.target];
    const Framing framing{
        .is_nullable = our_facts.is_nullable || their_facts.is_nullable,
        .has_same_labels = ours.labels == theirs.labels && !our_facts.has_doubtful_labels &&
                           !their_facts.has_doubtful_labels,
        .is_bare_uuid = mysql::holds_bare_uuids(theirs),
        .types_sql = is_binary_json(our_facts) && is_binary_json(their_facts)
                         ? shapes.types_sql(pair.source, mysql::quote_name(ours.name))
                         : ""};
    add_field(on_source, ours, framing);
    add_field(on_target, theirs, framing);
  }
  return {digest_sql(on_source), digest_sql(on_target)};
}

}  // namespace tailrace::migrate
