#include "change/position/coordinate.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

constexpr auto npos = std::string_view::npos;

[[noreturn]] void reject(std::string_view text, std::string_view problem) {
  throw UsageError{fmt::format("{} is not a coordinate: {}", quoted_excerpt(text), problem),
                   Fix{"write a binlog file and offset (binlog.000042:1234), a MySQL GTID set "
                       "(3e11fa47-71ca-11e1-9e33-c80aa9429562:1-23) or a MariaDB GTID list "
                       "(0-3000-7429)"}};
}

FileCoordinate parse_file_offset(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == npos || text.find('.') > colon) reject(text, "no :OFFSET follows the file's name");
  const auto offset = parse_number<std::uint64_t>(trim(text.substr(colon + 1)));
  if (!offset) reject(text, "the offset is not a number");
  const std::string_view file = trim(text.substr(0, colon));
  if (file.find('/') != npos) reject(text, "the file's name must come without its folder");
  if (const auto lookalike = lookalike_at(file)) {
    reject(text, fmt::format("it starts with {}", *lookalike));
  }
  return {std::string{file}, *offset};
}

}  // namespace

std::uint64_t FileCoordinate::file_number() const {
  const std::size_t dot = file.rfind('.');
  if (dot == npos) return 0;
  return parse_number<std::uint64_t>(std::string_view{file}.substr(dot + 1)).value_or(0);
}

std::string FileCoordinate::text() const { return fmt::format("{}:{}", file, offset); }

std::strong_ordering operator<=>(const FileCoordinate& a, const FileCoordinate& b) {
  if (a.file == b.file) return a.offset <=> b.offset;
  return std::pair{a.file_number(), a.offset} <=> std::pair{b.file_number(), b.offset};
}

Coordinate Coordinate::parse(std::string_view text) {
  text = trim_typed(text);
  // Servers put a dot in every binlog's name, and in no GTID.
  if (text.find('.') != npos) return Coordinate{parse_file_offset(text)};
  if (!text.empty() && text.find('-') == npos) reject(text, "it is neither a file nor a GTID");
  return Coordinate{GtidSet::parse(text)};
}

std::string Coordinate::text() const {
  return std::visit([](const auto& value) { return value.text(); }, value_);
}

bool Coordinate::has_reached(const Coordinate& target) const {
  return mode() == CoordinateMode::file ? file() >= target.file()
                                        : gtids().contains(target.gtids());
}

}  // namespace tailrace
