#include "cli/registry/registry.h"

#include "feed/sink_type.h"
#include "feed/source.h"
#include "format/message.h"

// Calls a function that a connector defines, so that its one line here needs no header.
#define FROM(Type, function) \
  [] {                       \
    extern Type function();  \
    return function();       \
  }()

namespace tailrace {

void register_connectors() {
  source_types() = {
      FROM(SourceType, mysql_source_type),
      FROM(SourceType, maxscale_source_type),
  };
  sink_types() = {
      FROM(SinkType, storage_sink_type), FROM(SinkType, iceberg_sink_type),
      FROM(SinkType, kafka_sink_type),   FROM(SinkType, webhook_sink_type),
      FROM(SinkType, mysql_sink_type),
  };
  format_types() = {
      FROM(FormatType, json_format_type),    FROM(FormatType, csv_format_type),
      FROM(FormatType, avro_format_type),    FROM(FormatType, debezium_format_type),
      FROM(FormatType, maxwell_format_type), FROM(FormatType, parquet_format_type),
  };
}

}  // namespace tailrace
