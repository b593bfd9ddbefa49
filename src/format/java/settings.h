#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/properties.h"

namespace tailrace::java {

// Reads a borrowed envelope's settings, and remembers which names it was asked for. Calls throw
// UsageError.
class Settings {
 public:
  // `given` outlives this.
  explicit Settings(const Properties& given) : given_{given} {}

  [[nodiscard]] std::string text(std::string_view name, std::string_view otherwise = {});
  // The index of the value among `words`, in any letter case. The first is the default.
  template <typename Choice = std::size_t>
  [[nodiscard]] Choice choice(std::string_view name, std::initializer_list<std::string> words) {
    return static_cast<Choice>(index_among(name, words));
  }
  [[nodiscard]] bool flag(std::string_view name, bool otherwise);
  // Separated by commas.
  [[nodiscard]] std::vector<std::string> list(std::string_view name);

  [[nodiscard]] const std::vector<std::string>& asked() const { return asked_; }
  void refuse_the_rest() const;

 private:
  std::size_t index_among(std::string_view name, const std::vector<std::string>& words);

  const Properties& given_;
  std::vector<std::string> asked_;
};

}  // namespace tailrace::java
