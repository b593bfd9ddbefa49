#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/bytes.h"

namespace tailrace {

// MySQL and MariaDB share most names and formats, and differ in the details.
enum class Flavor { mysql, mariadb };

// A server's character set. Cheap to copy, and safe from any thread.
class Charset {
 public:
  Charset();  // utf8mb4

  // By the server's name, `binary` and the alias `utf8` included.
  [[nodiscard]] static std::optional<Charset> named(std::string_view name, Flavor flavor);

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] bool is_binary() const;
  // Whether stored bytes are UTF-8 already, and need no conversion.
  [[nodiscard]] bool is_utf8() const;
  [[nodiscard]] unsigned max_bytes_per_character() const;

  // The size of the first character of `text`, which is not empty: 1 where it is malformed.
  [[nodiscard]] std::size_t first_character_bytes(Bytes text) const;

  // Appends what the server would send to a utf8mb4 client: `?` for what it cannot map, and for
  // each malformed byte. As there, `binary` passes unchanged, and a surrogate stored as ucs2,
  // utf32 or UTF-8 becomes three bytes that strict UTF-8 forbids.
  void append_utf8(Buffer& out, Bytes text) const;
  [[nodiscard]] std::string to_utf8(Bytes text) const;

  friend bool operator==(const Charset&, const Charset&) = default;

  struct Definition;

 private:
  explicit Charset(const Definition* definition) : definition_{definition} {}

  const Definition* definition_;
};

}  // namespace tailrace
