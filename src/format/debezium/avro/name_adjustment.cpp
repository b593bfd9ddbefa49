#include "format/debezium/avro/name_adjustment.h"

#include <fmt/core.h>

#include "base/text/typed_text.h"
#include "format/java/java_text.h"

namespace tailrace::debezium {
namespace {

std::string adjusted_name(std::string_view utf8, NameAdjustment mode, bool keeps_dots) {
  if (mode == NameAdjustment::none) return std::string{utf8};
  std::string name;
  for (const unsigned unit : java::to_utf16(utf8)) {
    const char ascii = unit < 0x80 ? static_cast<char>(unit) : '\0';
    const bool is_misplaced_digit = name.empty() && is_digit(ascii);
    if ((is_alphanumeric(ascii) && !is_misplaced_digit) ||
        (ascii == '.' && keeps_dots && !name.empty())) {
      name += ascii;
    } else if (mode == NameAdjustment::avro) {
      name.append("_").append(is_misplaced_digit ? 1 : 0, ascii);
    } else {
      // Debezium pads with two zeros or with none, so not always to four digits.
      name += fmt::format("_u{}{:x}", unit <= 0xff ? "00" : "", unit);
    }
  }
  return name;
}

}  // namespace

std::string adjusted_schema_name(std::string_view utf8, NameAdjustment mode) {
  return adjusted_name(utf8, mode, true);
}

std::string adjusted_field_name(std::string_view utf8, NameAdjustment mode) {
  return adjusted_name(utf8, mode, false);
}

}  // namespace tailrace::debezium
