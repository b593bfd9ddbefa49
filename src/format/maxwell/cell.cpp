#include "format/maxwell/cell.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "change/text/address_text.h"
#include "change/text/temporal_text.h"
#include "format/java/java_text.h"

namespace tailrace::maxwell {
namespace {

// BigDecimal.toString, which has an exponent once six zeros follow the point.
std::string decimal_text(Bytes plain) {
  const std::size_t zeros = plain.find("0.000000");
  if (zeros != (plain.starts_with('-') ? 1 : 0) || plain.size() == zeros + 8)
    return std::string{plain};
  const std::size_t first = std::min(plain.find_first_not_of('0', zeros + 2), plain.size() - 1);
  const Bytes rest = plain.substr(first + 1);
  return fmt::format("{}{}{}{}E-{}", plain.substr(0, zeros), plain[first], rest.empty() ? "" : ".",
                     rest, first - zeros - 1);
}

bool is_bare(ColumnType type, Flavor flavor) {
  return type <= ColumnType::decimal || (type == ColumnType::json && flavor == Flavor::mysql);
}

}  // namespace

Cell::Cell(const TableSchema& table, const Column& column, const Config& config)
    : table_{table},
      column_{column},
      nulls_zero_dates_{config.output.null_zerodates},
      text_{column} {}

bool Cell::is_null(const Value& value) const {
  if (value.is_null()) return true;
  switch (column_.type) {
    case ColumnType::enumeration: return value.as_uint() == 0;
    case ColumnType::geometry: return value.as_bytes().empty();
    case ColumnType::date:
    case ColumnType::datetime:
    case ColumnType::timestamp:
      return nulls_zero_dates_ && (value.as_civil().month == 0 || value.as_civil().day == 0);
    default: return false;
  }
}

void Cell::append_json(Buffer& out, const Value& value) {
  if (is_null(value)) return out.append("null");
  if (column_.type == ColumnType::set) {
    std::vector<std::string> members = members_of(value.as_uint());
    for (std::string& member : members) member = java::quoted(member);
    return out.append("[" + join(members, ",") + "]");
  }
  is_bare(column_.type, table_.flavor) ? out.append(text(value))
                                       : java::append_string(out, text(value));
}

std::vector<std::string> Cell::members_of(std::uint64_t set) const {
  std::vector<std::string> members;
  for (; set != 0; set &= set - 1)
    members.emplace_back(text_.of_enumeration(std::countr_zero(set) + 1));
  return members;
}

std::string Cell::text(const Value& value) try {
  Bytes bytes = value.as_bytes();
  const unsigned scale = column_.declared.scale;
  switch (column_.type) {
    case ColumnType::signed_integer: return std::to_string(value.as_int());
    case ColumnType::unsigned_integer:
    case ColumnType::year:
    case ColumnType::bit: return std::to_string(value.as_uint());
    case ColumnType::float32: return java::number_text(static_cast<float>(value.as_double()));
    case ColumnType::float64: return java::number_text(value.as_double());
    case ColumnType::decimal: return decimal_text(bytes);
    case ColumnType::json:
      if (table_.flavor == Flavor::mysql) return java::compact_json(bytes);
      [[fallthrough]];
    case ColumnType::text: return std::string{text_.of_text(bytes)};
    case ColumnType::binary:
      // The log leaves out a BINARY's padding, and Maxwell does not put it back.
      if (column_.declared.type == "binary")
        bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
      [[fallthrough]];
    case ColumnType::vector: return to_base64(bytes);
    case ColumnType::enumeration: return std::string{text_.of_enumeration(value.as_uint())};
    case ColumnType::set: return "[" + join(members_of(value.as_uint()), ", ") + "]";
    case ColumnType::date: return datetime_text(value.as_civil(), ' ', 0).substr(0, 10);
    case ColumnType::time: return time_text(value.as_int(), scale);
    case ColumnType::datetime:
    case ColumnType::timestamp: return datetime_text(value.as_civil(), ' ', scale);
    case ColumnType::geometry: return wkt_of(bytes);
    case ColumnType::uuid:
    case ColumnType::inet4:
    case ColumnType::inet6: break;
  }
  return address_text(column_.type, bytes);
} catch (const DecodeError& error) {
  throw_for_column(table_.name, column_, error);
}

}  // namespace tailrace::maxwell
