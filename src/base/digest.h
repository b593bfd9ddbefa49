#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/bytes.h"

struct evp_mac_ctx_st;

// Hashes, keys and base64, by OpenSSL and libdeflate.
namespace tailrace {

[[nodiscard]] std::string sha1(Bytes bytes);
[[nodiscard]] std::string sha256_hex(Bytes bytes);
// `algorithm` is one that OpenSSL has, such as `sha-512`. Throws Error if it has not.
[[nodiscard]] std::string digest_by(const std::string& algorithm, Bytes bytes);
[[nodiscard]] std::uint32_t crc32_of(Bytes bytes);
// 256 random bits, in hex.
[[nodiscard]] std::string random_key();

// HMAC-SHA256. Setting the key costs more than hashing a short text. Used from one thread, with its
// copies.
class Hmac {
 public:
  explicit Hmac(Bytes key);
  [[nodiscard]] std::string of(Bytes bytes) const;

 private:
  std::shared_ptr<evp_mac_ctx_st> context_;
};

[[nodiscard]] std::string to_base64(Bytes bytes);
[[nodiscard]] std::optional<std::string> from_base64(Bytes text);

}  // namespace tailrace
