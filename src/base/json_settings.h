#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/wait.h"

namespace tailrace {

// A JSON object of settings, from which the known ones are taken until only unknown ones are left.
// As in Go, names match in any letter case, and null is as good as absent. Calls throw UsageError,
// which gives the setting's path and never its value.
class JsonSettings {
 public:
  // `owner` names the option or the file.
  JsonSettings(std::string_view json, std::string owner);

  // Of a string, a number or a truth value.
  [[nodiscard]] std::optional<std::string> take_text(std::string_view name);
  [[nodiscard]] std::optional<std::uint64_t> take_count(std::string_view name);
  [[nodiscard]] std::optional<Duration> take_duration(std::string_view name);
  [[nodiscard]] std::optional<bool> take_flag(std::string_view name);
  [[nodiscard]] std::vector<std::string> take_list(std::string_view name);
  [[nodiscard]] std::optional<JsonSettings> take_group(std::string_view name);
  [[nodiscard]] std::map<std::string, std::string> take_all_text();
  // Whether it was there, and not empty, false or zero.
  bool discard(std::string_view name);

  // The paths of those not taken.
  [[nodiscard]] std::vector<std::string> rest() const;
  void refuse_the_rest() const;
  [[noreturn]] void refuse(std::string_view name, std::string_view wanted) const;

 private:
  struct Members;

  JsonSettings() = default;

  std::string owner_;
  std::string path_;
  std::shared_ptr<Members> members_;
  std::vector<std::string> asked_;
};

}  // namespace tailrace
