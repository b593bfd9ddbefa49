#pragma once

#include <map>
#include <string>
#include <string_view>

#include "change/charset/charset.h"

// What a server says of itself.
namespace tailrace::mysql {

class Connection;

struct ServerVersion {
  Flavor flavor = Flavor::mysql;
  unsigned number = 0;  // 8.0.22 is 80022.

  // From a text such as `10.11.6-MariaDB-log`.
  [[nodiscard]] static ServerVersion parse(std::string_view version);
};

// Global variables by name; one that a server lacks, or `read_variables` does not ask for, reads as
// empty.
struct Variables {
  std::map<std::string, std::string, std::less<>> values;

  [[nodiscard]] std::string operator[](std::string_view name) const {
    const auto found = values.find(name);
    return found == values.end() ? "" : found->second;
  }
};

// On these, settings and retention are changed in other ways. Aurora counts as RDS.
[[nodiscard]] bool is_on_rds(const Variables& settings);
[[nodiscard]] bool is_on_azure(const Variables& settings);

// Whether rows that a foreign key changes are logged.
[[nodiscard]] bool logs_cascades(const Variables& settings);

[[nodiscard]] Variables read_variables(Connection& connection);

}  // namespace tailrace::mysql
