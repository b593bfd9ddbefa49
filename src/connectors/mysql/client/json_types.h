#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/bytes.h"

// MySQL's JSON has types that its text hides. Under TableFilter::keeps_json_types, a mark stands
// just before each value that a parser would give another type. Marks are bytes that UTF-8 never
// has, so a document that was given as text has none.
namespace tailrace::mysql {

enum class JsonMark : unsigned char {
  decimal = 0xf8,
  date,
  time,
  datetime,
  timestamp,
  opaque,  // Its text is "base64:typeN:...".
  unsigned_integer,
  signed_integer,
};

// MySQL's parser takes an integer from this one on as unsigned.
inline constexpr std::uint64_t least_parsed_as_unsigned = std::uint64_t{1} << 32;
[[nodiscard]] bool is_parsed_as_unsigned(Bytes scalar);

// Visits the values of a valid document, each container before its members.
class JsonWalk {
 public:
  struct Step {
    std::size_t container = 0;  // Its number, counting containers as they begin.
    std::size_t index = 0;
    Bytes name;  // With its quotes. Empty in an array.
  };

  explicit JsonWalk(Bytes json) : json_{json} {}

  // False at the end.
  [[nodiscard]] bool next();

  // A scalar's text without its mark, or a container's opening bracket.
  [[nodiscard]] Bytes value() const { return value_; }
  [[nodiscard]] std::optional<JsonMark> mark() const { return mark_; }
  // From the root to the value.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  // The same, as MySQL writes it.
  [[nodiscard]] std::string path() const;

 private:
  Bytes json_;
  std::size_t at_ = 0;
  std::size_t containers_ = 0;
  Bytes value_;
  std::optional<JsonMark> mark_;
  std::vector<Step> steps_;
};

// SQL that lists the values to mark in a JSON column, whose name is quoted.
[[nodiscard]] std::string json_types_sql(const std::string& column);
// What may stand for that list: if it is empty, and if it has at most integers, and all are signed.
inline constexpr Bytes no_hidden_types = ";;";
inline constexpr Bytes only_signed_integers = "signed";

// Appends what a SELECT gave for the column, marked by what it gave for that SQL. Throws
// DecodeError.
void append_marked_json(Buffer& out, Bytes json, Bytes types);

[[nodiscard]] bool has_json_marks(Bytes json);
[[nodiscard]] std::string without_json_marks(Bytes json);

}  // namespace tailrace::mysql
