#include "connectors/mysql/binlog/savepoints.h"

#include <algorithm>

#include "base/text/text.h"
#include "change/charset/charset.h"

namespace tailrace::mysql::binlog {
namespace {

std::string_view take_character(std::string_view& text) {
  const std::string_view character = text.substr(0, Charset{}.first_character_bytes(text));
  text.remove_prefix(character.size());
  return character;
}

// Chinese, Japanese and Korean characters have neither case nor accents.
bool equals_only_itself(std::string_view character) {
  const auto lead = static_cast<std::uint8_t>(character.front());
  return lead >= 0xe3 && lead <= 0xed;
}

// The server ignores case and accents. Lacking its tables, we allow that a character outside ASCII
// may equal another.
bool may_be_equal(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    const std::string_view x = take_character(a);
    const std::string_view y = take_character(b);
    if (x == y) continue;
    if (x.size() + y.size() == 2 || equals_only_itself(x) || equals_only_itself(y)) return false;
  }
  return a.empty() && b.empty();
}

}  // namespace

void Savepoints::set(std::string_view name, std::uint64_t offset) {
  std::string folded = lower_case(name);
  if (!savepoints_.empty() && savepoints_.back().name == folded) savepoints_.pop_back();
  if (savepoints_.size() == 2 * remembered_savepoints) {
    savepoints_.erase(savepoints_.begin(), savepoints_.end() - remembered_savepoints);
    has_forgotten_ = true;
  }
  savepoints_.push_back({std::move(folded), offset});
}

std::optional<std::uint64_t> Savepoints::roll_back_to(std::string_view name) {
  const std::string folded = lower_case(name);
  const auto is_candidate = [&](const Savepoint& each) { return may_be_equal(each.name, folded); };
  const auto latest = std::find_if(savepoints_.rbegin(), savepoints_.rend(), is_candidate);
  if (latest == savepoints_.rend()) return std::nullopt;
  if (latest->name != folded &&
      (has_forgotten_ || std::any_of(latest + 1, savepoints_.rend(), is_candidate))) {
    return std::nullopt;
  }
  savepoints_.erase(latest.base(), savepoints_.end());
  return savepoints_.back().offset;
}

}  // namespace tailrace::mysql::binlog
