#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/error.h"
#include "change/value.h"
#include "connectors/mysql/binlog/rows/table_layout.h"
#include "connectors/mysql/binlog/values/decimal.h"

namespace tailrace::mysql::binlog {

// A row uses an ENUM or SET label whose text is in doubt.
class DoubtfulLabel : public DecodeError {
 public:
  DoubtfulLabel(const std::string& column_name, std::uint64_t stored);

  std::string column;
  std::uint64_t value;
};

// Reads the row images of one table layout, by a plan made once. Values point into the image or
// the arena; `values` has `slots()` of them. Everything here throws DecodeError.
class RowDecoder {
 public:
  explicit RowDecoder(TableLayout layout);

  [[nodiscard]] const TableLayout& layout() const { return layout_; }
  [[nodiscard]] std::size_t slots() const { return layout_.columns.size(); }

  void read(ByteReader& image, std::span<Value> values, Arena& arena) {
    read_by(whole_, image, values, arena);
  }
  // Steps over all but the key and a versioned row's end, leaving NULLs.
  void read_key(ByteReader& image, std::span<Value> values, Arena& arena) {
    read_by(key_only_, image, values, arena);
  }
  // The after image of a PARTIAL_UPDATE_ROWS event, whose JSON may be diffs to the `before` image.
  void read_partial(ByteReader before, ByteReader& image, std::span<Value> values, Arena& arena);
  // Steps over a value of that logged column, and gives it as it is in the image.
  [[nodiscard]] Bytes take_stored(std::size_t column, ByteReader& image) const {
    ByteReader start = image;
    std::ignore = whole_[column].stored(image);
    return start.bytes(start.remaining() - image.remaining());
  }

 private:
  enum class Op : std::uint8_t {
    skip_fixed,
    skip_prefixed,
    signed_integer,
    unsigned_integer,
    year,
    bit,
    float32,
    float64,
    decimal,
    label,
    date,
    time,
    datetime,
    timestamp,
    bytes,
    padded,
    compressed,
    json,
  };

  struct Step {
    Op op = Op::skip_fixed;
    std::uint8_t size = 0;  // The bytes of the value or, if `prefixed`, of its length.
    bool prefixed = false;
    std::uint32_t slot = 0;
    std::uint32_t sure_labels = 0;  // Values under this need no check.
    DecimalLayout decimal;
    const LoggedColumn* logged = nullptr;

    [[nodiscard]] Bytes stored(ByteReader& image) const {
      return image.bytes(prefixed ? image.uint_le(size) : size);
    }
  };

  static Step plan(const LoggedColumn& logged);
  void read_by(const std::vector<Step>& steps, ByteReader& image, std::span<Value> values,
               Arena& arena);
  Value read_value(const Step& step, ByteReader& image, Arena& arena);
  Value spelled(Bytes document, Arena& arena);
  Value take_json(Arena& arena);

  TableLayout layout_;
  // Added to every FLOAT and DOUBLE. MariaDB's SELECT shows -0 as 0, which adding 0 makes it;
  // adding -0 changes nothing.
  double zero_ = layout_.flavor == Flavor::mariadb ? 0.0 : -0.0;
  std::vector<Step> whole_;
  std::vector<Step> key_only_;
  Buffer json_;
};

}  // namespace tailrace::mysql::binlog
