#pragma once

#include "feed/sink_type.h"
#include "feed/source.h"
#include "jobs/service.h"

namespace tailrace::served {

// For a changefeed that has no INTO. `rows` outlives its sinks.
[[nodiscard]] SinkAddress row_sink(RowStream& rows);

// Runs a changefeed into a client's rows until it ends or the client leaves. It reads only tables
// within `streamable`, and refuses one that is named and is not.
void stream_changefeed(Source& source, std::vector<TablePattern> tables, const FeedPlan& plan,
                       const std::vector<TablePattern>& streamable, const std::stop_token& stop);

}  // namespace tailrace::served
