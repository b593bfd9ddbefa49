#include "feed/cascade/logged_deletes.h"

namespace tailrace {

bool LoggedDeletes::is_repeat(const Change& row) {
  using enum Change::Kind;
  if (row.kind == notice) clear();
  if (row.kind == notice || row.kind == update || row.schema->key.empty()) return false;
  const auto found = keys_.find(row.schema->name);
  const bool is_gone = found != keys_.end() && found->second.contains(*row.schema, row.keyed_row());
  if (row.kind == insert) {
    if (is_gone) keys_.erase(found);
    return false;
  }
  if (row.is_half_of_update) return false;
  // The server logs a cascade's rows as unchecked.
  if (is_gone || !row.is_unchecked) return is_gone;
  if (bytes_ > most_window_bytes) clear();
  ChangedKeys& keys = keys_[row.schema->name];
  bytes_ -= keys.bytes();
  keys.add(row.schema, row.before);
  bytes_ += keys.bytes();
  return false;
}

void LoggedDeletes::clear() {
  keys_.clear();
  bytes_ = 0;
}

}  // namespace tailrace
