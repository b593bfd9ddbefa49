#pragma once

#include <fmt/core.h>

#include <boost/json.hpp>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/error.h"
#include "change/table_schema.h"

// What all stored records have in common: the feed's, the source's, the stores' and the sinks'.
namespace tailrace::stored {

namespace json = boost::json;

inline constexpr int format_version = 1;

[[nodiscard]] inline std::string text_of(const json::value& value) {
  return std::string{value.as_string()};
}

template <typename Type>
[[nodiscard]] Type member(const json::value& object, std::string_view name) {
  return json::value_to<Type>(object.at(name));
}

[[nodiscard]] inline json::value to_json(const TableName& name) {
  return json::array{name.database, name.table};
}

[[nodiscard]] inline TableName table_of(const json::value& value) {
  return {text_of(value.at(0)), text_of(value.at(1))};
}

[[nodiscard]] inline json::value parse_json(Bytes bytes) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // A cause may quote a file name.
  return json::parse(bytes, {}, options);
}

// Calls `take_apart`; whatever it throws means that the record is not ours.
template <typename TakeApart>
[[nodiscard]] auto read(std::string_view what, TakeApart take_apart) try {
  return take_apart();
} catch (const std::exception&) {
  throw Error{fmt::format("the store is corrupt: this job's {} cannot be read", what),
              Fix{"restore it from a copy, or start the feed anew with another store"}};
}

// For a JSON object with a `version`, which may be up to `latest`.
template <typename TakeApart>
[[nodiscard]] auto parse(std::string_view what, Bytes bytes, TakeApart take_apart,
                         int latest = format_version) {
  const json::value record = read(what, [&] { return parse_json(bytes); });
  const auto version = read(what, [&] { return record.at("version").as_int64(); });
  if (version >= 1 && version <= latest)
    return read(what, [&] { return take_apart(record.as_object()); });
  throw Error{
      fmt::format("this job's {} has format {}, which a later tailrace wrote", what, version),
      Fix{"run the job with that release"}};
}

}  // namespace tailrace::stored
