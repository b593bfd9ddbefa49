#pragma once

#include <openssl/sha.h>

#include <string>

#include "base/bytes.h"
#include "base/text.h"

namespace tailrace {

[[nodiscard]] inline std::string sha256_hex(Bytes bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return to_hex(digest);
}

}  // namespace tailrace
