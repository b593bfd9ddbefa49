#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "base/bytes.h"

namespace tailrace {

// A date and time as stored, which need not be on any calendar: 0000-00-00 and 2021-02-31 exist.
struct CivilTime {
  std::uint64_t microsecond : 20;
  std::uint64_t second : 6;
  std::uint64_t minute : 6;
  std::uint64_t hour : 5;
  std::uint64_t day : 5;
  std::uint64_t month : 4;
  std::uint64_t year : 18;
};

// One column of one row, exactly as stored. Its ColumnType says which accessor applies. It owns
// nothing: bytes belong to whoever handed out the row. The log and a scan give equal Values.
class Value {
 public:
  enum class Tag : std::uint8_t {
    null,
    scalar,
    bytes,
    spelled_json,  // Bytes that are already as json_text.h would spell them.
  };

  Value() = default;  // SQL NULL
  // It reads as NULL. Only a stream that `computes_generated` gives it.
  static Value unlogged() { return {0, 1, Tag::null}; }

  static Value of_int(std::int64_t number) { return scalar(number); }
  static Value of_uint(std::uint64_t number) { return scalar(number); }
  static Value of_double(double number) { return scalar(number); }
  static Value of_civil(CivilTime time) { return scalar(time); }
  static Value of_bytes(Bytes bytes, Tag tag = Tag::bytes) {
    return {std::bit_cast<std::uint64_t>(bytes.data()), static_cast<std::uint32_t>(bytes.size()),
            tag};
  }

  [[nodiscard]] Tag tag() const { return tag_; }
  [[nodiscard]] bool is_null() const { return tag_ == Tag::null; }
  [[nodiscard]] bool is_unlogged() const { return is_null() && size_ != 0; }
  [[nodiscard]] bool has_bytes() const { return tag_ >= Tag::bytes; }

  [[nodiscard]] std::int64_t as_int() const { return std::bit_cast<std::int64_t>(word_); }
  [[nodiscard]] std::uint64_t as_uint() const { return word_; }
  [[nodiscard]] double as_double() const { return std::bit_cast<double>(word_); }
  [[nodiscard]] CivilTime as_civil() const { return std::bit_cast<CivilTime>(word_); }
  [[nodiscard]] Bytes as_bytes() const { return {std::bit_cast<const char*>(word_), size_}; }

  // The same stored bytes; no collation is applied.
  friend bool operator==(const Value& a, const Value& b) {
    if (a.has_bytes()) return b.has_bytes() && a.as_bytes() == b.as_bytes();
    return a.tag_ == b.tag_ && a.word_ == b.word_;
  }

 private:
  Value(std::uint64_t word, std::uint32_t size, Tag tag) : word_{word}, size_{size}, tag_{tag} {}

  template <typename T>
  static Value scalar(T content) {
    return {std::bit_cast<std::uint64_t>(content), 0, Tag::scalar};
  }

  std::uint64_t word_ = 0;
  std::uint32_t size_ = 0;
  Tag tag_ = Tag::null;
};

static_assert(sizeof(Value) == 16);

// One Value for each column of a TableSchema, in its order.
using Row = std::span<const Value>;

}  // namespace tailrace
