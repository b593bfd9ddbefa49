#pragma once

#include <map>
#include <string>
#include <string_view>

// MaxScale's cdcusers file: a line `user:HEX` for each, HEX being SHA1(SHA1(password)).
namespace tailrace::cdc {

// A login has 128 hex digits at most, of which a colon and a hash take 42.
inline constexpr std::size_t max_user_bytes = 43;
inline constexpr std::size_t hash_bytes = 20;

class Users {
 public:
  // Throws Error, which gives the line and quotes none of it.
  explicit Users(const std::string& path);

  // `proof` is SHA1(password).
  [[nodiscard]] bool admits(std::string_view user, std::string_view proof) const;

 private:
  std::multimap<std::string, std::string, std::less<>> hashes_;
};

// Creates the file if need be. Returns false if the user was there, and has a new password now.
bool add_user(const std::string& path, const std::string& user, std::string_view password);

}  // namespace tailrace::cdc
