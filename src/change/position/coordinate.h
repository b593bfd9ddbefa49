#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "change/position/gtid.h"

namespace tailrace {

// A file and an offset in one server's log. Ordered by the file's number, then the offset.
struct FileCoordinate {
  std::string file;  // `binlog.000042`
  std::uint64_t offset = 0;

  // The digits after the last dot; 0 if there are none.
  [[nodiscard]] std::uint64_t file_number() const;
  [[nodiscard]] std::string text() const;

  friend std::strong_ordering operator<=>(const FileCoordinate& a, const FileCoordinate& b);
  friend bool operator==(const FileCoordinate& a, const FileCoordinate& b) {
    return (a <=> b) == 0;
  }
};

enum class CoordinateMode { file, gtid };

// What has been consumed of a log.
class Coordinate {
 public:
  Coordinate() = default;
  explicit Coordinate(FileCoordinate coordinate) : value_{std::move(coordinate)} {}
  explicit Coordinate(GtidSet set) : value_{std::move(set)} {}

  // `binlog.000042:1234`, or a GtidSet's text. Throws UsageError, which lists the forms.
  [[nodiscard]] static Coordinate parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] CoordinateMode mode() const {
    return value_.index() == 0 ? CoordinateMode::file : CoordinateMode::gtid;
  }
  // Each only in its own mode.
  [[nodiscard]] const FileCoordinate& file() const { return std::get<FileCoordinate>(value_); }
  [[nodiscard]] const GtidSet& gtids() const { return std::get<GtidSet>(value_); }
  [[nodiscard]] FileCoordinate& file() { return std::get<FileCoordinate>(value_); }
  [[nodiscard]] GtidSet& gtids() { return std::get<GtidSet>(value_); }

  // Whether all that `target` names has been consumed. Both must be of one mode.
  [[nodiscard]] bool has_reached(const Coordinate& target) const;

  friend bool operator==(const Coordinate&, const Coordinate&) = default;

 private:
  std::variant<FileCoordinate, GtidSet> value_;
};

}  // namespace tailrace
