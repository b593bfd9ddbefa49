#include "connectors/mysql/client/grants.h"

#include <fmt/core.h>

#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql {
namespace {

bool matches_grant_pattern(std::string_view pattern, std::string_view name) {
  if (pattern.empty()) return name.empty();
  if (pattern.front() == '%') {
    return matches_grant_pattern(pattern.substr(1), name) ||
           (!name.empty() && matches_grant_pattern(pattern, name.substr(1)));
  }
  const std::size_t at = pattern.front() == '\\' && pattern.size() > 1 ? 1 : 0;
  return !name.empty() && (pattern.front() == '_' || pattern[at] == name.front()) &&
         matches_grant_pattern(pattern.substr(at + 1), name.substr(1));
}

std::size_t first_wildcard(std::string_view pattern) {
  for (std::size_t i = 0; i < pattern.size(); i += pattern[i] == '\\' ? 2 : 1) {
    if (pattern[i] == '%' || pattern[i] == '_') return i;
  }
  return std::string_view::npos;
}

}  // namespace

std::string quote_account(std::string_view account) {
  const std::size_t at = account.rfind('@');
  std::string user = quote_name(account.substr(0, at));
  if (at == std::string_view::npos || at + 1 == account.size()) return user;
  return user + "@" + quote_name(account.substr(at + 1));
}

Grants::Grants(Connection& connection, const std::string& account) {
  const bool may_revoke_parts = !connection.is_mariadb() && connection.version() >= 80016;
  const std::vector<Rows> answers =
      connection.query_all({may_revoke_parts ? "SELECT CURRENT_USER(), @@GLOBAL.partial_revokes + 0"
                                             : "SELECT CURRENT_USER(), 0",
                            "SHOW GRANTS" + (account.empty() ? "" : " FOR " + account)});
  const std::vector<std::string>& session = answers[0].at(0);
  account_ = account.empty() ? quote_account(session.at(0)) : account;
  has_patterns_ = session.at(1) == "0";
  for (const auto& row : answers[1]) read(row.at(0));
}

// GRANT SELECT, SHOW VIEW, UPDATE (`a`) ON `db`.* TO `user`@`%` ...
void Grants::read(const std::string& line) {
  const SqlContext context;
  SqlTokens tokens{line, context};
  Grant grant{.is_revoked = tokens.at("REVOKE")};
  if (!tokens.accept_any({"GRANT", "REVOKE"})) return;
  has_roles_ |= tokens.at_quoted();
  while (!tokens.at_end() && !tokens.at("ON")) {
    std::string privilege;
    for (; !tokens.at_end() && !tokens.at(',') && !tokens.at("ON"); tokens.skip())
      privilege.append(privilege.empty() ? "" : " ").append(tokens.spelling());
    grant.privileges.insert(privilege);
    tokens.accept(',');
  }
  if (!tokens.accept("ON")) return;
  if (!tokens.accept('*')) grant.on.database = tokens.take_text().value_or("");
  if (!tokens.accept('.')) return;  // It is on a routine, or a PROXY.
  if (!tokens.accept('*')) grant.on.table = tokens.take_text().value_or("");
  tokens.next();
  grant.grantee = tokens.take_text().value_or("");
  grants_.push_back(std::move(grant));
}

// Of the patterns that match, the server heeds only the most specific one.
const Grants::Grant* Grants::database_grant(const std::string& grantee,
                                            const std::string& database) const {
  const Grant* best = nullptr;
  for (const Grant& grant : grants_) {
    const std::string& pattern = grant.on.database;
    if (grant.is_revoked || grant.grantee != grantee || pattern.empty() || !grant.on.table.empty())
      continue;
    if (has_patterns_ ? !matches_grant_pattern(pattern, database) : pattern != database) continue;
    if (best == nullptr || first_wildcard(pattern) > first_wildcard(best->on.database))
      best = &grant;
  }
  return best;
}

bool Grants::has_global(std::initializer_list<std::string_view> any) const {
  return std::ranges::any_of(grants_, [&](const Grant& grant) {
    return grant.on.database.empty() &&
           std::ranges::any_of(any, [&](std::string_view each) { return grant.names(each); });
  });
}

bool Grants::has(std::string_view privilege, const TableName& on) const {
  bool is_revoked = false;
  for (const Grant& grant : grants_) {
    if (!grant.names(privilege)) continue;
    if (grant.is_revoked) {
      is_revoked |= grant.on.database == on.database;
    } else if (grant.on.table.empty() ? database_grant(grant.grantee, on.database) == &grant
                                      : grant.on == on) {
      return true;
    }
  }
  return !is_revoked && has_global({privilege});
}

// A grant under another pattern would hide the one that is there, or be hidden by it.
std::string Grants::grant_sql(std::string_view privileges, const std::string& database) const {
  const Grant* held = grants_.empty() ? nullptr : database_grant(grants_.front().grantee, database);
  const std::string on =
      database.empty() ? "*" : quote_name(held != nullptr ? held->on.database : database);
  return fmt::format("GRANT {} ON {}.* TO {};", privileges, on, account_);
}

}  // namespace tailrace::mysql
