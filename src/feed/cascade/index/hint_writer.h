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

  // A row's values are appended to this, and then its hint is finished.
  [[nodiscard]] Buffer& values() { return values_; }
  void append_text(sql::Collation& collation, Bytes utf8);
  void finish(std::uint64_t space, Bytes row_key, bool is_there);

  // Before links are read, and before the map is synced.
  void flush();

 private:
  // Offsets are in `values_`.
  struct Text {
    std::size_t offset = 0;
    sql::Collation* collation = nullptr;
    std::string utf8;
  };
  struct Waiting {
    std::size_t values_end = 0;
    std::size_t texts_end = 0;
    std::uint64_t space = 0;
    std::string row_key;
    bool is_there = false;
  };

  void write(std::uint64_t space, Bytes values, Bytes row_key, bool is_there);

  sorted::SortedMap& map_;
  Buffer values_;
  std::vector<Text> texts_;
  std::vector<Waiting> waiting_;
  Buffer weights_;
  Buffer key_;
};

// Equal texts give equal bytes, none of which is a prefix of another's.
void append_indexed_text(Buffer& out, sql::Collation& collation, Bytes utf8, Buffer& scratch);
// What the hints of rows with these values start with. Long values may share it with others.
void append_hint_prefix(Buffer& out, std::uint64_t space, Bytes values);

}  // namespace tailrace
