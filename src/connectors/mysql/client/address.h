#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/net/url.h"
#include "base/workers/wait.h"
#include "connectors/mysql/client/rds_login.h"

namespace tailrace::mysql {

enum class SslMode { disabled, preferred, required, verify_ca, verify_identity };

// A server's URL, parsed and checked without any network I/O.
struct ServerAddress {
  std::string host;
  std::uint16_t port = 3306;
  std::string socket;  // Used in place of the host and port.
  std::string user;
  std::optional<std::string> password;
  std::optional<RdsLogin> rds_login;  // Used in place of the password, and only under TLS.
  std::string database;
  SslMode ssl_mode = SslMode::preferred;
  std::string ssl_ca;
  std::string ssl_cert;
  std::string ssl_key;
  bool allows_cleartext = false;  // Without TLS, a login plugin may send the password as it is.
  std::optional<std::uint32_t> server_id;
  Duration timeout = std::chrono::seconds{10};  // How long a silent server is waited for.
  bool is_target = false;  // So a read-only server here is a failover that has yet to end.

  // For messages; holds no secret.
  [[nodiscard]] std::string name() const;

  friend bool operator==(const ServerAddress&, const ServerAddress&) = default;
};

// Throws UsageError. A URL without a password gets that of MYSQL_PWD or of the option files,
// unless it `is_foreign` (see SourceOptions).
[[nodiscard]] ServerAddress parse_server_address(std::string_view text, bool is_foreign = false);
// `role` reads like "the target URL".
[[nodiscard]] ServerAddress server_address_of(Url url, const std::string& role, bool is_foreign);

// The last `password` of a `[client]` group, in my.cnf and the mysql client's other option files.
// Files that are missing or forbidden are passed over. Throws Error, which quotes no line.
[[nodiscard]] std::optional<std::string> password_in_option_files();

}  // namespace tailrace::mysql
