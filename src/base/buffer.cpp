#include "base/buffer.h"

#include <algorithm>
#include <new>

namespace tailrace {

void Buffer::grow(std::size_t extra) {
  const std::size_t used = size();
  const std::size_t capacity = std::max(used + extra + 256, 2 * used);
  auto* block = static_cast<char*>(std::realloc(begin_, capacity));
  if (block == nullptr) throw std::bad_alloc{};
  begin_ = block;
  end_ = block + used;
  limit_ = block + capacity;
}

}  // namespace tailrace
