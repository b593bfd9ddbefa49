#pragma once

#include <librdkafka/rdkafka.h>

#include <exception>
#include <mutex>

#include "connectors/kafka/client/token_login.h"

namespace tailrace::kafka {

// Hands one client its tokens. librdkafka calls `refresh` on a thread of its own.
class TokenSupply {
 public:
  // Fetches the first token, and throws what that throws.
  TokenSupply(TokenLogin login, const std::stop_token& stop);

  void refresh(rd_kafka_t* client) noexcept;
  // Cuts a fetch short, so that the client can end.
  void close() { closing_.request_stop(); }

  // Throws the cause if the last refresh got no token.
  void require_token() const;
  // For when a broker has refused the token. Returns whether its age may have been the reason.
  [[nodiscard]] bool discard(const std::stop_token& stop) const;
  [[nodiscard]] const Fix& if_refused() const { return login_.if_refused; }

 private:
  void hand_over(rd_kafka_t* client, const BearerToken& token) const;

  const TokenLogin login_;
  std::stop_source closing_;
  mutable std::mutex mutex_;
  BearerToken token_;
  std::exception_ptr failure_;
};

}  // namespace tailrace::kafka
