#pragma once

#include <filesystem>
#include <optional>

#include "base/cipher.h"
#include "base/digest.h"
#include "base/sorted/sorted_map.h"
#include "base/tracked_map.h"
#include "feed/cascade/index/hint_writer.h"
#include "feed/cascade/index/indexed_table.h"
#include "feed/checkpoint/index_state.h"

namespace tailrace {

// The files of a feed's index, as of its checkpoint. Each key starts with the number of a space:
//
//   space      rest of the key             value
//   0          nothing                     the last space that was given out
//   0          a table's name              its IndexedTable
//   a table's  a row's key                 the row: see TableRows
//   a link's   its values, the row's key   nothing: see HintWriter
class IndexStore {
 public:
  // If the files are not there, it starts empty. `state` outlives it.
  IndexStore(const std::filesystem::path& folder, std::uint64_t epoch, IndexState& state);

  // Encrypts the rows that are there, and all to come. Drops the tables that have no key.
  void start_encrypting();
  [[nodiscard]] std::uint64_t new_space() { return ++last_space_; }

  // Before a checkpoint is stored, and after.
  void sync();
  void release() { map_->release(); }

  [[nodiscard]] sorted::SortedMap& map() { return *map_; }
  [[nodiscard]] HintWriter& hints() { return *hints_; }
  [[nodiscard]] Cipher* cipher() { return cipher_ ? &*cipher_ : nullptr; }
  // Stands for a row that has no key.
  [[nodiscard]] std::string digest_of(Bytes row) const { return hmac_.of(row).substr(0, 16); }

  TrackedMap<TableName, IndexedTable> tables;

 private:
  void load();
  void use_key();
  void encrypt_rows(const IndexedTable& table);
  void keep_live_spaces();

  IndexState& state_;
  std::optional<sorted::SortedMap> map_;
  std::optional<HintWriter> hints_;
  std::optional<Cipher> cipher_;
  Hmac hmac_{"tailrace"};
  std::uint64_t last_space_ = 0;
  std::vector<std::uint64_t> live_spaces_;
};

}  // namespace tailrace
