#pragma once

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

// The members of JSON that others have written. A member that is null counts as absent. One that
// is wrong gives a DecodeError, which names the member and quotes no value.
namespace tailrace::lake::member {

// Nothing unless `text` is an object.
[[nodiscard]] inline std::optional<boost::json::object> parse(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = 256;  // Nested types take several levels each.
  boost::json::error_code error;
  boost::json::value document = boost::json::parse(text, error, {}, options);
  if (error || !document.is_object()) return std::nullopt;
  return std::move(document.get_object());
}

[[noreturn]] inline void throw_wrong(std::string_view name, std::string_view kind) {
  throw DecodeError{fmt::format("its `{}` is missing or is not {}", name, kind)};
}

[[nodiscard]] inline const boost::json::value* find(const boost::json::object& in,
                                                    std::string_view name) {
  const boost::json::value* value = in.if_contains(name);
  return value == nullptr || value->is_null() ? nullptr : value;
}

[[nodiscard]] inline std::int64_t number(const boost::json::object& in, std::string_view name) {
  const boost::json::value* value = find(in, name);
  boost::json::error_code error;
  const bool is_whole = value != nullptr && !value->is_double();
  const std::int64_t result = is_whole ? value->to_number<std::int64_t>(error) : 0;
  if (!is_whole || error) throw_wrong(name, "a whole number");
  return result;
}

[[nodiscard]] inline std::string text(const boost::json::object& in, std::string_view name) {
  const boost::json::value* value = find(in, name);
  if (value == nullptr || !value->is_string()) throw_wrong(name, "a string");
  return std::string{value->get_string()};
}

// These three take a member that is absent for an empty one.
[[nodiscard]] inline std::string text_or_empty(const boost::json::object& in,
                                               std::string_view name) {
  return find(in, name) == nullptr ? "" : text(in, name);
}

[[nodiscard]] inline const boost::json::object& object(const boost::json::object& in,
                                                       std::string_view name) {
  static const boost::json::object empty;
  const boost::json::value* value = find(in, name);
  if (value != nullptr && !value->is_object()) throw_wrong(name, "an object");
  return value == nullptr ? empty : value->get_object();
}

[[nodiscard]] inline const boost::json::array& list(const boost::json::object& in,
                                                    std::string_view name) {
  static const boost::json::array empty;
  const boost::json::value* value = find(in, name);
  if (value != nullptr && !value->is_array()) throw_wrong(name, "a list");
  return value == nullptr ? empty : value->get_array();
}

// A list whose items are all objects.
[[nodiscard]] inline const boost::json::array& objects(const boost::json::object& in,
                                                       std::string_view name) {
  const boost::json::array& items = list(in, name);
  for (const boost::json::value& item : items) {
    if (!item.is_object()) throw_wrong(name, "a list of objects");
  }
  return items;
}

}  // namespace tailrace::lake::member
