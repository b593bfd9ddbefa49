#include "server/json.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text/json_text.h"

namespace tailrace::json {

Value::Value(double number) : text_{std::isfinite(number) ? fmt::format("{}", number) : "null"} {}

Value::Value(std::string_view text) {
  Buffer quoted;
  append_json_string(quoted, text);
  text_ = quoted.view();
}

Value::Value(OfMembers, Members members) : text_{"{"} {
  for (const auto& [name, value] : members) {
    add(Value{name}.text_);
    text_.append(": ").append(value.text_);
  }
  text_ += '}';
}

void Value::add(std::string_view part) {
  if (text_.size() > 1) text_ += ", ";
  text_ += part;
}

}  // namespace tailrace::json
