#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/settings/properties.h"
#include "base/workers/wait.h"

// Reading the named values that people give: a statement's options, JSON, properties, and the
// parameters of a URI or a request. Every call throws UsageError for a value that does not fit.
namespace tailrace {

struct Setting {
  std::string name;
  std::optional<std::string> value;
  // The error's cause for a wrong value. Quotes the value only where that cannot be a secret.
  std::string complaint;

  [[noreturn]] void refuse(std::string fix) const { throw UsageError{complaint, Fix{fix}}; }

  // `example` shows a fitting value to whoever gave none.
  [[nodiscard]] const std::string& text(std::string_view example) const;
  // Also `yes`, `on`, `1` and their opposites.
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::uint64_t count(std::uint64_t lowest, std::uint64_t highest) const;
  [[nodiscard]] Duration duration(Duration longest = Duration::max()) const;
  // The value's index among `words`, in any letter case.
  [[nodiscard]] std::size_t choice(std::span<const std::string_view> words) const;
};

// Settings from which the known ones are taken, until only unknown ones are left.
class Settings {
 public:
  // `owner` names the option or the file. As in Go, names match in any letter case, and null counts
  // as absent. Errors give a setting's path, and never its value.
  Settings(std::string_view json, std::string owner);
  // `complaint` is a Setting's, with `{0}` for its name and `{1}` for its value.
  Settings(const Properties& given, std::string owner, std::string complaint);

  // A string, a number or a truth value. Taking it again gives the same.
  [[nodiscard]] std::optional<Setting> take(std::string_view name);
  [[nodiscard]] std::optional<std::string> take_text(std::string_view name);
  [[nodiscard]] std::optional<std::uint64_t> take_count(std::string_view name);
  [[nodiscard]] std::optional<Duration> take_duration(std::string_view name);
  [[nodiscard]] std::optional<bool> take_flag(std::string_view name);
  // The first of `words` is the default.
  template <typename Choice = std::size_t>
  [[nodiscard]] Choice take_choice(std::string_view name,
                                   std::initializer_list<std::string_view> words) {
    const std::optional<Setting> setting = take(name);
    return static_cast<Choice>(setting ? setting->choice(words) : 0);
  }
  // Only `true` or `false`: Java would read any other word as false.
  [[nodiscard]] bool take_boolean(std::string_view name, bool otherwise);
  // An array in JSON; elsewhere, text with commas.
  [[nodiscard]] std::vector<std::string> take_list(std::string_view name);
  [[nodiscard]] std::optional<Settings> take_group(std::string_view name);
  [[nodiscard]] std::map<std::string, std::string> take_all_text();
  // For an object whose members are arrays of objects.
  [[nodiscard]] std::map<std::string, std::vector<Settings>> take_all_lists_of_groups();
  // Returns whether it was there, and not empty, false or zero.
  bool discard(std::string_view name);

  [[nodiscard]] const std::vector<std::string>& asked() const { return asked_; }
  // The paths of those not taken.
  [[nodiscard]] std::vector<std::string> rest() const;
  void refuse_the_rest() const;
  [[noreturn]] void refuse(std::string_view name, std::string_view wanted) const;

 private:
  struct Members;

  std::string owner_;
  std::string complaint_;  // Empty for JSON.
  std::string path_;
  std::shared_ptr<Members> members_;
  std::vector<std::string> asked_;
};

// The settings of a program that tailrace stands in for.
[[nodiscard]] inline Settings java_settings(const Properties& given) {
  return {given, "envelope_config", "tailrace cannot reproduce {0} = {1}"};
}

}  // namespace tailrace
