#include "sink/webhook/couriers.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "base/time_text.h"
#include "sink/storage/compressor.h"

namespace tailrace {
namespace {

constexpr Duration longest_backoff = std::chrono::seconds{30};
constexpr Duration longest_quiet_time = std::chrono::hours{1};
// Even under `"Max": "inf"`, a refusal that has lasted this long pauses the feed.
constexpr std::uint64_t most_refusals = 4;

HttpHeaders headers_for(const SinkOptions& options) {
  HttpHeaders headers{
      {"content-type", options.extension == ".csv" ? "text/csv" : "application/json"}};
  for (const auto& [name, value] : options.extra_headers) headers[lower_case(name)] = value;
  if (!options.authorization.empty()) headers["authorization"] = options.authorization;
  if (options.compression != Compression::none) {
    headers["content-encoding"] = headers["accept-encoding"] =
        options.compression == Compression::gzip ? "gzip" : "zstd";
  }
  return headers;
}

bool is_refusal(int status) { return status < 500 && status != 408 && status != 429; }

Fix fix_for_refusal(int status) {
  if (status < 400) return {"redirects are not followed; give the final URL as the sink"};
  if (status == 401 || status == 403) return {"check webhook_auth_header and extra_headers"};
  if (status == 413)
    return {"raise the receiver's limit, or lower Flush.Bytes in webhook_sink_config"};
  return {"check the sink's path, and look in the receiver's log"};
}

}  // namespace

Couriers::Couriers(const Receiver& receiver, const SinkOptions& options,
                   const std::stop_token& stop)
    : receiver_{receiver},
      options_{options},
      headers_{headers_for(options)},
      on_stop_{stop, [this] { stop_.request_stop(); }} {}

Couriers::~Couriers() {
  stop_.request_stop();
  const std::lock_guard lock{mutex_};
  is_closing_ = true;
  changed_.notify_all();
}

void Couriers::send(Parcel parcel) {
  std::unique_lock lock{mutex_};
  const auto is_out = [&](std::uint64_t key) { return keys_out_.contains(key); };
  changed_.wait(lock, [&] {
    return failure_ || (out_ < count && std::ranges::none_of(parcel.keys, is_out));
  });
  if (failure_) std::rethrow_exception(failure_);
  keys_out_.insert(parcel.keys.begin(), parcel.keys.end());
  waiting_.push_back(std::move(parcel));
  if (++out_ > threads_.size()) {
    threads_.emplace_back([this, job = log::JobScope::current()] {
      const log::JobScope scope{job};
      work();
    });
  }
  changed_.notify_all();
}

bool Couriers::is_any_out() {
  const std::lock_guard lock{mutex_};
  if (failure_) std::rethrow_exception(failure_);
  return out_ != 0;
}

void Couriers::drain() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return failure_ || out_ == 0; });
  if (failure_) std::rethrow_exception(failure_);
}

void Couriers::work() try {
  HttpClient client{stop_.get_token(), receiver_.tls};
  for (std::unique_lock lock{mutex_};;) {
    changed_.wait(lock, [&] { return is_closing_ || !waiting_.empty(); });
    if (is_closing_) return;
    const Parcel parcel = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    deliver(client, codec_for(options_.compression).start()->compress(parcel.body, true));
    lock.lock();
    for (const std::uint64_t key : parcel.keys) keys_out_.erase(key);
    --out_;
    changed_.notify_all();
  }
} catch (...) {
  const std::lock_guard lock{mutex_};
  if (!failure_) failure_ = std::current_exception();
  changed_.notify_all();
}

void Couriers::deliver(HttpClient& client, Bytes body) {
  const WebhookConfig& config = options_.webhook;
  const std::string place = "the webhook at " + receiver_.name;
  Backoff backoff{config.backoff, std::max(config.backoff, longest_backoff)};
  for (std::uint64_t retries = 0, refusals = 0;; ++retries) {
    await_quiet_time();
    std::string trouble;
    try {
      const HttpResponse response = client.send({.method = "POST",
                                                 .url = receiver_.url,
                                                 .headers = headers_,
                                                 .body = body,
                                                 .timeout = options_.client_timeout,
                                                 .wants_body = false});
      if (response.status / 100 == 2) return;
      trouble = fmt::format("{} answers {}", place, response.status);
      refusals = is_refusal(response.status) ? refusals + 1 : 0;
      if (refusals > std::min(config.max_retries, most_refusals - 1)) {
        throw Error{trouble, fix_for_refusal(response.status)};
      }
      const std::lock_guard lock{mutex_};
      quiet_until_ = std::max(quiet_until_,
                              Steady::now() + std::min(retry_after(response), longest_quiet_time));
    } catch (const TransientError& error) {
      trouble = fmt::format("cannot reach {}: {}", place, error.what());
    } catch (const HttpUntrusted& error) {
      throw Error{fmt::format("{} is not trusted: {}", place, error.what()),
                  Fix{"give its authority as ca_cert"}};
    }
    if (retries >= config.max_retries) {
      await_quiet_time();
      throw TransientError{trouble, Fix{"check the receiver, and webhook_client_timeout"}};
    }
    const Duration wait = backoff.next();
    log::warn("{}; sending again", trouble);
    sleep_for(wait, stop_.get_token());
  }
}

void Couriers::await_quiet_time() {
  std::unique_lock lock{mutex_};
  const Duration wait = quiet_until_ - Steady::now();
  lock.unlock();
  if (wait > Duration{}) sleep_for(wait, stop_.get_token());
}

}  // namespace tailrace
