#pragma once

#include <boost/json/value.hpp>

#include "connectors/mysql/source/schema/known_tables.h"

// Definitions as a checkpoint has them; see docs/store.md. Readers throw for what is malformed.
namespace tailrace::mysql {

// One that DDL cannot be applied to.
[[nodiscard]] boost::json::value table_to_json(const TableDefinition& table);
[[nodiscard]] TableDefinition table_from_json(const boost::json::value& record);

// Any other table. A column that `filter` conceals loses the text of a literal default, as a sink
// may keep the checkpoint. No later DDL needs that text.
[[nodiscard]] boost::json::value known_to_json(const TableName& name, const KnownTable& table,
                                               const TableFilter& filter = {});
[[nodiscard]] KnownTable known_from_json(const boost::json::value& record);

[[nodiscard]] boost::json::value key_to_json(const ForeignKey& key);
[[nodiscard]] ForeignKey key_from_json(const boost::json::value& key);

}  // namespace tailrace::mysql
