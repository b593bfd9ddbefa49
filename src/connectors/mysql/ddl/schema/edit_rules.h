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

// `after` has its columns, and gets its indexes and foreign keys.
void apply_keys(const DeclaredTable& before, TableEdit& edit, const TableName& name,
                DeclaredTable& after);

}  // namespace tailrace::mysql
