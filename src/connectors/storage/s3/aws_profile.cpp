#include "connectors/storage/s3/aws_profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

std::string_view profile_name(std::string_view heading) {
  constexpr std::string_view prefix = "profile ";
  heading = trim(heading);
  if (equal_ignoring_case(heading.substr(0, prefix.size()), prefix)) {
    heading.remove_prefix(prefix.size());
  }
  return unquoted(trim(heading));
}

}  // namespace

std::string AwsProfile::word(std::string_view name) const {
  const auto found = settings.find(name);
  if (found == settings.end()) return "";
  const std::string_view value = found->second;
  std::size_t end = value.size();
  for (const char* comment : {" #", " ;", "\t#", "\t;"}) end = std::min(end, value.find(comment));
  return std::string{unquoted(trim(value.substr(0, end)))};
}

AwsProfile read_aws_profile(const std::string& path, std::string_view name) {
  AwsProfile profile{.place = fmt::format("profile {} of {}", name, path)};
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return profile;

  const std::string text = read_typed_file(path);
  bool inside = false;
  int number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim_typed(line);
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    const bool is_heading = line.front() == '[';
    const std::size_t end = line.find_first_of(is_heading ? "]" : "=:");
    if (end == std::string_view::npos && (inside || is_heading)) {
      throw Error{fmt::format("line {} of {} is neither [profile] nor name = value", number, path),
                  Fix{"correct that line, or start it with #"}};
    }
    if (is_heading) {
      inside = profile_name(line.substr(1, end - 1)) == name;
    } else if (inside) {
      profile.settings[lower_case(trim(line.substr(0, end)))] = trim(line.substr(end + 1));
    }
  }
  return profile;
}

}  // namespace tailrace
