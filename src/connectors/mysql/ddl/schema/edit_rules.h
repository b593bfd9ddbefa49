#pragma once

#include <map>
#include <string>

#include "connectors/mysql/ddl/schema/table_edit.h"

// The steps of `apply_edit`, after mysql_prepare_alter_table and mysql_prepare_create_table in the
// servers' sql_table.cc.
namespace tailrace::mysql {

// Gives a new column the charset and the type that it will have in `table`. A `converted_to` that
// is not empty overrides its own charset.
void settle_column(ColumnEdit& edit, const DeclaredTable& table, const std::string& converted_to,
                   const SqlContext& context);

// What CONVERT TO makes of a column that the statement does not name.
void convert_column(DeclaredColumn& column, const std::string& charset, Flavor flavor);

// Beside CONVERT TO, MySQL sizes a TEXT or a BLOB by the column that it replaces.
void keep_blob_size(const DeclaredColumn& old, DeclaredColumn& column);

// Has `after`'s keys, which are still those of `before`, name its columns. True if a column of the
// table's key has gone, or may be NULL now.
bool follow_columns(const DeclaredTable& before, const TableName& name, DeclaredTable& after);

// `after` has its columns, and gets its indexes and foreign keys.
void apply_keys(const DeclaredTable& before, TableEdit& edit, const TableName& name,
                DeclaredTable& after);

}  // namespace tailrace::mysql
