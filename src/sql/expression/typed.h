#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "change/table_schema.h"
#include "change/timestamp.h"

// Expressions that are bound to a table's columns.
namespace tailrace::sql {

// What an expression is evaluated on.
struct Frame {
  Row row;
  Row previous;  // Empty if the row is new.
  std::string_view operation;
  Timestamp time;
};

// A result's bytes belong to the row, to the expression or to its Dialect. Throws DecodeError where
// the source's SELECT would fail, and as `Dialect::ask` does. Copies are cheap.
class Eval {
 public:
  Eval() = default;
  template <typename Function>
    requires std::is_invocable_r_v<Value, Function&, const Frame&> &&
             (!std::is_same_v<Function, Eval>)
  Eval(Function function) : node_{static_cast<Node*>(new Of<Function>{std::move(function)})} {}

  Value operator()(const Frame& frame) const { return node_->at(frame); }
  explicit operator bool() const { return node_ != nullptr; }

 private:
  struct Node {
    virtual ~Node() = default;
    virtual Value at(const Frame& frame) = 0;
  };
  template <typename Function>
  struct Of final : Node {
    explicit Of(Function given) : function{std::move(given)} {}
    Value at(const Frame& frame) override { return function(frame); }
    Function function;
  };

  std::shared_ptr<Node> node_;
};

// Values are as those of the ColumnType with the like name, but text is always in UTF-8, and a
// decimal may have more digits than its scale shows.
enum class Type : std::uint8_t {
  null,
  integer,
  unsigned_integer,
  decimal,
  real,
  text,
  binary,
  json,
  date,
  datetime,
  time,
  address,  // UUID, INET4 or INET6
  opaque,   // Geometry or a vector
};

// Which collation a text has, and how firmly: the servers' "coercibility".
struct Coercion {
  enum class Level : std::uint8_t { named, conflict, column, literal, number };
  static constexpr std::string_view unknown = "?";

  Charset charset;
  std::string collation;  // Empty for the session's.
  Level level = Level::literal;
  bool is_ascii = false;
};

// The scale of a real that is shown with as many digits as it needs.
inline constexpr unsigned free_scale = 31;
inline constexpr unsigned any_digits = 65;
inline constexpr unsigned narrow_digits = 18;  // So many fit a signed integer.

struct Typed {
  Type type = Type::null;
  Eval eval;
  unsigned scale = 0;              // Digits after the point, of a number or of seconds.
  unsigned digits = any_digits;    // At most so many before it.
  Coercion coercion;               // Of text, binary and JSON.
  const Column* column = nullptr;  // If this is one, as it is.
  std::size_t offset = 0;          // As Expr's.
  unsigned length = 0;             // Of a text that always has so many characters.
  bool is_constant = false;
  bool is_timestamp = false;
  // The server would show this number with padding, or as bytes.
  bool has_odd_text = false;

  // MariaDB's CAST takes text that is no date for NULL; but for a zero date if that is compared.
  Eval when_compared;
  bool has_doubtful_cast = false;  // Such a CAST is in it, and may be affected likewise.
  // Where days are counted, COALESCE passes over zero dates.
  Eval when_counted;
  Eval when_shown;  // MySQL's IF and CASE show the digits of the operand that they choose.
  bool is_misread_as_date = false;  // MySQL's NULLIF: functions get its value as a number.
  // As a number, this text is not what it spells: an ENUM's label, or on MariaDB what is given no
  // digits after the point.
  bool is_misread_as_number = false;
  bool is_extreme = false;  // GREATEST and LEAST have their own ideas of a zero date.

  [[nodiscard]] bool is_whole() const {
    return type == Type::integer || type == Type::unsigned_integer;
  }
  [[nodiscard]] bool is_exact() const { return is_whole() || type == Type::decimal; }
  [[nodiscard]] bool is_number() const { return is_exact() || type == Type::real; }
  [[nodiscard]] bool is_string() const { return type == Type::text || type == Type::binary; }
  [[nodiscard]] bool has_date() const { return type == Type::date || type == Type::datetime; }
  [[nodiscard]] bool is_from(ColumnType stored) const {
    return column != nullptr && column->type == stored;
  }
  // Of a constant.
  [[nodiscard]] Value value() const { return eval({}); }
};

}  // namespace tailrace::sql
