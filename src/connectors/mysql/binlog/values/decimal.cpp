#include "connectors/mysql/binlog/values/decimal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/error.h"
#include "base/text/digits.h"

namespace tailrace::mysql::binlog {
namespace {

// Columns stop at 65 digits, but a computed value inside a JSON document may use all nine groups.
constexpr unsigned max_precision = 81;
constexpr unsigned group_digits = 9;
constexpr std::array<std::uint8_t, 10> group_bytes{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
constexpr std::array<std::uint32_t, 10> powers_of_ten{
    1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};

std::size_t bytes_for(unsigned digits) {
  return digits / group_digits * group_bytes[group_digits] + group_bytes[digits % group_digits];
}

[[noreturn, gnu::noinline]] void throw_bad_group(unsigned digits) {
  throw DecodeError{fmt::format("a DECIMAL's group of {} digits holds a larger number", digits)};
}

// The stored form (decimal2bin in MySQL's decimal.cc) is a row of big-endian groups:
//
//   [leftover digits] [9 digits]... point [9 digits]... [leftover digits]
//
// The very first bit is flipped, and a negative number then has every byte inverted.
class Groups {
 public:
  explicit Groups(Bytes stored)
      : at_{stored.data()}, inverted_{(stored.front() & 0x80) == 0 ? 0xffU : 0U} {}

  [[nodiscard]] bool negative() const { return inverted_ != 0; }

  std::uint32_t next(unsigned digits) {
    if (digits == 0) return 0;
    const auto next_byte = [&] { return static_cast<std::uint8_t>(*at_++) ^ inverted_; };
    std::uint32_t group = next_byte() ^ std::exchange(sign_bit_, 0);
    if (digits > 2) group = group << 8 | next_byte();
    if (digits > 4) group = group << 8 | next_byte();
    if (digits > 6) group = group << 8 | next_byte();
    if (group >= powers_of_ten[digits]) throw_bad_group(digits);
    return group;
  }

 private:
  const char* at_;
  unsigned inverted_;
  unsigned sign_bit_ = 0x80;
};

}  // namespace

DecimalLayout::DecimalLayout(unsigned precision, unsigned scale)
    : integer_digits_{precision - scale}, scale_{scale} {
  if (precision == 0 || precision > max_precision || scale > precision) {
    throw DecodeError{fmt::format("DECIMAL({}, {}) is not a possible type", precision, scale)};
  }
  stored_bytes_ = bytes_for(integer_digits_) + bytes_for(scale_);
}

[[gnu::flatten, gnu::noinline]] char* DecimalLayout::write_text(char* out, Bytes stored) const {
  Groups groups{stored};
  if (groups.negative()) *out++ = '-';

  std::uint32_t leading = groups.next(integer_digits_ % group_digits);
  unsigned whole_groups = integer_digits_ / group_digits;
  for (; leading == 0 && whole_groups > 0; --whole_groups) leading = groups.next(group_digits);
  out = write_integer(out, leading);
  while (whole_groups-- > 0) out = write_padded(out, groups.next(group_digits), group_digits);

  if (scale_ > 0) *out++ = '.';
  for (unsigned left = scale_; left > 0;) {
    const unsigned digits = std::min(left, group_digits);
    out = write_padded(out, groups.next(digits), digits);
    left -= digits;
  }
  return out;
}

}  // namespace tailrace::mysql::binlog
