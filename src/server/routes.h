#pragma once

#include "jobs/service.h"
#include "server/guards.h"
#include "server/http/exchange.h"

namespace tailrace {

// Answers one request. `service` is used only for a client that was admitted, so it may be
// destroyed once the server has drained.
void route(http::Exchange& exchange, const Guards& guards, Service* service);

}  // namespace tailrace
