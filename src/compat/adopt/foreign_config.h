#pragma once

#include <string>
#include <string_view>

#include "base/settings/properties.h"
#include "base/settings/settings.h"

// Another program's settings. Those that we neither reproduce nor know to be harmless are refused.
namespace tailrace::migrate {

// The settings whose names start with `prefix`, without it.
[[nodiscard]] Properties under(const Properties& all, std::string_view prefix);

// The settings of `all` that `settings` has been asked for so far.
[[nodiscard]] Properties asked_of(const Properties& all, const Settings& settings);

// Throws Error for the settings that have a value, were not asked for, and are not `harmless`:
// names with spaces between them. `name*` stands for all that start so, and `name=value` allows
// only that value.
void refuse_unreproduced(const Properties& all, const Settings& settings, std::string_view harmless,
                         const std::string& file);

// Throws Error if a Java producer with these settings would change records, or place them
// otherwise.
void require_usual_producer(const Properties& producer);

// From the settings that say where its server is. Throws Error for one that is a placeholder.
struct ServerLogin {
  std::string host;
  std::string port;
  std::string user;
  std::string password;
  std::string ssl_mode;  // In our words.

  [[nodiscard]] std::string url() const;
};

}  // namespace tailrace::migrate
