#include "connectors/mysql/ddl/ddl_passwords.h"

#include <algorithm>
#include <optional>

#include "base/text/text.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql {
namespace {

constexpr Bytes mask = "redacted";

// Copies a text, but for the parts of it that are secret.
class Masked {
 public:
  explicit Masked(Bytes text) : rest_{text} {}

  // `part` is a view into the text, after those already replaced.
  void replace(Bytes part, Bytes with = mask) {
    if (part.empty()) return;
    const auto kept = static_cast<std::size_t>(part.data() - rest_.data());
    done_.append(rest_.substr(0, kept)).append(with);
    rest_.remove_prefix(kept + part.size());
  }
  [[nodiscard]] std::string text() const { return done_ + std::string{rest_}; }

 private:
  std::string done_;
  Bytes rest_;
};

Bytes after_spaces(Bytes text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

// What the quotes or braces that open `text` hold. These lie inside an SQL string, so they may be
// escaped or doubled. A closing one must end a word, which an apostrophe does not.
std::optional<Bytes> enclosed(Bytes text) {
  for (const Bytes opening : {R"(\")", R"(\')", R"("")", "''", "\"", "'", "{"}) {
    if (!text.starts_with(opening)) continue;
    const Bytes closing = opening == "{" ? "}" : opening;
    const Bytes inside = text.substr(opening.size());
    const auto ends_word = [&](std::size_t at) {
      return at == inside.size() || Bytes{",; \t\r\n\\"}.find(inside[at]) != Bytes::npos;
    };
    if (ends_word(0) && opening[0] == opening.back() && opening.size() == 2) return Bytes{};
    for (auto at = inside.find(closing); at != Bytes::npos; at = inside.find(closing, at + 1)) {
      if (ends_word(at + closing.size())) return inside.substr(0, at);
    }
    break;
  }
  return std::nullopt;
}

// `password "x"`, or `password=x` up to one of `separators`; also with ODBC's `pwd`.
std::string mask_settings(Bytes text, Bytes separators) {
  Masked masked{text};
  for (Bytes rest = text; !rest.empty();) {
    const Bytes keyword = equal_ignoring_case(rest.substr(0, 3), "pwd") ? "pwd" : "password";
    if (!equal_ignoring_case(rest.substr(0, keyword.size()), keyword)) {
      rest.remove_prefix(1);
      continue;
    }
    rest = after_spaces(rest.substr(keyword.size()));
    const bool assigns = rest.starts_with('=');
    if (assigns) rest.remove_prefix(1);
    const Bytes bare = rest.substr(0, assigns ? rest.find_first_of(separators) : 0);
    const Bytes secret = enclosed(after_spaces(rest)).value_or(bare);
    if (secret.empty()) continue;
    masked.replace(secret);
    rest.remove_prefix(secret.end() - rest.begin());
  }
  return masked.text();
}

// `scheme://user:x@host`, where the part with the host runs up to one of `separators`.
std::string mask_urls(Bytes text, Bytes separators) {
  Masked masked{text};
  for (auto start = text.find("://"); start != Bytes::npos; start = text.find("://")) {
    text.remove_prefix(start + 3);
    const Bytes address = text.substr(0, text.find_first_of(separators));
    const std::size_t at = address.rfind('@');
    const std::size_t colon = address.find(':');
    if (at != Bytes::npos && colon < at) masked.replace(address.substr(colon + 1, at - colon - 1));
    text.remove_prefix(address.size());
  }
  return masked.text();
}

std::string mask_option(const SqlTokens& option, Bytes value) {
  if (option.at("CONNECTION")) {
    const bool has_query = value.find("://") < value.find('?') && value.find('?') != Bytes::npos;
    return mask_urls(mask_settings(value, has_query ? "&" : ";"), "");
  }
  if (option.at("OPTION_LIST")) return mask_urls(mask_settings(value, ","), ",");
  if (option.at("COMMENT")) return mask_urls(mask_settings(value, ",; "), "/ ");
  return std::string{mask};
}

}  // namespace

std::string without_passwords(Bytes ddl, const SqlContext& context) {
  Masked masked{ddl};
  int depth = 0;
  for (SqlTokens sql{ddl, context}; !sql.at_end();) {
    const SqlTokens option = sql;
    sql.next();
    if (option.at('(')) ++depth;
    if (option.at(')')) --depth;
    if (option.at_any({"CONNECTION", "COMMENT", "OPTION_LIST"})) {
      sql.accept('=');
    } else {
      // Inside parentheses, `password` is a column.
      const bool is_secret = option.at("REMOTE_PASSWORD") || (depth == 0 && option.at("PASSWORD"));
      if (!is_secret || !sql.accept('=')) continue;
    }
    if (!sql.at_quoted()) continue;
    const Bytes value = sql.spelling().substr(1, sql.spelling().size() - 2);
    masked.replace(value, mask_option(option, value));
  }
  return masked.text();
}

}  // namespace tailrace::mysql
