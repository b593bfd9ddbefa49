#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "change/foreign_key.h"
#include "change/table_schema.h"

namespace tailrace::mysql {

class SqlTokens;

// Reads what follows REFERENCES.
void take_reference(SqlTokens& sql, const TableName& child, ForeignKey& key);

// The keys that act, among those that the rest of a CREATE TABLE or an ALTER TABLE gives to
// `table`.
[[nodiscard]] std::vector<ForeignKey> read_foreign_keys(SqlTokens sql, const TableName& table);

}  // namespace tailrace::mysql
