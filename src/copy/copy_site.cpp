#include "copy/copy_site.h"

#include "base/text/typed_text.h"
#include "server/json.h"
#include "server/routes.h"

namespace tailrace::migrate {
namespace {

// Whoever has asked this recently is taken to ask again as soon.
constexpr Duration longest_poll_period = std::chrono::milliseconds{1500};
// With `?wait`. The page asks in this way, as a browser stops the timers of a hidden tab.
constexpr Duration held_answer = std::chrono::milliseconds{500};

std::string_view stage_name(CopyReport::Stage stage) {
  using enum CopyReport::Stage;
  switch (stage) {
    case starting: return "starting";
    case copying: return "copying";
    case verifying: return "verifying";
    case following: return "following";
    case awaiting_replica: return "waiting for a replica";
    case awaiting_server: return "waiting for a server";
    case ready: return "ready";
    case preparing_cutover: return "preparing the cutover";
    case cutting_over: return "cutting over";
    case cut_over: return "cut over";
    case failed: return "failed";
    case paused: return "paused";
    case stopped: return "stopped";
  }
  return {};
}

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
  const std::optional<Error>& error = report.error ? report.error : report.refusal;
  const std::optional<CutoverResult>& result = report.result;
  return json::Object{
      {"source", report.source},
      {"target", report.target},
      {"stage", stage_name(report.stage)},
      {"is_ready", report.stage == CopyReport::Stage::ready && !report.refusal},
      {"has_ended", report.has_ended()},
      {"lag_seconds", report.lag_seconds},
      {"error", std::string{error ? error->what() : ""}},
      {"fix", error ? error->fix().text : ""},
      {"source_coordinate", result ? std::optional{result->source_coordinate} : std::nullopt},
      {"target_coordinate", result ? result->target_coordinate : std::nullopt},
      {"writes_stopped_seconds",
       result ? std::optional{result->writes_stopped_seconds} : std::nullopt},
      {"tables", tables}}
      .line();
}

}  // namespace

CopySite::CopySite(const std::string& listen, CopyStatus& status) : status_{status} {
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

CopySite::~CopySite() { std::this_thread::sleep_until(watched_until_.load()); }

void CopySite::note_watcher() { watched_until_ = Steady::now() + longest_poll_period; }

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
  note_watcher();
  if (const std::optional<Error> refusal = is_button ? status_.request_cutover() : std::nullopt)
    throw http::Refusal{http::Status::unprocessable, refusal->what(), refusal->fix()};
  const CopyReport report = status_.report(request.parameter("wait") ? held_answer : Duration{});
  note_watcher();
  exchange.respond({.body = json_of(report)});
}

}  // namespace tailrace::migrate
