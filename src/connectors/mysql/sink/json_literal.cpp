// MySQL reads every number with a point in a JSON text as a double, and not always as the nearest.
// So a DECIMAL in a document, and a double with many digits, is put in afterwards from SQL.

#include <vector>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/client/selected_value.h"
#include "connectors/mysql/sink/literals.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t safe_digits = 15;

// Empty if the parser gets it right.
std::string exact_sql(Bytes number) {
  if (parse_number<std::int64_t>(number) || parse_number<std::uint64_t>(number)) return "";
  std::string text{number};
  if (number.find_first_of("eE") != Bytes::npos) return text;
  Buffer printed;
  if (const auto value = parse_number<double>(number)) append_json_double(printed, *value);
  if (printed.view() != number) return text;
  return number.size() > safe_digits ? text + "e0" : "";
}

std::size_t string_end(Bytes json, std::size_t at) {
  for (++at; at < json.size() && json[at] != '"'; ++at) at += json[at] == '\\' ? 1 : 0;
  return at + 1;
}

struct Step {
  bool is_member = false;
  Bytes name;  // With its quotes.
  std::size_t index = 0;
};

std::string path_of(const std::vector<Step>& steps) {
  std::string path = "$";
  for (const Step& step : steps) {
    path += step.is_member ? "." + std::string{step.name} : "[" + std::to_string(step.index) + "]";
  }
  return path;
}

}  // namespace

void append_document(Buffer& out, Bytes json) {
  Buffer patches;
  std::vector<Step> steps;
  for (std::size_t at = 0, end = 0; at < json.size(); at = end) {
    const char c = json[at];
    end = at + 1;
    if (c == '{' || c == '[') {
      steps.push_back({.is_member = c == '{'});
    } else if (c == '"') {
      end = string_end(json, at);
      if (!steps.empty() && end < json.size() && json[end] == ':')
        steps.back().name = json.substr(at, end - at);
    } else if (c == '-' || is_digit(c)) {
      end = std::min(json.find_first_of(",]} ", at), json.size());
      const std::string sql = exact_sql(json.substr(at, end - at));
      if (sql.empty()) continue;
      if (steps.empty()) return out.append("CAST(" + sql + " AS JSON)");
      patches.append(',');
      append_quoted(patches, path_of(steps));
      patches.append("," + sql);
    } else if (!steps.empty()) {
      if (c == ',') ++steps.back().index;
      if (c == '}' || c == ']') steps.pop_back();
    }
  }
  if (patches.empty()) return append_quoted(out, json);
  out.append("JSON_REPLACE(");
  append_quoted(out, json);
  out.append(patches.view());
  out.append(')');
}

}  // namespace tailrace::mysql
