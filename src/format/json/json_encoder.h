#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "format/message.h"

namespace tailrace {

[[nodiscard]] std::unique_ptr<RowEncoder> make_json_encoder(SchemaPtr schema,
                                                            std::string_view topic,
                                                            const MessageShape& shape);

// What an event's message says, in any format. `where` and `set` are JSON objects, the rest text.
using EventFields = std::map<std::string_view, std::string>;
[[nodiscard]] EventFields event_fields(const TableEvent& event, const MessageShape& shape);

// Under `wrapped` and `enriched`: {"ddl": "TRUNCATE t", "topic": "db.t"}, {"scan": "begin",
// "topic": "db.t"} and
// {"gap": "cascade", "topic": "db.t", "where": {"id": 1}}, with `position` and `updated` if the
// shape has them. The other envelopes put the same object under `__crdb__`, where no column can be
// taken for it.
void append_json_event(Buffer& out, const TableEvent& event, const MessageShape& shape);
void append_json_resolved(Buffer& out, Timestamp resolved, std::string_view topic,
                          const MessageShape& shape);

}  // namespace tailrace
