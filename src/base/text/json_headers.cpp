#include "base/text/json_headers.h"

#include <boost/json/parse.hpp>

#include "base/error.h"
#include "base/text/json_text.h"

namespace tailrace {
namespace {

// Takes one value from valid JSON, and the separator after it. A parser that builds a document
// would not keep a number's digits.
Bytes take_json_value(Bytes& rest) {
  std::size_t size = 0;
  bool is_in_string = false;
  for (int depth = 0; size < rest.size(); ++size) {
    const char c = rest[size];
    if (is_in_string) {
      if (c == '\\') ++size;
      is_in_string = c != '"';
    } else if (depth == 0 && (c == ':' || c == ',')) {
      break;
    } else {
      is_in_string = c == '"';
      if (c == '{' || c == '[') ++depth;
      if (c == '}' || c == ']') --depth;
    }
  }
  const Bytes value = rest.substr(0, size);
  rest.remove_prefix(std::min(size + Bytes{", "}.size(), rest.size()));
  return value;
}

std::string header_text(Bytes json) {
  if (!json.starts_with('"')) return std::string{json};
  if (json.find('\\') == Bytes::npos) return std::string{json.substr(1, json.size() - 2)};
  return std::string{boost::json::parse(json).as_string()};
}

}  // namespace

bool add_json_headers(RecordHeaders& headers, Bytes utf8) try {
  if (utf8.empty()) return true;
  Buffer document;
  if (!append_respelled_json(document, utf8)) return false;
  if (!document.view().starts_with('{')) return document.view() == "null";
  for (Bytes rest = document.view().substr(1, document.size() - 2); !rest.empty();) {
    const Bytes name = take_json_value(rest);
    const Bytes value = take_json_value(rest);
    if (value != "null") headers.emplace_back(header_text(name), header_text(value));
  }
  return true;
} catch (const DecodeError&) {  // It is nested too deeply.
  return false;
}

}  // namespace tailrace
