#include "copy/verify/suspects.h"

#include <cstring>

namespace tailrace::migrate {
namespace {

// A record is this as it is in memory, then the key, then the key as a message has it.
struct SuspectHead {
  Suspect::History history;
  std::optional<std::size_t> digests[4];
  std::int64_t lacking[2];
  std::size_t key_bytes = 0;
};
static_assert(std::is_trivially_copyable_v<SuspectHead>);

}  // namespace

void SuspectQueue::add(std::string_view key, const Suspect& suspect) {
  const auto& [history, last, first_real] = suspect;
  const SuspectHead head{history,
                         {last.source, last.target, first_real.source, first_real.target},
                         {last.lacking, first_real.lacking},
                         key.size()};
  spool_.append({reinterpret_cast<const char*>(&head), sizeof head},
                std::string{key} + last.shown_key);
}

std::optional<std::pair<std::string, Suspect>> SuspectQueue::read() {
  const std::optional<Bytes> record = spool_.next();
  if (!record) return std::nullopt;
  SuspectHead head;
  std::memcpy(&head, record->data(), sizeof head);
  const std::string shown_key{record->substr(sizeof head + head.key_bytes)};
  return std::pair{
      std::string{record->substr(sizeof head, head.key_bytes)},
      Suspect{head.history, RowDigest{head.digests[0], head.digests[1], shown_key, head.lacking[0]},
              RowDigest{head.digests[2], head.digests[3], shown_key, head.lacking[1]}}};
}

Suspects SuspectQueue::take(std::size_t most) {
  Suspects taken;
  if (!read_ahead_) read_ahead_ = read();
  while (
      read_ahead_ && taken.size() < most &&
      (taken.empty() || taken.begin()->second.history.table == read_ahead_->second.history.table)) {
    taken.insert(*std::exchange(read_ahead_, read()));
  }
  return taken;
}

}  // namespace tailrace::migrate
