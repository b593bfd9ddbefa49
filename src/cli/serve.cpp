#include <unistd.h>

#include <array>
#include <cstdio>
#include <latch>

#include "base/workers/retry.h"
#include "cli/commands.h"
#include "server/cdc/session.h"
#include "server/cdc/users.h"
#include "server/http/connection.h"
#include "server/net/listener.h"
#include "server/routes.h"

namespace tailrace::cli {
namespace {

void wait_for(const std::stop_token& stop) {
  std::latch stopped{1};
  const std::stop_callback on_stop{stop, [&] { stopped.count_down(); }};
  stopped.wait();
}

void warn_if_exposed(const ServerConfig& config, bool is_loopback) {
  if (config.is_funnel && config.token.empty()) {
    log::warn(
        "as cdc-funnel did, this serves its streams without a login to anyone who reaches {}, "
        "and to any web page that they open",
        config.listen.text());
  } else if (is_loopback) {
    return;
  } else if (config.token.empty()) {
    log::warn("anyone who reaches {} can read the source and manage jobs", config.listen.text());
  } else if (config.tls_cert.empty()) {
    log::warn("without --tls-cert, the token and the rows cross the network unencrypted");
  }
}

std::optional<net::ListenAddress> check_cdc_listener(const ServerConfig& config) {
  if (!config.cdc_listen) return std::nullopt;
  if (!config.service.sources.contains("default")) {
    throw UsageError{"the CDC listener has no source to read", Fix{"give tailrace serve a SOURCE"}};
  }
  if (std::error_code ignored; !std::filesystem::exists(config.cdc_users, ignored)) {
    throw UsageError{"the CDC listener has no users, as there is no file " + config.cdc_users,
                     Fix{"add one with tailrace cdc-user NAME, or give --cdc-users FILE"}};
  }
  std::ignore = cdc::Users{config.cdc_users};
  const net::ListenAddress address{*config.cdc_listen};
  if (!address.is_loopback()) {
    log::warn(
        "the CDC protocol has no encryption, and a login seen on the network can be replayed");
  }
  return address;
}

std::string node_name(std::uint16_t port) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}", host.data(), port);
}

// For a server without jobs.
decltype(StreamSources::open) single_source_opener(const std::string& url) {
  std::ignore = open_source(url, {});
  return [url, share = std::make_shared<SourceShare>()](const std::string&,
                                                        const std::stop_token& stop) {
    return open_source(url, {.stop = stop, .share = share});
  };
}

}  // namespace

ExitStatus serve(const ServeArguments& arguments, const std::stop_token& stop) {
  const ServerConfig config = load_config(arguments.config, arguments.settings);
  log::set_format(config.log_format);
  const net::ListenAddress address{config.listen};
  const Guards guards{config, address.is_loopback()};
  const net::TlsContext tls =
      config.tls_cert.empty() ? nullptr : net::load_tls(config.tls_cert, config.tls_key);
  warn_if_exposed(config, address.is_loopback());
  const std::optional<net::ListenAddress> cdc_address = check_cdc_listener(config);
  HttpStreams streams{{.streamable = config.service.streamable}, config.streams};
  if (config.is_funnel)
    streams.sources.open = single_source_opener(config.service.sources.at("default"));
  if (arguments.only_check) {
    std::fputs(log::printable(describe(config)).c_str(), stdout);
    return done;
  }

  // Bind the ports first, so that no job starts if a port is taken.
  net::ListenAddress::Bound bound = address.listen("--listen");
  std::optional<net::ListenAddress::Bound> cdc_bound;
  if (cdc_address) cdc_bound = cdc_address->listen("--cdc-listen");
  std::unique_ptr<JobStore> store;
  std::unique_ptr<Service> service;
  if (!config.is_funnel) {
    store = retry(stop, [&] { return open_store(config.store, config.service.external_io_dir); });
    ServiceOptions options = config.service;
    options.node_name = node_name(bound.where.port);
    service = retry(stop, [&] { return start_service(*store, options); });
    streams.sources.open = std::bind_front(&Service::source, service.get());
  }
  const RouteTargets targets{guards, service.get(), streams};

  std::optional<net::Listener> cdc_listener;
  if (cdc_bound) {
    cdc_listener.emplace(
        std::move(cdc_bound->socket), [&](int socket, auto admission, auto& client_stop) {
          cdc::serve_client(socket, streams.sources, config.cdc_users, admission, client_stop);
        });
    log::info("the CDC listener is on {}", cdc_bound->where.text());
  }
  http::Site site{[&](http::Exchange& exchange) { route(exchange, targets); }, tls};
  net::Listener listener{std::move(bound.socket),
                         [&](int socket, auto admission, auto& client_stop) {
                           http::serve_connection(socket, site, admission, client_stop);
                         }};
  log::info("listening on {}://{}", tls ? "https" : "http", bound.where.text());
  if (config.is_funnel) {  // Scripts wait for cdc-funnel's line.
    fmt::print("Listening on {}\n", bound.where.text());
    std::fflush(stdout);
  }

  wait_for(stop);
  log::info("stopping");
  listener.drain();
  cdc_listener.reset();
  service.reset();  // Health probes still answer while the jobs finish their commits.
  return done;
}

}  // namespace tailrace::cli
