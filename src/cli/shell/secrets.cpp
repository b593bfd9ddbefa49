#include "cli/shell/secrets.h"

#include <algorithm>

#include "base/error.h"
#include "jobs/statements.h"

namespace tailrace::shell {
namespace {

// Credentials are parameters or come before an @, and in other schemes even a path can be one.
bool has_only_plain_uris(std::string_view text) {
  if (text.find_first_of("?@") != std::string_view::npos) return false;
  for (std::size_t at = 0; (at = text.find("://", at)) != std::string_view::npos; ++at) {
    const std::string_view before = text.substr(0, at);
    if (!before.ends_with("'file") && !before.ends_with("'nodelocal") &&
        !before.ends_with("'external")) {
      return false;
    }
  }
  return true;
}

bool has_secret_option(const OptionList& options) {
  return to_text(options).find("redacted") != std::string::npos;
}

bool may_hold_secret(const Statement& statement) {
  if (const auto* feed = std::get_if<CreateChangefeed>(&statement))
    return has_secret_option(feed->options);
  if (const auto* alter = std::get_if<AlterChangefeed>(&statement))
    return has_secret_option(alter->set);
  return std::holds_alternative<SetClusterSetting>(statement) ||
         std::holds_alternative<DefineConnection>(statement);
}

}  // namespace

bool is_free_of_secrets(std::string_view statement) {
  try {
    return has_only_plain_uris(statement) &&
           std::ranges::none_of(parse_statements(statement), may_hold_secret);
  } catch (const UsageError&) {
    return false;
  }
}

}  // namespace tailrace::shell
