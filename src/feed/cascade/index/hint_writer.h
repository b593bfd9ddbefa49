#pragma once

#include <string>
#include <vector>

#include "base/sorted/sorted_map.h"
#include "sql/expression/collation.h"

namespace tailrace {

// Writes the entries of links, in order. Only the source can weigh some texts, so their entries and
// all later ones wait, until it is asked for many at once.
class HintWriter {
 public:
  explicit HintWriter(sorted::SortedMap& map) : map_{map} {}

  // A key is appended to this, and then finished.
  [[nodiscard]] Buffer& key() { return keys_; }
  void append_text(sql::Collation& collation, Bytes utf8);
  void finish(bool is_there);

  // Before links are read, and before the map is synced.
  void flush();

 private:
  // Offsets are in `keys_`.
  struct Text {
    std::size_t offset = 0;
    sql::Collation* collation = nullptr;
    std::string utf8;
  };
  struct End {
    std::size_t offset = 0;
    bool is_there = false;
  };

  void write(Bytes key, bool is_there) { is_there ? map_.put(key, {}) : map_.erase(key); }

  sorted::SortedMap& map_;
  Buffer keys_;
  std::vector<Text> texts_;
  std::vector<End> ends_;
  Buffer weights_;
};

// Equal texts give equal bytes, none of which is a prefix of another's.
void append_indexed_text(Buffer& out, sql::Collation& collation, Bytes utf8, Buffer& scratch);

}  // namespace tailrace
