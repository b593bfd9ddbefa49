#pragma once

#include <cstddef>
#include <cstdint>

#include "base/buffer.h"
#include "base/bytes.h"

// Walks and prints MySQL's binary JSON. Everything here throws DecodeError for malformed input.
namespace tailrace::mysql::binlog {

enum class JsonType : std::uint8_t {
  small_object = 0,
  large_object = 1,
  small_array = 2,
  large_array = 3,
  literal = 4,
  int16 = 5,
  uint16 = 6,
  int32 = 7,
  uint32 = 8,
  int64 = 9,
  uint64 = 10,
  float64 = 11,
  string = 12,
  opaque = 15,
};

// A value that has been found, but not yet read.
struct JsonValue {
  JsonType type;
  Bytes data;  // From its first byte to the end of what holds it.

  // A type byte, then the value. No bytes at all are `null`.
  [[nodiscard]] static JsonValue of_document(Bytes document);

  [[nodiscard]] bool is_container() const { return type <= JsonType::large_array; }
  [[nodiscard]] bool is_object() const { return type <= JsonType::large_object; }
};

// The parts of a document never overlap, so reading each once takes no more bytes than there are.
// Offsets that share a part, which could multiply the output at every level, run out of budget.
class JsonBudget {
 public:
  JsonBudget(std::size_t bytes, bool has_marks) : left_{bytes}, has_marks_{has_marks} {}

  // Returns `part`.
  Bytes spend(Bytes part);
  // Whether the document is printed with the marks of json_types.h.
  [[nodiscard]] bool has_marks() const { return has_marks_; }

 private:
  std::size_t left_;
  bool has_marks_;
};

// An object or an array. Read each key once: that spends the budget too.
class JsonContainer {
 public:
  JsonContainer(JsonValue container, JsonBudget& budget);

  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] Bytes key(std::size_t index) const;
  [[nodiscard]] JsonValue value(std::size_t index) const;

 private:
  [[nodiscard]] Bytes from(std::size_t offset) const;

  JsonBudget& budget_;
  Bytes data_;
  std::size_t width_;  // Of counts and offsets.
  std::size_t count_;
  std::size_t value_entries_;
  std::size_t entries_end_;
};

// `depth` counts the containers around `value`.
void append_json_value(Buffer& out, JsonValue value, JsonBudget& budget, int depth);

}  // namespace tailrace::mysql::binlog
