#include <cstdio>
#include <latch>

#include "base/retry.h"
#include "cli/commands.h"
#include "jobs/sqlite/sqlite_store.h"
#include "server/http/server.h"
#include "server/routes.h"

namespace tailrace::cli {
namespace {

void wait_for(const std::stop_token& stop) {
  std::latch stopped{1};
  const std::stop_callback on_stop{stop, [&] { stopped.count_down(); }};
  stopped.wait();
}

void warn_if_exposed(const ServerConfig& config) {
  if (config.token.empty()) {
    log::warn("anyone who reaches {} can read the source and manage jobs", config.listen.text());
  } else if (config.tls_cert.empty()) {
    log::warn("without --tls-cert, the token and the rows cross the network unencrypted");
  }
}

}  // namespace

ExitStatus serve(const ServeArguments& arguments, const std::stop_token& stop) {
  const ServerConfig config = load_config(arguments.config, arguments.settings);
  log::set_format(config.log_format);
  const http::ListenAddress address{config.listen};
  const Guards guards{config, address.is_loopback()};
  const http::TlsContext tls =
      config.tls_cert.empty() ? nullptr : http::load_tls(config.tls_cert, config.tls_key);
  if (!address.is_loopback()) warn_if_exposed(config);
  if (arguments.only_check) {
    std::fputs(log::printable(describe(config)).c_str(), stdout);
    return done;
  }

  // The port comes first, so that no job starts in a process that cannot go on.
  http::ListenAddress::Bound bound = address.listen();
  const std::unique_ptr<JobStore> store =
      retry(stop, [&] { return open_sqlite_store(config.store); });
  std::unique_ptr<Service> service = start_service(*store, config.service);
  http::Server server{std::move(bound.socket), tls,
                      [&guards, admitted = service.get()](http::Exchange& exchange) {
                        route(exchange, guards, admitted);
                      }};
  log::info("listening on {}://{}", tls ? "https" : "http", bound.where.text());

  wait_for(stop);
  log::info("stopping");
  server.drain();
  service.reset();  // The probes still answer while the jobs finish their commits.
  return done;
}

}  // namespace tailrace::cli
