#include "server/streams/schema_lines.h"

#include "change/position/numbering.h"

namespace tailrace {

void SchemaLines::note_ddl(const TransactionInfo& transaction) {
  last_ddl_ = number_of(transaction);
}

std::optional<std::string> SchemaLines::before(const SchemaPtr& schema, bool is_wide,
                                               const std::string& shown, unsigned first_version) {
  Given& given = given_[schema->name];
  if (given.schema == schema && (given.is_wide || !is_wide)) return std::nullopt;
  given.schema = schema;
  given.is_wide |= is_wide;
  std::string fields = records::fields_json(*schema, dialect_, given.is_wide);
  if (fields == given.fields) return std::nullopt;
  given.fields = std::move(fields);
  given.version = given.version == 0 ? std::max(first_version, 1U) : given.version + 1;
  if (schema->version != 0) given.version = schema->version;
  return records::schema_json({schema->name.database, shown, given.version, last_ddl_},
                              given.fields);
}

}  // namespace tailrace
