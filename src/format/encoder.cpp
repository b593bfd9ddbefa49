#include "format/encoder.h"

#include <tuple>
#include <utility>

#include "format/csv/csv_encoder.h"
#include "format/debezium/debezium_encoder.h"
#include "format/json/json_encoder.h"
#include "format/maxwell/maxwell_encoder.h"

namespace tailrace {

std::unique_ptr<RowEncoder> make_row_encoder(SchemaPtr schema, std::string_view topic,
                                             const MessageShape& shape) {
  if (shape.format == Format::csv) return make_csv_encoder(std::move(schema));
  if (shape.envelope == Envelope::debezium) {
    return debezium::make_encoder(std::move(schema), debezium::Config::of(shape.envelope_config));
  }
  if (shape.envelope == Envelope::maxwell) {
    return maxwell::make_encoder(std::move(schema), maxwell::Config::of(shape.envelope_config));
  }
  return make_json_encoder(std::move(schema), topic, shape);
}

std::set<std::string> borrowed_topics(const MessageShape& shape, const TableName& table) {
  if (shape.envelope == Envelope::debezium) {
    return {debezium::Config::of(shape.envelope_config).topic_of(table)};
  }
  const maxwell::Config config = maxwell::Config::of(shape.envelope_config);
  return {config.topic_of(table, "insert"), config.topic_of(table, "update"),
          config.topic_of(table, "delete")};
}

void check_envelope_config(const MessageShape& shape) {
  if (shape.envelope == Envelope::debezium) {
    std::ignore = debezium::Config::of(shape.envelope_config);
  } else if (shape.envelope == Envelope::maxwell) {
    std::ignore = maxwell::Config::of(shape.envelope_config);
  } else {
    throw UsageError{"the option envelope_config needs envelope = 'debezium' or 'maxwell'",
                     Fix{"add that, or leave it out"}};
  }
}

}  // namespace tailrace
