#pragma once

#include <memory>
#include <string_view>

#include "format/encoder.h"

namespace tailrace {

[[nodiscard]] std::unique_ptr<RowEncoder> make_json_encoder(SchemaPtr schema,
                                                            std::string_view topic,
                                                            const MessageShape& shape);

}  // namespace tailrace
