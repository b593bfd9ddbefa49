#include "connectors/mysql/sink/json_meaning.h"

#include <fmt/core.h>

#include <charconv>
#include <map>
#include <utility>

#include "base/text/json_text.h"
#include "base/text/text.h"
#include "connectors/mysql/client/json_types.h"

namespace tailrace::mysql {
namespace {

// Its significant digits, and the power of ten by which they are multiplied.
std::string number_meaning(Bytes number) {
  char shortest[32];
  int exponent = 0;
  if (number.find_first_of("eE") != Bytes::npos) {
    const auto value = parse_number<double>(number);
    if (!value) return std::string{number};
    number = {
        shortest,
        std::to_chars(shortest, std::end(shortest), *value, std::chars_format::scientific).ptr};
    const std::size_t e = number.find('e');
    exponent = parse_number<int>(number.substr(number[e + 1] == '+' ? e + 2 : e + 1)).value();
    number = number.substr(0, e);
  }
  const bool is_negative = number.starts_with('-');
  std::string digits{number.substr(is_negative ? 1 : 0)};
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<int>(digits.size() - point);
  }
  for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  if (digits.empty()) return "0";
  return fmt::format("{}{}e{}", is_negative ? "-" : "",
                     digits.substr(digits.find_first_not_of('0')), exponent);
}

// Rewrites a document that is in our one spelling, whose depth is bounded.
class JsonTidier {
 public:
  JsonTidier(Bytes json, bool keeps_digits)
      : walk_{json}, keeps_digits_{keeps_digits}, has_value_{walk_.next()} {}

  void take_value(std::string& out) {
    const Bytes value = walk_.value();
    const std::size_t depth = walk_.steps().size();
    has_value_ = walk_.next();
    const auto is_inside = [&] { return has_value_ && walk_.steps().size() > depth; };
    Bytes separator;
    if (value == "[") {
      out += '[';
      while (is_inside()) take_value(out += std::exchange(separator, ","));
      out += ']';
    } else if (value == "{") {
      std::map<Bytes, std::string> members;
      while (is_inside()) take_value(members[walk_.steps().back().name] = "");
      out += '{';
      for (const auto& [name, member] : members)
        out.append(std::exchange(separator, ",")).append(name).append(":").append(member);
      out += '}';
    } else if (!keeps_digits_ && value.find_first_of("-0123456789") == 0) {
      out += number_meaning(value);
    } else {
      out += value;
    }
  }

 private:
  JsonWalk walk_;
  bool keeps_digits_;
  bool has_value_;
};

std::optional<std::string> rewritten_json(Bytes json, bool keeps_digits) {
  Buffer respelled;
  if (!is_utf8(json) || !append_respelled_json(respelled, json)) return std::nullopt;
  std::string text{respelled.view()};
  // Respelling leaves this one escape, as its own sign for a bad byte.
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos; at += 2) {
    if (text.compare(at, 6, "\\ufffd") == 0) text.replace(at, 6, "\xef\xbf\xbd");
  }
  std::string tidy;
  JsonTidier{text, keeps_digits}.take_value(tidy);
  return tidy;
}

}  // namespace

std::optional<std::string> tidy_json(Bytes json) { return rewritten_json(json, true); }

std::optional<std::string> json_meaning(Bytes json) { return rewritten_json(json, false); }

}  // namespace tailrace::mysql
