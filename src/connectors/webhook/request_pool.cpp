#include "connectors/webhook/request_pool.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text/text.h"

namespace tailrace {
namespace {

constexpr Duration longest_backoff = std::chrono::seconds{30};
constexpr Duration longest_quiet_time = std::chrono::hours{1};
// Even under `"Max": "inf"`, a refusal that has lasted this long pauses the feed.
constexpr std::uint64_t most_refusals = 4;
// The feed stands still for each of these, and there may be many such rows.
constexpr std::uint64_t most_lone_refusals = 2;

HttpHeaders headers_for(const WebhookOptions& options) {
  HttpHeaders headers{{"content-type", std::string{options.shape.type().content_type}}};
  for (const auto& [name, value] : options.extra_headers) headers[lower_case(name)] = value;
  if (!options.authorization.empty()) headers["authorization"] = options.authorization;
  if (options.compression != Compression::none) {
    headers["content-encoding"] = headers["accept-encoding"] =
        options.compression == Compression::gzip ? "gzip" : "zstd";
  }
  return headers;
}

bool is_refusal(int status) { return status < 500 && status != 408 && status != 429; }

bool objects_to_body(int status) { return status == 400 || status == 413 || status == 422; }

Fix fix_for_refusal(int status) {
  if (status < 400) return {"redirects are not followed; give the final URL as the sink"};
  if (status == 401 || status == 403) return {"check webhook_auth_header and extra_headers"};
  if (status == 413)
    return {"raise the receiver's limit, or lower Flush.Bytes in webhook_sink_config"};
  return {
      fmt::format("check the sink's path, and look in the receiver's log{}",
                  objects_to_body(status) ? "; dead_letters takes the rows that it refuses" : "")};
}

}  // namespace

RequestPool::RequestPool(const Receiver& receiver, const WebhookOptions& options,
                         const std::stop_token& stop)
    : receiver_{receiver},
      options_{options},
      headers_{headers_for(options)},
      on_stop_{stop, [closing = pool_.closing()] { closing.request_stop(); }} {
  stop_ = pool_.closing().get_token();
}

void RequestPool::send(Request request) {
  const auto is_in_flight = [&](std::uint64_t key) { return keys_in_flight_.contains(key); };
  pool_.wait(
      [&] { return in_flight_ < count && std::ranges::none_of(request.keys, is_in_flight); });
  pool_.update([&] {
    keys_in_flight_.insert(request.keys.begin(), request.keys.end());
    ++in_flight_;
  });
  pool_.post([this, own = std::move(request)](unsigned worker) {
    deliver(worker, own.body, false);
    pool_.update([&] {
      for (const std::uint64_t key : own.keys) keys_in_flight_.erase(key);
      --in_flight_;
    });
  });
}

bool RequestPool::is_any_in_flight() {
  return !pool_.wait([&] { return in_flight_ == 0; }, Deadline{});
}

void RequestPool::drain() {
  pool_.wait([&] { return in_flight_ == 0; });
}

void RequestPool::send_alone(Bytes body) {
  drain();
  deliver(0, body, true);
}

void RequestPool::deliver(unsigned worker, Bytes plain, bool is_alone) {
  std::optional<HttpClient>& client = clients_.at(worker);
  if (!client) client.emplace(stop_, receiver_.tls);
  const auto compressor = codec_for(options_.compression).start();
  const auto& body = compressor->compress(plain, true);
  const std::string place = "the webhook at " + receiver_.name;
  Backoff backoff{options_.backoff, std::max(options_.backoff, longest_backoff)};
  for (std::uint64_t retries = 0, refusals = 0;; ++retries) {
    await_quiet_time();
    std::string trouble;
    try {
      const HttpResponse response = client->send({.method = "POST",
                                                  .url = receiver_.url,
                                                  .headers = headers_,
                                                  .body = body,
                                                  .timeout = options_.client_timeout,
                                                  .wants_body = false});
      if (response.status / 100 == 2) return;
      trouble = fmt::format("{} answers {}", place, response.status);
      refusals = is_refusal(response.status) ? refusals + 1 : 0;
      const bool objects = objects_to_body(response.status);
      const std::uint64_t most = is_alone && objects ? most_lone_refusals : most_refusals;
      if (refusals > std::min(options_.max_retries, most - 1)) {
        if (objects) throw BodyRefused{trouble, fix_for_refusal(response.status)};
        throw Error{trouble, fix_for_refusal(response.status)};
      }
      const Deadline until = Steady::now() + std::min(retry_after(response), longest_quiet_time);
      pool_.update([&] { quiet_until_ = std::max(quiet_until_, until); });
    } catch (const TransientError& error) {
      trouble = fmt::format("cannot reach {}: {}", place, error.what());
    } catch (const HttpUntrusted& error) {
      throw Error{fmt::format("{} is not trusted: {}", place, error.what()),
                  Fix{"give its authority as ca_cert"}};
    }
    if (retries >= options_.max_retries) {
      await_quiet_time();
      throw TransientError{trouble, Fix{"check the receiver, and webhook_client_timeout"}};
    }
    const Duration wait = backoff.next();
    log::warn("{}; sending again", trouble);
    sleep_for(wait, stop_);
  }
}

void RequestPool::await_quiet_time() {
  Duration wait{};
  pool_.update([&] { wait = quiet_until_ - Steady::now(); });
  if (wait > Duration{}) sleep_for(wait, stop_);
}

}  // namespace tailrace
