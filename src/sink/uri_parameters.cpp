#include "sink/uri_parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace tailrace {
namespace {

bool contains(std::span<const std::string> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

// An unencoded `&` in a secret turns the rest of it into a name.
bool looks_like_a_name(std::string_view text) {
  const auto is_written_in = [&](int (*is_letter)(int)) {
    return std::ranges::all_of(
        text, [&](unsigned char c) { return is_letter(c) != 0 || c == '_' || c == '-'; });
  };
  return is_written_in(std::islower) || is_written_in(std::isupper);
}

}  // namespace

void refuse_unknown_parameters(const Url& url, std::span<const std::string> known,
                               std::string_view sink) {
  std::vector<std::string> unknown;
  std::string fix = "the parameters are " + join(known, ", ");
  for (const auto& [name, value] : url.parameters) {
    if (contains(known, name)) continue;
    const auto meant = nearest(name, known);
    if (meant) fix = "did you mean " + *meant + "?";
    unknown.push_back(meant || looks_like_a_name(name) ? name
                                                       : "(one that may be part of a secret)");
  }
  if (unknown.empty()) return;
  throw UsageError{fmt::format("unknown {} query parameters: {}", sink, join(unknown, ", ")),
                   Fix{fix}};
}

std::string redacted_uri(const Url& url, std::span<const std::string> secrets) {
  std::string text = url.scheme + "://" + url.host + percent_encode(url.path, "/=");
  char separator = '?';
  for (const auto& [name, value] : url.parameters) {
    text += fmt::format("{}{}={}", separator, name,
                        contains(secrets, name) ? "redacted" : percent_encode(value, ":/[]"));
    separator = '&';
  }
  return text;
}

}  // namespace tailrace
