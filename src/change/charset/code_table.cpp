#include "change/charset/code_table.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <string>

#include "base/error.h"

namespace tailrace {
namespace {

constexpr char16_t unmapped = u'?';

// gb18030's four-byte characters, counted from 81 30 81 30: first those that fill the gaps in the
// Basic Multilingual Plane, then after a hole all the other planes, in order.
constexpr std::size_t four_byte_characters_in_plane_0 = 39'420;
constexpr std::size_t four_byte_start_of_plane_1 = 189'000;

// The characters from `first` to `last`, read as big-endian numbers, have the code points from
// `code_point` upwards, or are all unmapped.
struct Correction {
  std::string_view charset;
  std::uint32_t first;
  std::uint32_t last;
  char16_t code_point;
};

constexpr Correction corrections[] = {
#include "change/charset/charset_corrections.inc"
};

class Iconv {
 public:
  Iconv(std::string_view charset, const char* iconv_name)
      : handle_{iconv_open("UTF-16LE", iconv_name)} {
    if (reinterpret_cast<std::intptr_t>(handle_) == -1) {
      throw Error{fmt::format("cannot read text in the character set {}: iconv does not know {}",
                              charset, iconv_name),
                  Fix{"install the C library's conversion modules (gconv)"}};
    }
  }
  Iconv(const Iconv&) = delete;
  Iconv& operator=(const Iconv&) = delete;
  ~Iconv() { iconv_close(handle_); }

  // Anything outside the Basic Multilingual Plane does not fit, and so counts as unmapped.
  char16_t convert(std::string character) {
    char16_t result = unmapped;
    char* in = character.data();
    std::size_t in_left = character.size();
    char* out = reinterpret_cast<char*>(&result);
    std::size_t out_left = sizeof result;
    iconv(handle_, &in, &in_left, &out, &out_left);
    return result;
  }

 private:
  iconv_t handle_;
};

// Steps to the next character of `form`, like an odometer. False after the last.
bool advance(std::string& character, const CharacterForm& form) {
  for (std::size_t i = form.size; i-- > 0;) {
    if (static_cast<std::uint8_t>(character[i]) < form.bytes[i].last) {
      ++character[i];
      return true;
    }
    character[i] = static_cast<char>(form.bytes[i].first);
  }
  return false;
}

std::string first_character(const CharacterForm& form) {
  std::string character;
  for (std::size_t i = 0; i < form.size; ++i) character += static_cast<char>(form.bytes[i].first);
  return character;
}

std::string big_endian_bytes(std::uint32_t number) {
  std::string bytes;
  do {
    bytes.insert(bytes.begin(), static_cast<char>(number));
    number >>= 8;
  } while (number != 0);
  return bytes;
}

}  // namespace

CodeTable::CodeTable(std::string_view charset, const char* iconv_name,
                     std::span<const CharacterForm> forms) {
  constexpr std::size_t slots_by_longest_form[] = {
      0, 0x100, 0x10000, 0x10000, first_four_byte_slot + four_byte_characters_in_plane_0};
  code_points_.assign(slots_by_longest_form[std::ranges::max(forms, {}, &CharacterForm::size).size],
                      unmapped);

  Iconv converter{charset, iconv_name};
  std::vector<bool> is_character(code_points_.size());
  for (const CharacterForm& form : forms) {
    std::string character = first_character(form);
    do {
      const std::size_t slot = slot_of(character);
      if (slot >= code_points_.size()) break;
      is_character[slot] = true;
      code_points_[slot] = converter.convert(character);
    } while (advance(character, form));
  }

  for (const Correction& correction : corrections) {
    if (correction.charset != charset) continue;
    char16_t next = correction.code_point;
    const std::size_t last = slot_of(big_endian_bytes(correction.last));
    for (std::size_t slot = slot_of(big_endian_bytes(correction.first)); slot <= last; ++slot) {
      if (!is_character[slot]) continue;
      code_points_[slot] = correction.code_point == unmapped ? unmapped : next++;
    }
  }

  for (char16_t byte = 0; byte < 0x80; ++byte) extends_ascii_ &= code_points_[byte] == byte;
}

char32_t CodeTable::past_the_table(std::size_t slot) {
  constexpr std::size_t plane_1_slot = first_four_byte_slot + four_byte_start_of_plane_1;
  if (slot < plane_1_slot) return unmapped;
  const std::size_t code_point = 0x10000 + (slot - plane_1_slot);
  return code_point <= 0x10ffff ? static_cast<char32_t>(code_point) : unmapped;
}

}  // namespace tailrace
