#include "server/cdc/messages.h"

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "server/cdc/users.h"

namespace tailrace::cdc {
namespace {

using Kind = Command::Kind;

// `UUID=u, TYPE=JSON`. What follows the type is ignored.
Command parse_registration(std::string_view text) {
  constexpr std::string_view uuid_key = "UUID=";
  constexpr std::string_view type_key = "TYPE=";
  if (!text.starts_with(uuid_key)) return {Kind::bad_register};
  const std::size_t uuid_end = text.find_first_of(", ");
  const std::size_t type_at = text.find(type_key, uuid_end);
  if (uuid_end == uuid_key.size() || type_at == std::string_view::npos) return {Kind::bad_register};
  const std::string_view type = text.substr(type_at + type_key.size());
  if (!type.starts_with("JSON") && !type.starts_with("AVRO")) return {Kind::bad_register};
  return {.kind = type.starts_with("JSON") ? Kind::register_json : Kind::register_avro,
          .uuid = std::string{text.substr(uuid_key.size(), uuid_end - uuid_key.size())}};
}

}  // namespace

Login parse_login(std::string_view input) {
  std::string bytes;
  std::optional<std::size_t> colon;
  for (std::size_t at = 0; at + 2 <= input.size(); at += 2) {
    const std::optional<std::string> byte = from_hex(input.substr(at, 2));
    if (!byte || (!colon && bytes.size() > max_user_bytes)) return {Login::State::malformed};
    if (!colon && *byte == ":") colon = bytes.size();
    bytes += *byte;
    if (colon && bytes.size() == *colon + 1 + hash_bytes) {
      return {Login::State::whole, bytes.substr(0, *colon), bytes.substr(*colon + 1), at + 2};
    }
  }
  return {input.ends_with('\n') ? Login::State::malformed : Login::State::incomplete};
}

Command parse_command(std::string_view message) {
  const auto [word, after] = cut(trim(message), ' ');
  const std::string_view rest = trim(after.value_or(""));
  if (word == "CLOSE") return {Kind::close};
  if (word == "REGISTER") return parse_registration(rest);
  if (word != "REQUEST-DATA") return {};
  // A name in backticks may hold spaces.
  const std::size_t quote = rest.rfind('`');
  const std::size_t end =
      std::min(rest.find(' ', quote == std::string_view::npos ? 0 : quote), rest.size());
  return {Kind::request_data, std::string{rest.substr(0, end)},
          std::string{trim(rest.substr(end))}};
}

std::optional<std::string> take_message(std::string& input) {
  constexpr std::string_view ends{"\r\n\0", 3};
  input.erase(0, input.find_first_not_of(ends));
  if (input.empty()) return std::nullopt;
  std::string message = input.substr(0, input.find_first_of(ends));
  input.erase(0, message.size());
  return message;
}

}  // namespace tailrace::cdc
