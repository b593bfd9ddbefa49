#pragma once

#include <errmsg.h>
#include <mysqld_error.h>

#include <string_view>

// Which errors of the servers and of libmariadb may pass by themselves.
namespace tailrace::mysql {

[[nodiscard]] inline bool is_cut(unsigned code) {
  // ER_CLIENT_INTERACTION_TIMEOUT; MariaDB's headers give the number another name.
  constexpr unsigned mysql_idle_timeout = 4031;
  constexpr unsigned mariadb_connection_killed = 1927;
  constexpr unsigned mysql_offline_mode = 3032;
  switch (code) {
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case CR_UNKNOWN_HOST:
    case CR_SERVER_GONE_ERROR:
    case CR_SERVER_HANDSHAKE_ERR:
    case CR_SERVER_LOST:
    case CR_SERVER_LOST_EXTENDED:
    case CR_SSL_CONNECTION_ERROR:  // What a cut or a timeout gives under TLS.
    case CR_MALFORMED_PACKET:
    case ER_CON_COUNT_ERROR:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
    case ER_SERVER_SHUTDOWN:
    case ER_QUERY_INTERRUPTED:
    case mariadb_connection_killed:
    case mysql_offline_mode:
    case mysql_idle_timeout: return true;
    default: return code >= ER_ABORTING_CONNECTION && code <= ER_NET_WRITE_INTERRUPTED;
  }
}

// The first is also given for other options. Their names are the same in every language.
[[nodiscard]] inline bool says_read_only(unsigned code, std::string_view words) {
  if (code == ER_OPTION_PREVENTS_STATEMENT)
    return words.find("read-only") != words.npos || words.find("read_only") != words.npos;
  return code == ER_READ_ONLY_MODE || code == ER_INNODB_READ_ONLY ||
         code == ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION;
}

}  // namespace tailrace::mysql
