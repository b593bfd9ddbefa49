// Prints what src/login/ makes, for the tests to hold against AWS's own libraries.
//
//   logins keys                          the key id of this machine's credentials
//   logins azure                         this machine's token for Azure Storage
//   logins rds REGION HOST PORT USER     a token signed with those credentials
//   logins msk REGION                    the same, and when it expires in milliseconds

#include <iostream>
#include <string>
#include <vector>

#include "login/aws/login.h"
#include "login/azure.h"

using namespace tailrace;

int main(int argc, char** argv) try {
  const std::vector<std::string> words{argv + 1, argv + argc};
  if (words.at(0) == "azure") {
    std::cout << azure_tokens({}).current({}).text << '\n';
    return 0;
  }
  const Credentials keys = aws_keys({}).current({});
  const WallTime now = std::chrono::system_clock::now();
  if (words.at(0) == "rds") {
    const auto port = static_cast<std::uint16_t>(std::stoi(words.at(3)));
    std::cout << rds_token({words.at(2), port, words.at(4), words.at(1)}, keys, now) << '\n';
  } else if (words.at(0) == "msk") {
    const BearerToken token = msk_token(words.at(1), keys, now);
    const Duration end = token.expiration.value().time_since_epoch();
    std::cout << token.text << '\n' << end / std::chrono::milliseconds{1} << '\n';
  } else {
    std::cout << keys.key_id << '\n';
  }
} catch (const Error& error) {
  std::cerr << "tailrace: error: " << describe(error) << '\n';
  return dynamic_cast<const TransientError*>(&error) == nullptr ? 1 : 75;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
