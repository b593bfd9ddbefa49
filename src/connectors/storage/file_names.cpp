#include "connectors/storage/file_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "base/digest.h"
#include "base/net/url.h"
#include "base/text/json_characters.h"
#include "base/text/text.h"

namespace tailrace {
namespace {

constexpr std::size_t max_topic_bytes = 150;
constexpr std::size_t hash_digits = 16;
constexpr std::size_t time_digits = 33;
constexpr std::size_t fields_before_topic = 5;

// In `shape`, a 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : c == wanted;
  });
}

// The size of the character that `text` starts with, or 0 if its first byte must be escaped.
std::size_t plain_size(std::string_view text) {
  const char c = text.front();
  if (json::is_ascii(c)) return c < 0x20 || c == 0x7f || c == '/' || c == '\\' || c == '%' ? 0 : 1;
  std::array<char, json::max_growth + json::slack_bytes> unused{};
  const char* end = text.data();
  json::copy_non_ascii(unused.data(), end, text.data() + 1, text.data() + text.size());
  const auto size = static_cast<std::size_t>(end - text.data());
  return size == 1 ? 0 : size;
}

}  // namespace

FileNames::FileNames(std::string partition_format, std::string extension, std::uint64_t epoch)
    : partition_format_{std::move(partition_format)},
      extension_{std::move(extension)},
      epoch_{epoch},
      run_{random_id()} {}

void FileNames::follow(Timestamp clock) {
  data_stem_ = stem(clock.next_tick());
  // The counter orders only the files of one commit, so it must not overflow inside one.
  if (counter_ >= 1U << 31) counter_ = 0;
}

std::string FileNames::next_data_name(std::string_view topic, std::uint32_t schema_version) {
  return fmt::format("{}-{}-1-{}-{:08x}-{}-{:x}{}", data_stem_, run_, epoch_, counter_++,
                     escape_topic(topic), schema_version, extension_);
}

std::string FileNames::resolved_name(Timestamp clock) const { return stem(clock) + ".RESOLVED"; }

std::string FileNames::stem(Timestamp time) const {
  std::string digits = time.sortable_text();
  if (partition_format_ == "flat") return digits;
  const std::string hour = partition_format_ == "hourly" ? digits.substr(8, 2) + "/" : "";
  return fmt::format("{}-{}-{}/{}{}", digits.substr(0, 4), digits.substr(4, 2), digits.substr(6, 2),
                     hour, digits);
}

std::string escape_topic(std::string_view topic) {
  std::string escaped;
  std::size_t cut = 0;  // The last end of a character that leaves room for the hash.
  for (std::string_view rest = topic; !rest.empty();) {
    const std::size_t size = plain_size(rest);
    const std::string_view character = rest.substr(0, size == 0 ? 1 : size);
    escaped += size == 0 ? percent_encode(character) : std::string{character};
    rest.remove_prefix(character.size());
    if (escaped.size() <= max_topic_bytes - 2 - hash_digits) cut = escaped.size();
  }
  if (escaped.size() <= max_topic_bytes) return escaped;
  return escaped.substr(0, cut) + "%~" + sha256_hex(topic).substr(0, hash_digits);
}

std::optional<std::string> topic_in(std::string_view name) {
  const std::string_view folder = name.substr(0, name.rfind('/') + 1);
  if (!folder.empty() && !is_partition(folder)) return std::nullopt;
  const std::vector<std::string_view> fields = split(name.substr(folder.size()), '-');
  if (fields.size() < fields_before_topic + 2 ||
      !has_shape(fields.front(), std::string(time_digits, '0'))) {
    return std::nullopt;
  }
  return std::string{fields[fields_before_topic].data(), fields.back().data() - 1};
}

std::optional<Timestamp> time_in(std::string_view name) {
  if (!topic_in(name) && !name.ends_with(".RESOLVED")) return std::nullopt;
  const std::string_view text = name.substr(name.rfind('/') + 1, time_digits);
  if (!has_shape(text, std::string(time_digits, '0'))) return std::nullopt;
  const auto wall = parse_time(
      fmt::format("{}-{}-{} {}:{}:{}.{}", text.substr(0, 4), text.substr(4, 2), text.substr(6, 2),
                  text.substr(8, 2), text.substr(10, 2), text.substr(12, 2), text.substr(14, 9)));
  const auto logical = parse_number<std::uint32_t>(text.substr(23));
  if (!wall || !logical) return std::nullopt;
  return Timestamp{*wall, *logical};
}

bool is_partition(std::string_view name) {
  return has_shape(name, "0000-00-00/") || has_shape(name, "0000-00-00/00/");
}

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace tailrace
