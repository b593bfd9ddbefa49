#pragma once

#include <memory>
#include <string_view>

#include "format/message.h"

namespace tailrace {

[[nodiscard]] std::unique_ptr<RowEncoder> make_json_encoder(SchemaPtr schema,
                                                            std::string_view topic,
                                                            const MessageShape& shape);

// Under `wrapped`: {"ddl": "TRUNCATE t", "topic": "db.t"}, {"scan": "begin", "topic": "db.t"} and
// {"gap": "cascade", "topic": "db.t", "where": {"id": 1}}, with `position` and `updated` if the
// shape has them. The other envelopes put the same object under `__crdb__`, where no column can be
// taken for it.
void append_json_event(Buffer& out, const TableEvent& event, const MessageShape& shape);
void append_json_resolved(Buffer& out, Timestamp resolved, const MessageShape& shape);

}  // namespace tailrace
