#pragma once

#include "jobs/service.h"
#include "server/http/exchange.h"

namespace tailrace {

// POST /api/v1/sql: one JSON result, or the lines of a changefeed without a sink.
void answer_sql(Service& service, http::Exchange& exchange);

}  // namespace tailrace
