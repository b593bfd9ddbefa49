#include "sink/s3/aws_profile.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/typed_text.h"

namespace tailrace {
namespace {

constexpr std::size_t max_file_bytes = 16 << 20;

std::string read_text(const std::string& path) {
  const File file{path, O_RDONLY};
  if (file.size() > max_file_bytes) {
    throw Error{fmt::format("{} is over {} MiB", path, max_file_bytes >> 20),
                Fix{"check that it is AWS's credentials or config file"}};
  }
  std::string text(file.size(), '\0');
  text.resize(file.read_at(0, text.data(), text.size()));
  if (text.find('\0') != std::string::npos) {
    throw Error{path + " holds NUL bytes, as UTF-16 text does", Fix{"save it as UTF-8"}};
  }
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && (text.front() == '"' || text.front() == '\'') &&
                      text.back() == text.front();
  return quoted ? text.substr(1, text.size() - 2) : text;
}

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

  const std::string text = read_text(path);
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
