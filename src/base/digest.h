#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"

// OpenSSL's hashes and base64.
namespace tailrace {

[[nodiscard]] std::string sha1(Bytes bytes);
[[nodiscard]] std::string sha256_hex(Bytes bytes);
// `algorithm` is one that OpenSSL has, such as `sha-512`. Throws Error if it has not.
[[nodiscard]] std::string digest_by(const std::string& algorithm, Bytes bytes);

[[nodiscard]] std::string to_base64(Bytes bytes);
[[nodiscard]] std::optional<std::string> from_base64(Bytes text);

}  // namespace tailrace
