#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text/digits.h"
#include "base/text/text.h"
#include "connectors/mysql/client/selected_value.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t max_scalar_bytes = 64;

// A number that is not negative, as d.ddd times ten to the `exponent`.
struct Scientific {
  Bytes mantissa;
  int exponent;

  [[nodiscard]] Bytes fraction() const { return mantissa.substr(mantissa.size() > 1 ? 2 : 1); }
};

char* write(char* out, Bytes text) { return std::copy(text.begin(), text.end(), out); }

// my_gcvt's choice (dtoa.cc): an exponent only where plain digits would need many zeros.
bool prints_plain(const Scientific& number) {
  return number.exponent >= -15 &&
         (number.exponent < 15 || std::ssize(number.fraction()) > number.exponent);
}

// Always with a point, or MySQL would read it back as an integer.
char* write_plain(char* out, const Scientific& number) {
  const Bytes fraction = number.fraction();
  if (number.exponent < 0) {
    out = std::fill_n(write(out, "0."), -number.exponent - 1, '0');
    *out++ = number.mantissa.front();
    return write(out, fraction);
  }
  const auto shift = static_cast<std::size_t>(number.exponent);
  *out++ = number.mantissa.front();
  out = write(out, fraction.substr(0, shift));
  if (fraction.size() > shift) return write(write(out, "."), fraction.substr(shift));
  return write(std::fill_n(out, shift - fraction.size(), '0'), ".0");
}

}  // namespace

void append_json_double(Buffer& out, double number) {
  if (!std::isfinite(number)) throw DecodeError{"a binary JSON document has a NaN or an infinity"};
  char text[max_scalar_bytes];
  const Bytes shortest{
      text,
      std::to_chars(text, std::end(text), std::abs(number), std::chars_format::scientific).ptr};
  const std::size_t e = shortest.rfind('e');
  const int exponent = *parse_number<int>(shortest.substr(shortest[e + 1] == '+' ? e + 2 : e + 1));
  const Scientific scientific{shortest.substr(0, e), exponent};

  char* at = out.room(max_scalar_bytes);
  if (std::signbit(number)) *at++ = '-';
  out.advance_to(prints_plain(scientific)
                     ? write_plain(at, scientific)
                     : write_integer(write(write(at, scientific.mantissa), "e"), exponent));
}

}  // namespace tailrace::mysql
