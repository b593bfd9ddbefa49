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

// HEAD goes wherever GET does. Throws http::Refusal.
void require_method(const http::Request& request, const std::string& method);
// What needs no token, since it says nothing of the jobs or the data. `index` is the page at /ui/.
[[nodiscard]] std::optional<http::Response> open_response(const http::Request& request,
                                                          std::string_view index = "index.html");

// Answers one request.
void route(http::Exchange& exchange, const Offer& offer);

}  // namespace tailrace
