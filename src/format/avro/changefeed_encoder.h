#pragma once

#include "format/message.h"

// Avro in CockroachDB's envelopes. `shape` has its registry, and the calls also fail as that does.
namespace tailrace::avro {

[[nodiscard]] std::unique_ptr<RowEncoder> make_changefeed_encoder(SchemaPtr schema,
                                                                  std::string_view topic,
                                                                  const MessageShape& shape);

}  // namespace tailrace::avro
