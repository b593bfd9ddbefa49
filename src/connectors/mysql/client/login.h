#pragma once

#include "connectors/mysql/client/address.h"

struct st_mysql;

namespace tailrace::mysql {

// Keeps the password from crossing the network in clear. Left alone, libmariadb goes on without TLS
// if the server offers none, treats the connection as encrypted all the same, and gives the
// password to any plugin that the server names. So each login starts in a plugin of ours. It sees
// the server's greeting, sets up TLS or refuses, and then says which plugins may follow.
class LoginGuard {
 public:
  // Call before mysql_real_connect. The arguments outlive this. Throws Error.
  LoginGuard(st_mysql* handle, const ServerAddress& address);
  ~LoginGuard();
  LoginGuard(const LoginGuard&) = delete;
  LoginGuard& operator=(const LoginGuard&) = delete;

  // After a failed login: throws Error if this guard stopped it.
  void throw_if_refused() const;

 private:
  friend struct LoginPlugin;

  st_mysql* handle_;
  const ServerAddress& address_;
  bool lacks_tls_ = false;
};

}  // namespace tailrace::mysql
