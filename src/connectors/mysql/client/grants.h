#pragma once

#include <initializer_list>
#include <set>
#include <string>
#include <vector>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"

namespace tailrace::mysql {

// `user@host`, as the catalog has it, for SQL. A role of MariaDB's has no host.
[[nodiscard]] std::string quote_account(std::string_view account);

// What an account may do, by SHOW GRANTS. A session keeps the global privileges that it began with,
// so only a new one is sure to agree.
class Grants {
 public:
  // Of the session's own account with its active roles, or else of the quoted `account`.
  explicit Grants(Connection& connection, const std::string& account = "");

  [[nodiscard]] bool has_global(std::initializer_list<std::string_view> any) const;
  // With an empty `on.table`, for the whole database.
  [[nodiscard]] bool has(std::string_view privilege, const TableName& on) const;
  // Another account's roles may give it more than is seen here.
  [[nodiscard]] bool has_roles() const { return has_roles_; }
  [[nodiscard]] const std::string& account() const { return account_; }
  // With an empty `database`, for all of them.
  [[nodiscard]] std::string grant_sql(std::string_view privileges,
                                      const std::string& database) const;

 private:
  struct Grant {
    std::set<std::string, std::less<>> privileges;
    TableName on;  // An empty part stands for `*`.
    std::string grantee;
    bool is_revoked = false;

    [[nodiscard]] bool names(std::string_view privilege) const {
      return privileges.contains(privilege) || privileges.contains("ALL PRIVILEGES");
    }
  };

  void read(const std::string& line);
  [[nodiscard]] const Grant* database_grant(const std::string& grantee,
                                            const std::string& database) const;

  std::string account_;
  std::vector<Grant> grants_;
  bool has_roles_ = false;
  bool has_patterns_ = true;  // MySQL's partial_revokes makes `_` and `%` plain characters.
};

}  // namespace tailrace::mysql
