#include "base/digest.h"

#include <libdeflate.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <memory>

#include "base/error.h"
#include "base/text/text.h"

namespace tailrace {
namespace {

const unsigned char* input(Bytes bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
unsigned char* output(std::string& room) { return reinterpret_cast<unsigned char*>(room.data()); }

}  // namespace

std::string sha1(Bytes bytes) {
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(input(bytes), bytes.size(), output(digest));
  return digest;
}

std::string sha256_hex(Bytes bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(input(bytes), bytes.size(), output(digest));
  return to_hex(digest);
}

std::string digest_by(const std::string& algorithm, Bytes bytes) {
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  std::size_t size = 0;
  if (EVP_Q_digest(nullptr, algorithm.c_str(), nullptr, bytes.data(), bytes.size(), output(digest),
                   &size) != 1) {
    throw Error{"this system's OpenSSL has no " + algorithm};
  }
  return digest.substr(0, size);
}

Hmac::Hmac(Bytes key) {
  const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> mac{
      EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free};
  context_.reset(mac ? EVP_MAC_CTX_new(mac.get()) : nullptr, EVP_MAC_CTX_free);
  std::string digest = "SHA256";
  const OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string("digest", digest.data(), 0),
                                   OSSL_PARAM_construct_end()};
  if (!context_ || EVP_MAC_init(context_.get(), input(key), key.size(), parameters) != 1)
    throw Error{"this system's OpenSSL has no HMAC-SHA256"};
}

std::string Hmac::of(Bytes bytes) const {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (EVP_MAC_init(context_.get(), nullptr, 0, nullptr) != 1 ||
      EVP_MAC_update(context_.get(), input(bytes), bytes.size()) != 1 ||
      EVP_MAC_final(context_.get(), output(digest), nullptr, digest.size()) != 1) {
    throw Error{"OpenSSL could not compute an HMAC"};
  }
  return digest;
}

std::uint32_t crc32_of(Bytes bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

std::string random_key() {
  std::string key(SHA256_DIGEST_LENGTH, '\0');
  if (RAND_bytes(output(key), SHA256_DIGEST_LENGTH) != 1)
    throw Error{"OpenSSL has no random bytes"};
  return to_hex(key);
}

std::string to_base64(Bytes bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(output(text), input(bytes), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(Bytes text) {
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> context{
      EVP_ENCODE_CTX_new(), EVP_ENCODE_CTX_free};
  std::string bytes(text.size(), '\0');
  int size = 0;
  int more = 0;
  EVP_DecodeInit(context.get());
  if (EVP_DecodeUpdate(context.get(), output(bytes), &size, input(text),
                       static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(context.get(), output(bytes) + size, &more) < 0) {
    return std::nullopt;
  }
  return bytes.substr(0, size + more);
}

}  // namespace tailrace
