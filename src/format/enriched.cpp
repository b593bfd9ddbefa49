#include "format/enriched.h"

namespace tailrace {

// Consumers may require every field of CockroachDB's, so those about its nodes are there, empty.
std::vector<SourceField> source_fields(const TableSchema& schema, const MessageShape& shape) {
  using enum SourceField::Kind;
  return {{"changefeed_sink", text, std::string{shape.sink_kind}},
          {"cluster_id"},
          {"cluster_name"},
          {"database_name", text, schema.name.database},
          {"db_version"},
          {"job_id", text, std::to_string(shape.job_id)},
          {"mvcc_timestamp", timestamp, "", shape.mvcc_timestamp},
          {"node_id"},
          {"node_name"},
          {"origin", text, schema.flavor == Flavor::mysql ? "mysql" : "mariadb"},
          {"primary_keys", key_names},
          {"schema_name", text, schema.name.database},
          {"source_node_locality"},
          {"table_name", text, schema.name.table},
          {"ts_hlc", timestamp, "", shape.updated},
          {"ts_ns", nanoseconds, "", shape.updated}};
}

}  // namespace tailrace
