#include "connectors/kafka/client/token_supply.h"

#include <algorithm>

namespace tailrace::kafka {
namespace {

constexpr Duration unstated_lifetime = std::chrono::hours{1};
// The broker's clock may be ahead of ours.
constexpr Duration expiry_margin = std::chrono::seconds{5};

}  // namespace

TokenSupply::TokenSupply(TokenLogin login, const std::stop_token& stop)
    : login_{std::move(login)}, token_{login_.current(stop)} {}

void TokenSupply::refresh(rd_kafka_t* client) noexcept {
  try {
    BearerToken fresh = login_.current(closing_.get_token());
    hand_over(client, fresh);
    const std::scoped_lock lock{mutex_};
    token_ = std::move(fresh);
    failure_ = nullptr;
  } catch (...) {
    const std::scoped_lock lock{mutex_};
    failure_ = std::current_exception();
    rd_kafka_oauthbearer_set_token_failure(client, "no token");
  }
}

// librdkafka asks for the next token after 80% of the lifetime that it is told, up to a second
// late, and logs in again after 90% of the true one. A shorter lifetime keeps those two in order.
void TokenSupply::hand_over(rd_kafka_t* client, const BearerToken& token) const {
  const WallTime now = std::chrono::system_clock::now();
  const auto left = token.expiration.value_or(now + unstated_lifetime) - now;
  const auto end = now + std::max<Duration>(left * 3 / 4, std::chrono::milliseconds{500});
  std::vector<const char*> extensions;
  extensions.reserve(login_.extensions.size());
  for (const std::string& word : login_.extensions) extensions.push_back(word.c_str());
  const rd_kafka_resp_err_t code = rd_kafka_oauthbearer_set_token(
      client, token.text.c_str(), end.time_since_epoch() / std::chrono::milliseconds{1}, "tailrace",
      extensions.data(), extensions.size(), nullptr, 0);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  throw Error{"the token for Kafka has characters that SASL's OAUTHBEARER cannot carry",
              Fix{"check that the token URL is the one that the brokers trust"}};
}

void TokenSupply::require_token() const {
  const std::scoped_lock lock{mutex_};
  if (failure_) std::rethrow_exception(failure_);
}

bool TokenSupply::discard(const std::stop_token& stop) const {
  std::unique_lock lock{mutex_};
  const BearerToken refused = token_;
  lock.unlock();
  if (login_.discard) login_.discard(refused, stop);
  return refused.expiration &&
         *refused.expiration < std::chrono::system_clock::now() + expiry_margin;
}

}  // namespace tailrace::kafka
