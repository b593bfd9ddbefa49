#include "base/json_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json.hpp>

#include "base/text.h"
#include "base/time_text.h"
#include "base/typed_text.h"

namespace tailrace {

struct JsonSettings::Members {
  boost::json::object object;

  // Null if it is absent.
  boost::json::value take(std::string_view name) {
    const auto is_named = [&](const auto& member) {
      return equal_ignoring_case(member.key(), name);
    };
    const auto found = std::find_if(object.begin(), object.end(), is_named);
    if (found == object.end()) return nullptr;
    boost::json::value value = std::move(found->value());
    object.erase(found);
    return value;
  }
};

JsonSettings::JsonSettings(std::string_view json, std::string owner) : owner_{std::move(owner)} {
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

std::optional<std::string> JsonSettings::take_text(std::string_view name) {
  asked_.emplace_back(name);
  const boost::json::value value = members_->take(name);
  if (value.is_null()) return std::nullopt;
  if (value.is_structured()) refuse(name, "a single value");
  return value.is_string() ? std::string{value.get_string()} : boost::json::serialize(value);
}

std::optional<std::uint64_t> JsonSettings::take_count(std::string_view name) {
  const std::optional<std::string> text = take_text(name);
  if (!text) return std::nullopt;
  if (const auto count = parse_number<std::uint64_t>(*text)) return count;
  refuse(name, "a whole number");
}

std::optional<Duration> JsonSettings::take_duration(std::string_view name) {
  const std::optional<std::string> text = take_text(name);
  if (!text || text->empty()) return std::nullopt;
  const std::optional<Duration> duration = parse_duration(*text);
  if (duration >= Duration{} && duration <= std::chrono::days{365}) return duration;
  refuse(name, R"(a duration such as "500ms")");
}

std::optional<bool> JsonSettings::take_flag(std::string_view name) {
  const std::optional<std::string> text = take_text(name);
  if (!text) return std::nullopt;
  if (text != "true" && text != "false") refuse(name, "true or false");
  return text == "true";
}

std::vector<std::string> JsonSettings::take_list(std::string_view name) {
  asked_.emplace_back(name);
  const boost::json::value value = members_->take(name);
  if (value.is_null()) return {};
  if (!value.is_array()) refuse(name, "a list of strings");
  std::vector<std::string> list;
  for (const boost::json::value& element : value.get_array()) {
    if (!element.is_string()) refuse(name, "a list of strings");
    list.emplace_back(element.get_string());
  }
  return list;
}

std::optional<JsonSettings> JsonSettings::take_group(std::string_view name) {
  asked_.emplace_back(name);
  boost::json::value value = members_->take(name);
  if (value.is_null()) return std::nullopt;
  if (!value.is_object()) refuse(name, "an object");
  JsonSettings group;
  group.owner_ = owner_;
  group.path_ = fmt::format("{}{}.", path_, name);
  group.members_ = std::make_shared<Members>(Members{std::move(value.get_object())});
  return group;
}

std::map<std::string, std::string> JsonSettings::take_all_text() {
  std::map<std::string, std::string> all;
  while (!members_->object.empty()) {
    const std::string name{members_->object.begin()->key()};
    all[name] = take_text(name).value_or("");
  }
  return all;
}

bool JsonSettings::discard(std::string_view name) {
  const std::string text = boost::json::serialize(members_->take(name));
  return std::ranges::count(split(R"(null false 0 "" [] {})", ' '), text) == 0;
}

std::vector<std::string> JsonSettings::rest() const {
  std::vector<std::string> paths;
  for (const auto& member : members_->object) paths.push_back(path_ + std::string{member.key()});
  return paths;
}

void JsonSettings::refuse_the_rest() const {
  if (members_->object.empty()) return;
  const std::optional<std::string> meant = nearest(members_->object.begin()->key(), asked_);
  throw UsageError{
      fmt::format("{} has an unknown or repeated setting {}", owner_, rest().front()),
      Fix{meant ? "did you mean " + *meant + "?" : "choose from " + join(asked_, ", ")}};
}

void JsonSettings::refuse(std::string_view name, std::string_view wanted) const {
  throw UsageError{fmt::format("{} has no fitting value for {}{}", owner_, path_, name),
                   Fix{fmt::format("give {}", wanted)}};
}

}  // namespace tailrace
