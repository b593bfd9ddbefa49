#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/arena.h"
#include "change/value.h"
#include "sql/expression/collation.h"

namespace tailrace::sql {

// What only the source can say about expressions, and the memory in which they are evaluated. All
// expressions of a feed share one. Used from one thread.
class Dialect {
 public:
  // Has the source SELECT a constant expression, and gives its text. NULL reads as empty.
  using Ask = std::function<std::string(const std::string& expression)>;

  static constexpr std::size_t most_row_bytes = std::size_t{1} << 30;

  explicit Dialect(Ask ask) : ask_{std::move(ask)} {}
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;

  // Recent answers are remembered.
  [[nodiscard]] std::string ask(const std::string& expression);
  // The same in UTF-8 or, if it `is_binary`, as it is. Nothing for NULL.
  [[nodiscard]] std::optional<std::string> ask_value(const std::string& expression,
                                                     bool is_binary = false);

  // `name` is made of name characters, or is empty for the session's.
  [[nodiscard]] Collation& collation(const std::string& name);
  [[nodiscard]] std::string session_collation() { return ask("COLLATION('')"); }
  // A function gives NULL for a result that would not fit a packet.
  [[nodiscard]] bool fits_packet(std::size_t bytes);

  // What these two hand out is valid until the next row. They throw DecodeError past the limit.
  [[nodiscard]] Value keep(Bytes bytes) {
    return Value::of_bytes(room_for(bytes.size()).copy(bytes));
  }
  [[nodiscard]] Arena& room_for(std::size_t bytes = 0) {
    if ((row_bytes_ += bytes) > most_row_bytes) throw_too_large();
    return arena_;
  }
  void next_row() {
    row_bytes_ = 0;
    arena_.reset();
  }

 private:
  [[noreturn]] static void throw_too_large();

  Ask ask_;
  std::unordered_map<std::string, std::string> answers_;
  std::size_t remembered_bytes_ = 0;
  std::map<std::string, Collation> collations_;
  Arena arena_;
  std::size_t row_bytes_ = 0;
};

}  // namespace tailrace::sql
