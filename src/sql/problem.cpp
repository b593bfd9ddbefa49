#include "sql/problem.h"

#include <fmt/core.h>

#include "sql/statement.h"

namespace tailrace::sql {

std::string_view parsable(std::string_view text, std::string_view role) {
  if (text.size() > max_statement_bytes) {
    throw UsageError{fmt::format("{} is {} bytes long, and the limit is {}", role, text.size(),
                                 max_statement_bytes),
                     Fix{"shorten it; a wildcard can stand for many tables"}};
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
      text.find('\0') != std::string_view::npos) {
    throw UsageError{fmt::format("{} is in UTF-16 or holds a NUL", role), Fix{"save it as UTF-8"}};
  }
  if (const std::string_view bom = "\uFEFF"; text.starts_with(bom)) text.remove_prefix(bom.size());
  // Without the last line break, so that "the end" is on a line that can be shown.
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

UsageError to_error(const Problem& problem, std::string_view text, std::string_view role,
                    std::string_view form) {
  const std::size_t offset = problem.at - text.data();
  const std::string where = fmt::format("in {} at {}", role, line_and_column(text, offset));
  // No excerpt: there is no telling where another language keeps its secrets.
  if (problem.kind == Problem::Kind::not_ours) {
    return UsageError{fmt::format("{}: {}", where, problem.cause), problem.fix};
  }
  const std::string cause =
      fmt::format("{}: {}\n{}", where, problem.cause, masked_excerpt(text, offset, problem.plain));
  if (problem.kind == Problem::Kind::meaning) return UsageError{cause, problem.fix};
  return UsageError{"syntax error " + cause, Fix{std::string{form}}};
}

}  // namespace tailrace::sql
