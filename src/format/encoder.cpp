#include "format/encoder.h"

#include <utility>

#include "format/csv/csv_encoder.h"
#include "format/json/json_encoder.h"

namespace tailrace {

std::unique_ptr<RowEncoder> make_row_encoder(SchemaPtr schema, std::string_view topic,
                                             const MessageShape& shape) {
  if (shape.format == Format::csv) return make_csv_encoder(std::move(schema));
  return make_json_encoder(std::move(schema), topic, shape);
}

}  // namespace tailrace
