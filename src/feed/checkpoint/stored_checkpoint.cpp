#include "feed/checkpoint/stored_checkpoint.h"

#include <utility>

#include "base/text/text.h"

namespace tailrace {

void HeldParts::update(const StoredCheckpoint& next,
                       const std::function<void(Difference)>& write) try {
  std::set<std::string> unlisted;
  if (next.parts != list_) {
    unlisted = std::exchange(digests_, {});
    list_ = next.parts;
    listed_ = sum_ = 0;
  }
  Difference difference;
  for (; list_ && listed_ < list_->size(); ++listed_) {
    const CheckpointPart& part = (*list_)[listed_];
    if (!digests_.insert(part.digest).second) continue;
    sum_ ^= parse_number<std::uint64_t>(part.digest.substr(0, 16), 16).value_or(0);
    if (unlisted.erase(part.digest) == 0) difference.added.push_back(part);
  }
  difference.dropped.assign(unlisted.begin(), unlisted.end());
  write(std::move(difference));
} catch (...) {
  *this = HeldParts{};
  throw;
}

}  // namespace tailrace
