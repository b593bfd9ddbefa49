#pragma once

#include "jobs/service.h"
#include "server/guards.h"
#include "server/http/exchange.h"
#include "server/streams/http_stream.h"

namespace tailrace {

// What the routes lead to. Only clients that were admitted use the service and the sources, so
// those may be destroyed once the server has drained.
struct RouteTargets {
  const Guards& guards;
  Service* service = nullptr;  // Null when replacing cdc-funnel, which has only streams.
  HttpStreams& streams;
};

// HEAD goes wherever GET does. Throws http::Refusal.
void require_method(const http::Request& request, const std::string& method);
// Answers the health probes and the web page, which need no token as they show no jobs or data.
// `index` is the page at /ui/.
[[nodiscard]] std::optional<http::Response> open_response(const http::Request& request,
                                                          std::string_view index = "index.html");

// POST /api/v1/sql: one JSON result, or the lines of a changefeed without a sink.
void answer_sql(Service& service, http::Exchange& exchange);

// Answers one request.
void route(http::Exchange& exchange, const RouteTargets& targets);

}  // namespace tailrace
