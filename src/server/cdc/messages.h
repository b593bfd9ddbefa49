#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// What a client of MaxScale's CDC protocol sends. Its messages need no terminator.
namespace tailrace::cdc {

inline constexpr std::size_t max_message_bytes = 4 << 10;

struct Login {
  enum class State { incomplete, malformed, whole };

  State state = State::incomplete;
  std::string user;
  std::string proof;
  std::size_t size = 0;  // Of the message.
};

// From the start of `input`: in hex, the user, a colon and the 20 bytes of SHA1(password).
[[nodiscard]] Login parse_login(std::string_view input);

struct Command {
  enum class Kind { unknown, register_json, register_avro, bad_register, request_data, close };

  Kind kind = Kind::unknown;
  std::string table;  // Of a request; may be empty.
  std::string gtid;
  std::string uuid;  // Of a registration.
};

[[nodiscard]] Command parse_command(std::string_view message);

// Takes the first message off `input`: up to a newline, or else all that has arrived.
[[nodiscard]] std::optional<std::string> take_message(std::string& input);

}  // namespace tailrace::cdc
