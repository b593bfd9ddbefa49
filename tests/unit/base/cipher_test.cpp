#include "base/cipher.h"

#include <gtest/gtest.h>

#include <set>

namespace tailrace {
namespace {

TEST(Cipher, EqualTextsLookDifferentAndOnlyTheirKeyReadsThem) {
  const std::string key(32, 'k');
  for (const std::size_t size : {9, 16, 17, 1000}) {
    const std::string plain(size, 'x');
    std::set<std::string> seen;
    Cipher first{key};
    Cipher second{key};
    for (Cipher* cipher : {&first, &first, &second}) {
      Buffer encrypted;
      cipher->encrypt(encrypted, plain);
      EXPECT_EQ(encrypted.view().find("xxxxxxxx"), Bytes::npos);
      EXPECT_TRUE(seen.emplace(encrypted.view().substr(encrypted.size() - 8)).second);

      Buffer decrypted;
      second.decrypt(decrypted, encrypted.view());
      EXPECT_EQ(decrypted.view(), plain);
      decrypted.clear();
      Cipher{std::string(32, 'o')}.decrypt(decrypted, encrypted.view());
      EXPECT_NE(decrypted.view(), plain);
    }
  }
}

}  // namespace
}  // namespace tailrace
