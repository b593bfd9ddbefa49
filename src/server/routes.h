#pragma once

#include "jobs/service.h"
#include "server/guards.h"
#include "server/http/exchange.h"
#include "server/streams/http_stream.h"

namespace tailrace {

// What the routes lead to. Only clients that were admitted use the service and the sources, so
// those may be destroyed once the server has drained.
struct Offer {
  const Guards& guards;
  Service* service = nullptr;  // Null in cdc-funnel's place, where there are only streams.
  HttpStreams& streams;
};

// Answers one request.
void route(http::Exchange& exchange, const Offer& offer);

}  // namespace tailrace
