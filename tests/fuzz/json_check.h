#pragma once

#include <boost/json/parse.hpp>
#include <string_view>

#include "base/text/json_text.h"

// Judges our JSON by a parser that shares nothing with it, and also refuses what is not UTF-8.
namespace tailrace {

inline boost::json::value parse_json(std::string_view text, boost::json::error_code& error) {
  boost::json::parse_options options;
  options.max_depth = 2 * std::size_t{max_json_depth};
  return boost::json::parse(text, error, {}, options);
}

inline bool is_json_line(std::string_view text) {
  boost::json::error_code error;
  parse_json(text, error);
  // Boost.JSON gives up at an exponent past 32 bits, which RFC 8259 allows and MariaDB stores.
  return (!error || error == boost::json::error::exponent_overflow) &&
         text.find('\n') == std::string_view::npos;
}

}  // namespace tailrace
