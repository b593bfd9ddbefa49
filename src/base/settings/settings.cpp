#include "base/settings/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json.hpp>
#include <set>

#include "base/text/text.h"
#include "base/text/time_text.h"
#include "base/text/typed_text.h"

namespace tailrace {

const std::string& Setting::text(std::string_view example) const {
  if (value) return *value;
  throw UsageError{fmt::format("the option {} needs a value", name),
                   Fix{fmt::format("write it as in {} = '{}'", name, example)}};
}

bool Setting::flag() const {
  const std::string word = lower_case(text("true"));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  refuse("give true or false");
}

std::uint64_t Setting::count(std::uint64_t lowest, std::uint64_t highest) const {
  const auto number = parse_number<std::uint64_t>(trim(text("4")));
  if (number >= lowest && number <= highest) return *number;
  refuse(highest == UINT64_MAX ? "give a whole number"
                               : fmt::format("give a whole number from {} to {}", lowest, highest));
}

Duration Setting::duration(Duration longest) const {
  const std::optional<Duration> length = parse_duration(text("10s"));
  if (length >= Duration{} && length <= longest) return *length;
  refuse("give a duration of zero or more in h, m, s or ms, as in '500ms' or '1m30s'");
}

std::size_t Setting::choice(std::span<const std::string_view> words) const {
  const std::string_view given = trim(text(words.back()));
  const auto found = std::ranges::find_if(words, std::bind_front(equal_ignoring_case, given));
  if (found != words.end()) return found - words.begin();
  refuse(words.size() == 2 ? fmt::format("give {} or {}", words[0], words[1])
                           : fmt::format("choose one of {}", fmt::join(words, ", ")));
}

struct Settings::Members {
  boost::json::object object;
  std::set<std::string, std::less<>> taken;

  // Null if it is absent.
  boost::json::value take(std::string_view name, bool ignores_case) {
    for (const auto& member : object) {
      if (ignores_case ? !equal_ignoring_case(member.key(), name) : member.key() != name) continue;
      taken.emplace(member.key());
      return member.value();
    }
    return nullptr;
  }
};

Settings::Settings(std::string_view json, std::string owner) : owner_{std::move(owner)} {
  boost::json::error_code error;
  boost::json::stream_parser parser;
  const std::string_view text = trim_typed(json);
  const std::size_t used = parser.write(text.data(), text.size(), error);
  if (!error) parser.finish(error);
  if (error) {
    throw UsageError{fmt::format("{} is not JSON: {} in line {}", owner_, error.message(),
                                 1 + std::ranges::count(text.substr(0, used), '\n')),
                     Fix{"check its commas and braces, use plain double quotes, and no comments"}};
  }
  boost::json::value document = parser.release();
  if (!document.is_object()) {
    throw UsageError{owner_ + " is not a JSON object", Fix{R"(write it like {"name": "value"})"}};
  }
  members_ = std::make_shared<Members>(Members{std::move(document.get_object())});
}

Settings::Settings(const Properties& given, std::string owner, std::string complaint)
    : owner_{std::move(owner)},
      complaint_{std::move(complaint)},
      members_{std::make_shared<Members>()} {
  for (const auto& [name, value] : given) members_->object[name] = trim(value);
}

std::optional<Setting> Settings::take(std::string_view name) {
  asked_.emplace_back(name);
  const boost::json::value value = members_->take(name, complaint_.empty());
  if (value.is_null()) return std::nullopt;
  if (value.is_structured()) refuse(name, "a single value");
  const std::string text =
      value.is_string() ? std::string{value.get_string()} : boost::json::serialize(value);
  return Setting{std::string{name}, text,
                 complaint_.empty()
                     ? fmt::format("{} has no fitting value for {}{}", owner_, path_, name)
                     : fmt::format(fmt::runtime(complaint_), name, quoted_excerpt(text))};
}

std::optional<std::string> Settings::take_text(std::string_view name) {
  return take(name).value_or(Setting{}).value;
}

std::optional<std::uint64_t> Settings::take_count(std::string_view name) {
  const std::optional<Setting> setting = take(name);
  return setting ? std::optional{setting->count(0, UINT64_MAX)} : std::nullopt;
}

std::optional<Duration> Settings::take_duration(std::string_view name) {
  const std::optional<Setting> setting = take(name);
  if (!setting || setting->value == "") return std::nullopt;
  return setting->duration(std::chrono::days{365});
}

std::optional<bool> Settings::take_flag(std::string_view name) {
  const std::optional<Setting> setting = take(name);
  return setting ? std::optional{setting->flag()} : std::nullopt;
}

bool Settings::take_boolean(std::string_view name, bool otherwise) {
  return otherwise ? take_choice(name, {"true", "false"}) == 0
                   : take_choice(name, {"false", "true"}) == 1;
}

std::vector<std::string> Settings::take_list(std::string_view name) {
  asked_.emplace_back(name);
  const boost::json::value value = members_->take(name, complaint_.empty());
  std::vector<std::string> list;
  if (value.is_null()) return list;
  if (!complaint_.empty()) {
    for (const std::string_view item : split(value.get_string(), ',')) {
      if (!trim(item).empty()) list.emplace_back(trim(item));
    }
    return list;
  }
  if (!value.is_array()) refuse(name, "a list of strings");
  for (const boost::json::value& element : value.get_array()) {
    if (!element.is_string()) refuse(name, "a list of strings");
    list.emplace_back(element.get_string());
  }
  return list;
}

std::optional<Settings> Settings::take_group(std::string_view name) {
  asked_.emplace_back(name);
  boost::json::value value = members_->take(name, true);
  if (value.is_null()) return std::nullopt;
  if (!value.is_object()) refuse(name, "an object");
  Settings group{{}, owner_, ""};
  group.path_ = fmt::format("{}{}.", path_, name);
  group.members_->object = std::move(value.get_object());
  return group;
}

std::map<std::string, std::string> Settings::take_all_text() {
  std::map<std::string, std::string> all;
  for (const auto& member : members_->object) {
    if (members_->taken.contains(std::string_view{member.key()})) continue;
    // Two names that differ in letter case are two settings here.
    Settings one{{}, owner_, ""};
    one.path_ = path_;
    one.members_->object[member.key()] = member.value();
    all[member.key()] = one.take_text(member.key()).value_or("");
    members_->taken.emplace(member.key());
  }
  return all;
}

std::map<std::string, std::vector<Settings>> Settings::take_all_lists_of_groups() {
  std::map<std::string, std::vector<Settings>> all;
  for (const auto& member : members_->object) {
    const std::string name{member.key()};
    if (!members_->taken.insert(name).second) continue;
    if (!member.value().is_array()) refuse(name, "a list of objects");
    std::vector<Settings>& groups = all[name];
    for (const boost::json::value& element : member.value().get_array()) {
      if (!element.is_object()) refuse(name, "a list of objects");
      Settings& group = groups.emplace_back(Properties{}, owner_, "");
      group.path_ = fmt::format("{}{}.", path_, name);
      group.members_->object = element.get_object();
    }
  }
  return all;
}

bool Settings::discard(std::string_view name) {
  const std::string text = boost::json::serialize(members_->take(name, true));
  return std::ranges::count(split(R"(null false 0 "" [] {})", ' '), text) == 0;
}

std::vector<std::string> Settings::rest() const {
  std::vector<std::string> paths;
  for (const auto& member : members_->object) {
    const std::string name{member.key()};
    if (!members_->taken.contains(name)) paths.push_back(path_ + name);
  }
  return paths;
}

void Settings::refuse_the_rest() const {
  const std::vector<std::string> unknown = rest();
  if (unknown.empty()) return;
  const std::optional<std::string> meant = nearest(unknown.front().substr(path_.size()), asked_);
  throw UsageError{
      complaint_.empty()
          ? fmt::format("{} has an unknown or repeated setting {}", owner_, unknown.front())
          : fmt::format("{} has the unknown setting {}", owner_, quoted_excerpt(unknown.front())),
      Fix{meant ? "did you mean " + *meant + "?" : "choose from " + join(asked_, ", ")}};
}

void Settings::refuse(std::string_view name, std::string_view wanted) const {
  throw UsageError{fmt::format("{} has no fitting value for {}{}", owner_, path_, name),
                   Fix{fmt::format("give {}", wanted)}};
}

}  // namespace tailrace
