#include "copy/copy_site.h"

#include "base/text/typed_text.h"
#include "server/json.h"
#include "server/routes.h"

namespace tailrace::migrate {
namespace {

std::string json_of(const CopyReport& report) {
  json::Array tables;
  for (const CopyReport::Table& table : report.tables) {
    tables.push_back(json::Object{{"source", table.source},
                                  {"target", table.target},
                                  {"state", table.state},
                                  {"rows", table.rows},
                                  {"estimated_rows", table.estimated_rows},
                                  {"seconds_left", table.seconds_left},
                                  {"differences", table.differences}});
  }
  const bool is_only_refused = report.refusal && report.error.empty();
  return json::Object{{"source", report.source},
                      {"target", report.target},
                      {"stage", report.stage},
                      {"is_ready", report.is_ready && !report.refusal},
                      {"lag_seconds", report.lag_seconds},
                      {"error", is_only_refused ? describe(*report.refusal) : report.error},
                      {"tables", tables}}
      .line();
}

}  // namespace

CopySite::CopySite(const std::string& listen) {
  const char* token = std::getenv("TAILRACE_TOKEN");
  const ServerConfig config{.listen = net::HostAndPort::parse(listen),
                            .token = std::string{trim_typed(token != nullptr ? token : "")}};
  const net::ListenAddress address{config.listen};
  if (!address.is_loopback() && config.token.empty()) {
    throw UsageError{
        config.listen.text() + " is not loopback, so anyone who reaches it could cut over",
        Fix{"set TAILRACE_TOKEN to a long random text"}};
  }
  guards_.emplace(config, address.is_loopback());
  net::ListenAddress::Bound bound = address.listen("--listen");
  site_.handler = [this](http::Exchange& exchange) { answer(exchange); };
  listener_.emplace(std::move(bound.socket), [this](int socket, auto admission, auto& left) {
    http::serve_connection(socket, site_, admission, left);
  });
  log::info("listening on http://{}", bound.where.text());
}

void CopySite::show(CopyReport report) {
  const std::lock_guard lock{mutex_};
  report_ = std::move(report);
}

void CopySite::answer(http::Exchange& exchange) {
  const http::Request& request = exchange.request();
  guards_->check_host(request);
  if (const std::optional<http::Response> response = open_response(request, "copy.html")) {
    require_method(request, "GET");
    return exchange.respond(*response);
  }
  guards_->check_caller(request);
  const bool is_button = request.path == "/api/v1/copy/cutover";
  if (!is_button && request.path != "/api/v1/copy") {
    throw http::Refusal{http::Status::not_found, "there is nothing at this path",
                        Fix{"open /ui/ in a browser, or GET /api/v1/copy"}};
  }
  require_method(request, is_button ? "POST" : "GET");
  std::unique_lock lock{mutex_};
  const CopyReport report = report_;
  lock.unlock();
  if (is_button && report.refusal)
    throw http::Refusal{http::Status::unprocessable, report.refusal->what(), report.refusal->fix()};
  if (is_button && !report.is_ready) {
    throw http::Refusal{http::Status::unprocessable, "the copy is not ready for a cutover",
                        Fix{"wait until it has been verified and has caught up"}};
  }
  if (is_button) is_requested_ = true;
  exchange.respond({.body = json_of(report)});
}

}  // namespace tailrace::migrate
