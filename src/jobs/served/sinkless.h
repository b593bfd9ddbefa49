#pragma once

#include "feed/options.h"
#include "jobs/service.h"
#include "source/source.h"

namespace tailrace::served {

// Runs a changefeed into a client's rows until it ends or the client leaves. It reads only tables
// within `streamable`, and refuses one that is named and is not.
void stream_changefeed(Source& source, std::vector<TablePattern> tables, const FeedOptions& options,
                       const std::vector<TablePattern>& streamable, RowStream& rows,
                       const std::stop_token& stop);

}  // namespace tailrace::served
