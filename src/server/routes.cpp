#include "server/routes.h"

#include <algorithm>

#include "base/text/text.h"
#include "server/net/listener.h"
#include "server/reports.h"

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

struct PageFile {
  std::string_view name;
  std::string_view body;
};

// The files of web/page/, built into the program.
constexpr PageFile page_files[] = {
#include "web_files.inc"
};

std::string_view content_type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return plain_text;
}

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

// Returns a function, so that no report is built for a request with the wrong method.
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

void route_stream(http::Exchange& exchange, const RouteTargets& targets,
                  const http::Headers& headers) {
  const Request& request = exchange.request();
  targets.guards.check_caller(request);
  require_method(request, "GET");
  try {
    check_admission(request);
  } catch (const Refusal& refusal) {
    if (ask_event_source_to_retry(exchange, refusal, headers)) return;
    throw;
  }
  answer_stream(exchange, targets.streams, headers);
}

// Any page may read the streams, and the errors too.
void route_as_funnel(http::Exchange& exchange, const RouteTargets& targets) {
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
    route_stream(exchange, targets, headers);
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
  const std::string_view name = path == page_root ? index : path.substr(page_root.size());
  const PageFile* file = std::ranges::find(page_files, name, &PageFile::name);
  if (file == std::end(page_files)) refuse_path();
  return Response{.content_type = content_type_of(name),
                  .body = std::string{file->body},
                  .headers = {{"Content-Security-Policy", page_policy}}};
}

void route(http::Exchange& exchange, const RouteTargets& targets) {
  if (targets.service == nullptr) return route_as_funnel(exchange, targets);
  const Request& request = exchange.request();
  targets.guards.check_host(request);
  if (request.path == "/" && !request.query.empty()) return route_stream(exchange, targets, {});
  if (const std::optional<Response> response = open_response(request)) {
    require_method(request, "GET");
    return exchange.respond(*response);
  }
  targets.guards.check_caller(request);
  if (request.path == "/api/v1/sql") {
    require_method(request, "POST");
    return answer_sql(*targets.service, exchange);
  }
  const std::function<Response()> report = find_report(request, *targets.service);
  require_method(request, "GET");
  exchange.respond(report());
}

}  // namespace tailrace
