#include "base/error.h"

#include <algorithm>
#include <utility>

namespace tailrace {
namespace {

// A cause may quote damaged input, and `what()` would end at its first NUL.
std::string without_nuls(std::string cause) {
  std::ranges::replace(cause, '\0', ' ');
  return cause;
}

}  // namespace

Error::Error(const std::string& cause, Fix fix)
    : std::runtime_error{without_nuls(cause)}, fix_{std::move(fix)} {}

}  // namespace tailrace
