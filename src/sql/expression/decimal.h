#pragma once

#include <optional>

#include "base/arena.h"
#include "base/bytes.h"

// The servers' DECIMAL arithmetic (their decimal.cc), on plain digits such as `-0.50`. A result
// has the digits that it has inside the server, which may be more than a SELECT shows. Each
// function throws DecodeError for one that has too many for that.
namespace tailrace::sql::decimal {

inline constexpr unsigned max_digits = 65;

enum class Rounding { nearest, toward_zero, down, up };

[[nodiscard]] int compare(Bytes a, Bytes b);
[[nodiscard]] inline bool is_zero(Bytes a) { return a.find_first_not_of("-0.") == Bytes::npos; }
[[nodiscard]] std::size_t whole_digits(Bytes a);

[[nodiscard]] Bytes add(Bytes a, Bytes b, Arena& arena);
[[nodiscard]] Bytes subtract(Bytes a, Bytes b, Arena& arena);
[[nodiscard]] Bytes multiply(Bytes a, Bytes b, unsigned max_scale, Arena& arena);
// For these three, `b` is not zero. `increment` is div_precision_increment.
[[nodiscard]] Bytes divide(Bytes a, Bytes b, unsigned increment, Arena& arena);
[[nodiscard]] Bytes quotient(Bytes a, Bytes b, Arena& arena);
[[nodiscard]] Bytes remainder(Bytes a, Bytes b, Arena& arena);

// The result has exactly `scale` digits after the point, or none if that is negative.
[[nodiscard]] Bytes round(Bytes a, int scale, Rounding rounding, Arena& arena);

// The number that `text` starts with, as the servers read one; 0 if there is none. Nothing if it
// has too many digits.
[[nodiscard]] std::optional<Bytes> of_text(Bytes text, Arena& arena);
// The same; or else one that is on the same side of every integer.
[[nodiscard]] Bytes comparable(Bytes text, Arena& arena);
// That number's text, from its sign to its exponent. May be empty.
[[nodiscard]] Bytes leading_number(Bytes text);

}  // namespace tailrace::sql::decimal
