// MySQL reads every number with a point in a JSON text as a double, and not always as the nearest.
// So a DECIMAL in a document, a double with many digits, and each value with a mark, is put in
// afterwards from SQL.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/byte_reader.h"
#include "base/digest.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/client/json_types.h"
#include "connectors/mysql/client/selected_value.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/sink/json_meaning.h"
#include "connectors/mysql/sink/literals.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t safe_digits = 15;

// Empty if the parser gets it right. A text from MariaDB need not be valid.
std::string exact_number_sql(Bytes number) {
  if (parse_number<std::int64_t>(number) || parse_number<std::uint64_t>(number)) return "";
  const auto value = parse_number<double>(number);
  if (!value || number.find_first_not_of("0123456789+-.eE") != Bytes::npos) return "";
  std::string text{number};
  if (number.find_first_of("eE") != Bytes::npos) return text;
  Buffer printed;
  append_json_double(printed, *value);
  if (printed.view() != number) return text;
  return number.size() > safe_digits ? text + "e0" : "";
}

// Only a column has some types, and JSON_TABLE makes one.
std::string through_column_sql(std::string_view type, std::string_view json_sql) {
  return fmt::format(
      "(SELECT CAST(v AS JSON) FROM JSON_TABLE({}, '$' COLUMNS (v {} PATH '$')) AS tailrace_t)",
      json_sql, type);
}

// `text` is "base64:typeN:DATA", where N is the number of a column's type.
std::string opaque_sql(Bytes text) {
  static const std::map<Bytes, Bytes> blobs{{"type249", "TINYBLOB"},
                                            {"type250", "MEDIUMBLOB"},
                                            {"type251", "LONGBLOB"},
                                            {"type252", "BLOB"}};
  const std::vector<Bytes> parts = split(text.substr(1, text.size() - 2), ':');
  if (parts.size() != 3) return "";
  std::string encoded;
  for (std::size_t at = 0; at < parts[2].size(); ++at) {
    if (parts[2][at] == '\\') {
      ++at;  // A line's end.
    } else {
      encoded += parts[2][at];
    }
  }
  const std::string data = from_base64(encoded).value_or("");
  if (parts[1] == "type16" && !data.empty() && data.size() <= sizeof(std::uint64_t)) {
    return through_column_sql(fmt::format("BIT({})", 8 * data.size()),
                              fmt::format("'{}'", ByteReader{data}.uint_be(data.size())));
  }
  std::string bytes = "X'" + to_hex(data) + "'";
  const std::string json = "CAST(" + bytes + " AS JSON)";
  if (parts[1] == "type254")
    return through_column_sql(fmt::format("BINARY({})", data.size()), json);
  const auto blob = blobs.find(parts[1]);
  return blob == blobs.end() ? bytes : through_column_sql(blob->second, json);
}

std::string marked_sql(JsonMark mark, Bytes text) {
  const auto is_number = [&] { return text.find_first_not_of("0123456789-.") == Bytes::npos; };
  const auto cast = [&](std::string_view type) {
    return is_number() ? fmt::format("CAST({} AS {})", text, type) : "";
  };
  const auto literal = [&](std::string_view type) {
    return std::string{type} + quote_text(text.substr(1, text.size() - 2));
  };
  switch (mark) {
    case JsonMark::decimal:
      return is_number() && text.find('.') != Bytes::npos ? std::string{text} : cast("DECIMAL(65)");
    case JsonMark::date: return literal("DATE");
    case JsonMark::time: return literal("TIME");
    case JsonMark::datetime: return literal("TIMESTAMP");
    case JsonMark::timestamp: return through_column_sql("TIMESTAMP(6)", quote_text(text));
    case JsonMark::opaque: return opaque_sql(text);
    case JsonMark::unsigned_integer: return cast("UNSIGNED");
    case JsonMark::signed_integer: return cast("SIGNED");
  }
  return "";
}

// Empty if the value's text will do.
std::string patch_sql(const JsonWalk& walk) {
  const Bytes text = walk.value();
  if (walk.mark()) return marked_sql(*walk.mark(), text);
  return text[0] == '-' || is_digit(text[0]) ? exact_number_sql(text) : "";
}

bool needs_patches(Bytes json) {
  for (JsonWalk walk{json}; walk.next();) {
    if (walk.mark() || !patch_sql(walk).empty()) return true;
  }
  return false;
}

void append_patched(Buffer& out, Bytes json) {
  Buffer patches;
  for (JsonWalk walk{json}; walk.next();) {
    const std::string sql = patch_sql(walk);
    if (sql.empty()) continue;
    if (walk.steps().empty()) return out.append("CAST(" + sql + " AS JSON)");
    patches.append(',');
    append_quoted(patches, walk.path());
    patches.append("," + sql);
  }
  if (!patches.empty()) out.append("JSON_REPLACE(");
  append_quoted(out, without_json_marks(json));
  out.append(patches.view());
  if (!patches.empty()) out.append(')');
}

}  // namespace

// A text from MariaDB may name a member twice, and then a path would not tell which is meant.
void append_document(Buffer& out, Bytes json) {
  if (!needs_patches(json)) return append_quoted(out, json);
  if (has_json_marks(json)) return append_patched(out, json);
  const std::optional<std::string> tidy = tidy_json(json);
  tidy ? append_patched(out, *tidy) : append_quoted(out, json);
}

}  // namespace tailrace::mysql
