#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "change/table_description.h"

namespace tailrace::mysql {

// A row's key as a text that is the same for every server: its literals, with commas between.
// Without a key, those of the whole row.
void append_key(Buffer& out, const TableSchema& schema, Row row);

// Takes the first of such literals, or of expressions, and its comma.
[[nodiscard]] std::string_view take_literal(std::string_view& list);

// Finds the rows of one table by such texts.
class KeyMatcher {
 public:
  // `is_in_zone` if its SQL will run in an ApplicationZone.
  KeyMatcher(const TableDescription& table, bool is_in_zone);

  // A condition for the rows with any of `keys`.
  [[nodiscard]] std::string matching(std::span<const std::string_view> keys) const;
  // A condition for one part of the key.
  [[nodiscard]] std::string equals(std::size_t part, std::string_view literal) const;

 private:
  enum class Form { literal, label, label_number, instant };
  struct Part {
    Column column;
    std::string name;  // Quoted.
    Form form;
  };

  std::vector<Part> parts_;
};

// The servers plan longer lists badly.
inline constexpr std::size_t keys_per_statement = 500;

template <typename Key, typename Work>
void in_statements(const std::vector<Key>& keys, Work work) {
  for (std::size_t at = 0; at < keys.size(); at += keys_per_statement)
    work(std::span{keys}.subspan(at, std::min(keys_per_statement, keys.size() - at)));
}

}  // namespace tailrace::mysql
