#include "server/routes.h"

#include "base/text/text.h"
#include "server/metrics.h"
#include "server/net/listener.h"
#include "server/reports.h"
#include "server/sql_route.h"
#include "server/web/assets.h"

namespace tailrace {
namespace {

using http::Refusal;
using http::Request;
using http::Response;
using http::Status;
using net::Admission;

constexpr std::string_view plain_text = "text/plain; charset=utf-8";
constexpr std::string_view page_root = "/ui/";
constexpr const char* page_policy =
    "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'";

[[noreturn]] void refuse_path() {
  throw Refusal{Status::not_found, "there is nothing at this path",
                Fix{"open /ui/ in a browser, or POST statements to /api/v1/sql"}};
}

void check_admission(const Request& request) {
  if (request.admission == Admission::stopping) {
    throw Refusal{Status::unavailable, "the server is stopping", Fix{"try again once it is back"}};
  }
  if (request.admission == Admission::over_limit) {
    throw Refusal{Status::unavailable,
                  fmt::format("the server has its limit of {} connections", net::max_connections),
                  Fix{"close some, or try again later"}};
  }
}

std::optional<std::uint64_t> job_of_history(std::string_view path) {
  constexpr std::string_view prefix = "/api/v1/jobs/";
  constexpr std::string_view suffix = "/history";
  if (!path.starts_with(prefix)) return std::nullopt;
  path.remove_prefix(prefix.size());
  if (!path.ends_with(suffix)) return std::nullopt;
  path.remove_suffix(suffix.size());
  return parse_number<std::uint64_t>(path);
}

// The work is put off, so that a wrong method costs none.
std::function<Response()> find_report(const Request& request, Service& service) {
  if (request.path == "/metrics") {
    return [&] {
      return Response{.content_type = metrics_content_type,
                      .body = metrics_text(service.own_jobs(), service.sources())};
    };
  }
  if (request.path == "/api/v1/jobs") return [&] { return Response{.body = jobs_json(service)}; };
  if (request.path == "/api/v1/nodes") return [&] { return Response{.body = nodes_json(service)}; };
  if (const auto id = job_of_history(request.path)) {
    return [&service, id] { return Response{.body = history_json(service, *id)}; };
  }
  if (request.path == "/api/v1/sources") {
    return [&] { return Response{.body = sources_json(service)}; };
  }
  if (request.path == "/api/v1/tables") {
    return [&] {
      const std::string source = request.parameter("source").value_or("default");
      return Response{.body = tables_json(service, source, request.stop)};
    };
  }
  refuse_path();
}

void route_stream(http::Exchange& exchange, const Offer& offer, const http::Headers& headers) {
  const Request& request = exchange.request();
  offer.guards.check_caller(request);
  require_method(request, "GET");
  try {
    check_admission(request);
  } catch (const Refusal& refusal) {
    if (put_off_event_source(exchange, refusal, headers)) return;
    throw;
  }
  answer_stream(exchange, offer.streams, headers);
}

// Any page may read the streams, and the errors too.
void route_as_funnel(http::Exchange& exchange, const Offer& offer) {
  const Request& request = exchange.request();
  http::Headers headers{{"Access-Control-Allow-Origin", "*"}};
  if (request.path == "/healthz" || request.path == "/readyz") {
    return exchange.respond(open_response(request).value_or(Response{}));
  }
  if (request.path != "/") {
    throw Refusal{Status::not_found, "with cdc-funnel's config, this server has only streams",
                  Fix{"GET /?tables=db.a,db.b"}};
  }
  if (request.method == "OPTIONS") {
    headers.emplace_back("Allow", "GET, HEAD");
    headers.emplace_back("Access-Control-Allow-Headers",
                         "Last-Event-ID, Cache-Control, Authorization");
  }
  // Load balancers probed cdc-funnel with a bare `/`.
  if (request.method == "OPTIONS" || request.query.empty()) {
    return exchange.respond({.content_type = plain_text, .headers = headers});
  }
  try {
    route_stream(exchange, offer, headers);
  } catch (const Error& error) {
    const Response response = http::response_for(error);
    headers.insert(headers.end(), response.headers.begin(), response.headers.end());
    throw Refusal{response.status, error.what(), error.fix(), headers};
  }
}

}  // namespace

void require_method(const Request& request, const std::string& method) {
  const bool is_get = method == "GET";
  if (request.method == method || (is_get && request.method == "HEAD")) return;
  throw Refusal{Status::method_not_allowed,
                "this path does not take that method",
                Fix{"use " + method},
                {{"Allow", is_get ? "GET, HEAD" : method}}};
}

std::optional<Response> open_response(const Request& request, std::string_view index) {
  const std::string_view path = request.path;
  if (path != "/healthz") check_admission(request);
  if (path == "/healthz" || path == "/readyz") return Response{Status::ok, plain_text, "ok\n"};
  if (path == "/ui" || (path == "/" && request.query.empty())) {
    return Response{Status::found, plain_text, "", {{"Location", std::string{page_root}}}};
  }
  if (!path.starts_with(page_root)) return std::nullopt;
  const std::optional<WebAsset> asset =
      find_web_asset(path == page_root ? index : path.substr(page_root.size()));
  if (!asset) refuse_path();
  return Response{.content_type = asset->content_type,
                  .body = std::string{asset->body},
                  .headers = {{"Content-Security-Policy", page_policy}}};
}

void route(http::Exchange& exchange, const Offer& offer) {
  if (offer.service == nullptr) return route_as_funnel(exchange, offer);
  const Request& request = exchange.request();
  offer.guards.check_host(request);
  if (request.path == "/" && !request.query.empty()) return route_stream(exchange, offer, {});
  if (const std::optional<Response> response = open_response(request)) {
    require_method(request, "GET");
    return exchange.respond(*response);
  }
  offer.guards.check_caller(request);
  if (request.path == "/api/v1/sql") {
    require_method(request, "POST");
    return answer_sql(*offer.service, exchange);
  }
  const std::function<Response()> report = find_report(request, *offer.service);
  require_method(request, "GET");
  exchange.respond(report());
}

}  // namespace tailrace
