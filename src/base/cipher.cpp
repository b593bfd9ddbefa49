#include "base/cipher.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include "base/byte_reader.h"
#include "base/error.h"

namespace tailrace {

Cipher::Cipher(Bytes key) : context_{EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free} {
  if (!context_ || key.size() != 32 ||
      RAND_bytes(reinterpret_cast<unsigned char*>(next_nonce_.data()), sizeof next_nonce_) != 1 ||
      EVP_EncryptInit_ex2(context_.get(), EVP_aes_256_ctr(),
                          reinterpret_cast<const unsigned char*>(key.data()), nullptr,
                          nullptr) != 1) {
    throw Error{"OpenSSL could not set up AES-256"};
  }
}

void Cipher::apply(Buffer& out, Bytes nonce, Bytes bytes) {
  std::array<unsigned char, 16> counter{};
  std::memcpy(counter.data(), nonce.data(), nonce.size());
  char* const room = out.room(bytes.size());
  int size = 0;
  if (EVP_EncryptInit_ex2(context_.get(), nullptr, nullptr, counter.data(), nullptr) != 1 ||
      EVP_EncryptUpdate(context_.get(), reinterpret_cast<unsigned char*>(room), &size,
                        reinterpret_cast<const unsigned char*>(bytes.data()),
                        static_cast<int>(bytes.size())) != 1) {
    throw Error{"OpenSSL could not apply AES-256"};
  }
  out.advance_to(room + size);
}

void Cipher::encrypt(Buffer& out, Bytes plain) {
  for (std::uint32_t& word : next_nonce_) {
    if (++word != 0) break;
  }
  const Bytes nonce{reinterpret_cast<const char*>(next_nonce_.data()), sizeof next_nonce_};
  out.append(nonce);
  apply(out, nonce, plain);
}

void Cipher::decrypt(Buffer& out, Bytes encrypted) {
  ByteReader in{encrypted};
  const Bytes nonce = in.bytes(sizeof(Nonce));
  apply(out, nonce, in.rest());
}

}  // namespace tailrace
