#include "format/java/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/typed_text.h"

namespace tailrace::java {

std::string Settings::text(std::string_view name, std::string_view otherwise) {
  asked_.emplace_back(name);
  return std::string{trim(property_or(given_, name, otherwise))};
}

std::size_t Settings::index_among(std::string_view name, const std::vector<std::string>& words) {
  const std::string given = text(name, words.front());
  const auto found = std::ranges::find_if(
      words, [&](const std::string& word) { return equal_ignoring_case(word, given); });
  if (found != words.end()) return found - words.begin();
  throw UsageError{fmt::format("tailrace cannot reproduce {} = {}", name, quoted_excerpt(given)),
                   Fix{"choose from " + join(words, ", ")}};
}

bool Settings::flag(std::string_view name, bool otherwise) {
  return otherwise ? choice(name, {"true", "false"}) == 0 : choice(name, {"false", "true"}) == 1;
}

std::vector<std::string> Settings::list(std::string_view name) {
  const std::string all = text(name);
  std::vector<std::string> items;
  for (const std::string_view item : split(all, ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

void Settings::refuse_the_rest() const {
  for (const auto& [name, value] : given_) {
    if (std::ranges::count(asked_, name) != 0) continue;
    const auto meant = nearest(name, asked_);
    throw UsageError{
        "envelope_config has the unknown setting " + quoted_excerpt(name),
        Fix{meant ? "did you mean " + *meant + "?" : "choose from " + join(asked_, ", ")}};
  }
}

}  // namespace tailrace::java
