#pragma once

#include <fmt/core.h>

#include <boost/json.hpp>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/error.h"
#include "change/table_schema.h"

// What the feed's stored records have in common.
namespace tailrace::stored {

namespace json = boost::json;

inline constexpr int format_version = 1;

[[nodiscard]] inline std::string text_of(const json::value& value) {
  return std::string{value.as_string()};
}

[[nodiscard]] inline json::value to_json(const TableName& name) {
  return json::array{name.database, name.table};
}

[[nodiscard]] inline TableName table_of(const json::value& value) {
  return {text_of(value.at(0)), text_of(value.at(1))};
}

// `read` takes the record's object apart; whatever it throws means that the record is not ours.
template <typename Read>
[[nodiscard]] auto parse(std::string_view what, Bytes bytes, Read read) {
  std::int64_t version = 0;
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // A cause may quote a file name.
  try {
    const json::value record = json::parse(bytes, {}, options);
    version = record.at("version").as_int64();
    if (version == format_version) return read(record.as_object());
  } catch (const std::exception&) {
    throw Error{fmt::format("the store is corrupt: this job's {} cannot be read", what),
                Fix{"restore it from a copy, or start the feed anew with another store"}};
  }
  throw Error{
      fmt::format("this job's {} has format {}, which a later tailrace wrote", what, version),
      Fix{"run the job with that release"}};
}

}  // namespace tailrace::stored
