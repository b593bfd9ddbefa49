#include "connectors/storage/storage_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/text/text.h"

namespace tailrace {
namespace {

// Well inside S3's 10,000 parts of 5 MiB.
constexpr double max_file_bytes = 32.0 * (1 << 30);

std::optional<double> parse_size(std::string_view text) {
  static const std::map<std::string, double> units{
      {"", 1},         {"b", 1},         {"k", 1e3},      {"kb", 1e3},     {"m", 1e6},
      {"mb", 1e6},     {"g", 1e9},       {"gb", 1e9},     {"ki", 1 << 10}, {"kib", 1 << 10},
      {"mi", 1 << 20}, {"mib", 1 << 20}, {"gi", 1 << 30}, {"gib", 1 << 30}};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = parse_number<double>(text.substr(0, digits));
  const auto unit = units.find(lower_case(trim(text.substr(digits))));
  if (!number || unit == units.end()) return std::nullopt;
  return *number * unit->second;
}

}  // namespace

bool take_implicit_auth(Url& url) {
  const std::string auth = lower_case(url.take("AUTH").value_or("specified"));
  if (auth != "specified" && auth != "implicit") {
    throw_wrong_parameter("AUTH", "use specified or implicit");
  }
  return auth == "implicit";
}

void throw_wrong_parameter(std::string_view part, std::string fix) {
  throw UsageError{fmt::format("{} in the sink URI is not valid", part), Fix{std::move(fix)}};
}

StorageSettings take_storage_settings(Url& url) {
  StorageSettings settings;
  if (const auto text = url.take("file_size")) {
    const auto bytes = parse_size(trim(*text));
    if (!bytes || *bytes < 1 || *bytes > max_file_bytes) {
      throw UsageError{"file_size in the sink URI is not a size from 1 byte to 32GiB",
                       Fix{"write it like file_size=32MB or file_size=512KiB"}};
    }
    settings.file_bytes = static_cast<std::uint64_t>(*bytes);
  }
  if (const auto text = url.take("partition_format")) {
    const std::string& format = settings.partition_format = lower_case(*text);
    if (format != "daily" && format != "hourly" && format != "flat") {
      throw UsageError{"partition_format in the sink URI has an unknown value",
                       Fix{"use daily, hourly or flat"}};
    }
  }
  return settings;
}

}  // namespace tailrace
