#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace tailrace {

struct ByteRange {
  std::uint8_t first = 0;
  std::uint8_t last = 0;
};

// One shape of well-formed character: the range of each of its `size` bytes.
struct CharacterForm {
  std::size_t size = 1;
  std::array<ByteRange, 4> bytes;

  [[nodiscard]] bool begins(Bytes text) const {
    if (text.size() < size) return false;
    for (std::size_t i = 0; i < size; ++i) {
      const auto byte = static_cast<std::uint8_t>(text[i]);
      if (byte < bytes[i].first || byte > bytes[i].last) return false;
    }
    return true;
  }
};

// The code point of every character of a charset that is not an encoding of Unicode: what iconv
// says, except where charset_corrections.inc records that the servers say otherwise.
class CodeTable {
 public:
  // Throws Error if the C library lacks `iconv_name`.
  CodeTable(std::string_view charset, const char* iconv_name, std::span<const CharacterForm> forms);

  // `character` has one of the forms. `?` where the servers have no mapping for it.
  [[nodiscard]] char32_t code_point(Bytes character) const {
    const std::size_t slot = slot_of(character);
    return slot < code_points_.size() ? code_points_[slot] : past_the_table(slot);
  }

  // Whether the bytes below 0x80 stand for themselves.
  [[nodiscard]] bool extends_ascii() const { return extends_ascii_; }

 private:
  static constexpr std::size_t first_four_byte_slot = 0x10000;

  // A character of one or two bytes is its own slot. Three bytes always start with 8F, and take
  // the slots that two cannot, below 8000. Four bytes are gb18030's, and count on from 10000.
  [[nodiscard]] static std::size_t slot_of(Bytes character) {
    const auto at = [&](std::size_t i) -> std::size_t {
      return static_cast<std::uint8_t>(character[i]);
    };
    switch (character.size()) {
      case 1: return at(0);
      case 2: return at(0) << 8 | at(1);
      case 3: return (at(1) & 0x7f) << 8 | at(2);
      default:
        return first_four_byte_slot +
               (((at(0) - 0x81) * 10 + at(1) - '0') * 126 + at(2) - 0x81) * 10 + at(3) - '0';
    }
  }
  [[nodiscard]] static char32_t past_the_table(std::size_t slot);

  std::vector<char16_t> code_points_;
  bool extends_ascii_ = true;
};

}  // namespace tailrace
