#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/text/time_text.h"

namespace tailrace {

struct Credentials {
  std::string key_id;
  std::string secret;
  std::string session_token;  // Or empty.
  std::optional<WallTime> expiration;
  std::string origin;  // For messages, like "the sink URI".

  friend bool operator==(const Credentials&, const Credentials&) = default;
};

// Throws UsageError unless the key id and the secret are both there and can go in a header.
void check_credentials(const Credentials& credentials);

// Reads a service's answer by the names of its fields. Throws TransientError if they are missing.
[[nodiscard]] Credentials lent_keys(const std::function<std::string(const char*)>& field,
                                    const char* token_name, const std::string& origin);

// Like `amazonaws.com`: what the names of that region's services end in.
[[nodiscard]] std::string aws_domain(std::string_view region);

}  // namespace tailrace
