#include <algorithm>

#include "base/error.h"
#include "base/text/typed_text.h"
#include "cli/shell/line_editor.h"
#include "feed/sink_type.h"
#include "sql/statements.h"

namespace tailrace::shell {
namespace {

// Credentials are parameters or come before an @, and in other schemes even a path can be secret.
bool has_only_plain_uris(std::string text) {
  for (const std::string_view plain : {"'file://", "'nodelocal://", "'external://"}) {
    for (std::size_t at = 0; (at = text.find(plain, at)) != std::string::npos;) {
      text.erase(at, plain.size());
    }
  }
  return text.find_first_of("?@") == std::string::npos && !may_hold_secret(text);
}

bool has_secret_option(const OptionList& options) {
  return to_text(options).find("redacted") != std::string::npos;
}

bool is_secret_statement(const Statement& statement) {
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
    return has_only_plain_uris(std::string{statement}) &&
           std::ranges::none_of(parse_statements(statement), is_secret_statement);
  } catch (const UsageError&) {
    return false;
  }
}

}  // namespace tailrace::shell
