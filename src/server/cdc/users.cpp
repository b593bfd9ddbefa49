#include "server/cdc/users.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/crypto.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/digest.h"
#include "base/error.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::cdc {
namespace {

std::string_view user_of(std::string_view line) { return trim_typed(cut(line, ':').before); }

}  // namespace

Users::Users(const std::string& path) {
  const std::string text = read_typed_file(path);
  std::size_t number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim_typed(line);
    if (line.empty() || line.starts_with('#')) continue;
    std::string_view hex = trim(cut(line, ':').after.value_or(""));
    if (hex.starts_with('*')) hex.remove_prefix(1);  // As MariaDB's PASSWORD() prints it.
    const std::string hash = from_hex(hex).value_or("");
    if (hash.size() != hash_bytes || user_of(line).empty()) {
      throw Error{
          fmt::format("{}, line {}: this is not a user, a colon and 40 hex digits", path, number),
          Fix{"remove the line, and add the user with tailrace cdc-user"}};
    }
    hashes_.emplace(user_of(line), hash);
  }
}

bool Users::admits(std::string_view user, std::string_view proof) const {
  const std::string hash = sha1(proof);
  const auto [first, last] = hashes_.equal_range(user);
  return std::any_of(first, last, [&](const auto& entry) {
    return CRYPTO_memcmp(entry.second.data(), hash.data(), hash_bytes) == 0;
  });
}

bool add_user(const std::string& path, const std::string& user, std::string_view password) {
  const auto is_odd = [](unsigned char c) { return c <= ' ' || c == ':' || c == 0x7f; };
  if (user.empty() || user.size() > max_user_bytes || user.starts_with('#') ||
      std::ranges::any_of(user, is_odd)) {
    throw UsageError{fmt::format("a CDC user's name has 1 to {} bytes, no colon or space, and no # "
                                 "in front",
                                 max_user_bytes),
                     Fix{"choose one such as reports"}};
  }
  // Changed in place, so that it keeps its owner and its mode.
  const File file{path, O_RDWR | O_CREAT, 0600};
  if (flock(file.descriptor(), LOCK_EX) != 0) throw_errno("lock " + path);
  std::ignore = Users{path};

  std::string hex = to_hex(sha1(sha1(password)));
  std::ranges::transform(hex, hex.begin(), [](unsigned char c) { return std::toupper(c); });
  const std::string old = read_typed_file(path);
  std::string text;
  bool is_new = true;
  for (const std::string_view line : split(old, '\n')) {
    is_new &= user_of(line) != user;
    if (user_of(line) != user && !trim_typed(line).empty()) text.append(trim_typed(line)) += '\n';
  }
  text += user + ":" + hex + "\n";
  file.write_at(0, text);
  if (ftruncate(file.descriptor(), std::ssize(text)) != 0) throw_errno("write " + path);
  file.sync();
  return is_new;
}

}  // namespace tailrace::cdc
