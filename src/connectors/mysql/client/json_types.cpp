#include "connectors/mysql/client/json_types.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/text/text.h"

// A SELECT cannot give a document's stored bytes, so the server is asked for the JSON_TYPE of each
// value. The answer has three parts with `;` between: for the root, for the members of objects, and
// for the cells of arrays. Each is empty, or an object from a value's number to its type. Values
// are numbered from 1, container by container in the order in which those begin.
namespace tailrace::mysql {
namespace {

bool is_mark(char byte) {
  return static_cast<unsigned char>(byte) >= static_cast<unsigned char>(JsonMark::decimal);
}

std::size_t end_of_string(Bytes json, std::size_t at) {
  for (++at; at < json.size() && json[at] != '"'; ++at) at += json[at] == '\\' ? 1 : 0;
  return std::min(at + 1, json.size());
}

std::string is_hidden_sql(std::string_view value) {
  return fmt::format(
      "CASE JSON_TYPE({0}) WHEN 'STRING' THEN 0 WHEN 'INTEGER' THEN {0} >= {1} WHEN 'UNSIGNED "
      "INTEGER' THEN {0} < {1} ELSE JSON_TYPE({0}) NOT IN ('OBJECT', 'ARRAY', 'DOUBLE', 'BOOLEAN', "
      "'NULL') END",
      value, least_parsed_as_unsigned);
}

JsonMark mark_of(Bytes quoted_type) {
  using enum JsonMark;
  static const std::map<Bytes, JsonMark> marks{
      {"DECIMAL", decimal},       {"DATE", date},           {"TIME", time},
      {"DATETIME", datetime},     {"TIMESTAMP", timestamp}, {"UNSIGNED INTEGER", unsigned_integer},
      {"INTEGER", signed_integer}};
  const auto found = marks.find(quoted_type.substr(1, quoted_type.size() - 2));
  return found == marks.end() ? opaque : found->second;
}

struct PlacedValue {
  std::size_t container;
  std::size_t offset;
};

void append_with_signed_integers(Buffer& out, Bytes json) {
  const char* copied = json.data();
  for (JsonWalk walk{json}; walk.next();) {
    if (!is_parsed_as_unsigned(walk.value())) continue;
    out.append({std::exchange(copied, walk.value().data()), walk.value().data()});
    out.append(static_cast<char>(JsonMark::signed_integer));
  }
  out.append({copied, json.end()});
}

[[noreturn]] void throw_misplaced_type() {
  throw DecodeError{"the server listed types that do not fit the JSON document that it gave",
                    Fix{"leave the column out with exclude_columns"}};
}

}  // namespace

bool is_parsed_as_unsigned(Bytes scalar) {
  return parse_number<std::uint64_t>(scalar).value_or(0) >= least_parsed_as_unsigned;
}

bool JsonWalk::next() {
  if (value_ == "{" || value_ == "[") steps_.push_back({.container = containers_++});
  mark_.reset();
  while (at_ < json_.size()) {
    const std::size_t start = at_++;
    const char c = json_[start];
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == ':') continue;
    if (is_mark(c)) {
      mark_ = static_cast<JsonMark>(c);
    } else if (c == ',') {
      if (!steps_.empty()) ++steps_.back().index;
    } else if (c == '}' || c == ']') {
      if (!steps_.empty()) steps_.pop_back();
    } else {
      if (c == '"') {
        at_ = end_of_string(json_, start);
      } else if (c != '{' && c != '[') {
        at_ = std::min(json_.find_first_of(",]} \n\t\r", at_), json_.size());
      }
      value_ = json_.substr(start, at_ - start);
      const bool is_name = c == '"' && !steps_.empty() && json_.substr(at_).starts_with(':');
      if (!is_name) return true;
      steps_.back().name = value_;
    }
  }
  return false;
}

std::string JsonWalk::path() const {
  std::string path = "$";
  for (const Step& step : steps_)
    path += step.name.empty() ? fmt::format("[{}]", step.index) : "." + std::string{step.name};
  return path;
}

std::string json_types_sql(const std::string& column) {
  const auto listed = [&](std::string_view path) {
    return fmt::format(
        "IFNULL((SELECT JSON_OBJECTAGG(tailrace_n, JSON_TYPE(tailrace_v)) FROM JSON_TABLE({}, '{}' "
        "COLUMNS (tailrace_n FOR ORDINALITY, tailrace_v JSON PATH '$')) AS tailrace_t WHERE {}), "
        "'')",
        column, path, is_hidden_sql("tailrace_v"));
  };
  return fmt::format("CONCAT(IF({}, JSON_OBJECT('1', JSON_TYPE({})), ''), ';', {}, ';', {})",
                     is_hidden_sql(column), column, listed("$**.*"), listed("$**[*]"));
}

void append_marked_json(Buffer& out, Bytes json, Bytes types) {
  if (types == no_hidden_types) return out.append(json);
  if (types == only_signed_integers) return append_with_signed_integers(out, json);
  const std::vector<Bytes> parts = split(types, ';');
  if (parts.size() != 3) throw_misplaced_type();
  std::vector<PlacedValue> values[3];
  for (JsonWalk walk{json}; walk.next();) {
    const auto offset = static_cast<std::size_t>(walk.value().data() - json.data());
    if (walk.steps().empty()) {
      values[0].push_back({0, offset});
    } else {
      const JsonWalk::Step& last = walk.steps().back();
      values[last.name.empty() ? 2 : 1].push_back({last.container, offset});
    }
  }
  std::map<std::size_t, JsonMark> marks;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (parts[part].empty()) continue;
    std::ranges::stable_sort(values[part], {}, &PlacedValue::container);
    for (JsonWalk listed{parts[part]}; listed.next();) {
      if (listed.steps().empty()) continue;
      const Bytes name = listed.steps().back().name;
      const auto number = parse_number<std::size_t>(name.substr(1, name.size() - 2)).value_or(0);
      if (number == 0 || number > values[part].size()) throw_misplaced_type();
      marks[values[part][number - 1].offset] = mark_of(listed.value());
    }
  }
  std::size_t copied = 0;
  for (const auto& [offset, mark] : marks) {
    out.append(json.substr(copied, offset - copied));
    out.append(static_cast<char>(mark));
    copied = offset;
  }
  out.append(json.substr(copied));
}

bool has_json_marks(Bytes json) { return std::ranges::any_of(json, is_mark); }

std::string without_json_marks(Bytes json) {
  if (!has_json_marks(json)) return std::string{json};
  // Such a byte inside a string is no mark, but damage that must not be hidden.
  std::string text;
  for (std::size_t at = 0, end = 0; at < json.size(); at = end) {
    end = json[at] == '"' ? end_of_string(json, at) : at + 1;
    if (!is_mark(json[at])) text += json.substr(at, end - at);
  }
  return text;
}

}  // namespace tailrace::mysql
