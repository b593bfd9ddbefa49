#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "base/buffer.h"

struct evp_cipher_ctx_st;

namespace tailrace {

// AES-256 in counter mode, by OpenSSL. It hides bytes, and does not prove them unchanged. Used from
// one thread.
class Cipher {
 public:
  // `key` has 32 bytes.
  explicit Cipher(Bytes key);

  // Appends a nonce, and then the encrypted bytes.
  void encrypt(Buffer& out, Bytes plain);
  void decrypt(Buffer& out, Bytes encrypted);

 private:
  using Nonce = std::array<std::uint32_t, 3>;

  void apply(Buffer& out, Bytes nonce, Bytes bytes);

  std::shared_ptr<evp_cipher_ctx_st> context_;
  Nonce next_nonce_{};  // It counts up from a random start.
};

}  // namespace tailrace
