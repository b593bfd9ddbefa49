// How a Connection reaches its server, logs in and sets up its session.
#include <fmt/core.h>
#include <mysql.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <new>

#include "base/net/keep_alive.h"
#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/client/error_codes.h"
#include "connectors/mysql/client/login.h"

namespace tailrace::mysql {
namespace {

// A statement may take far longer than the URL's timeout, but a machine that is there answers TCP.
constexpr unsigned timeouts_until_gone = 3;

unsigned whole_seconds(Duration duration) {
  return static_cast<unsigned>(std::chrono::ceil<std::chrono::seconds>(duration).count());
}

// While it connects, the library shows its socket only to this hook, which takes no user data.
thread_local std::function<void(my_socket)> on_socket;

int wait_while_connecting(my_socket socket, my_bool is_read, int timeout_ms) try {
  on_socket(socket);
  pollfd wanted{.fd = socket, .events = static_cast<short>(is_read != 0 ? POLLIN : POLLOUT)};
  int ready = 0;
  while ((ready = poll(&wanted, 1, timeout_ms > 0 ? timeout_ms : -1)) < 0 && errno == EINTR) {
  }
  if (ready == 0) errno = ETIMEDOUT;
  return ready;
} catch (const std::exception&) {
  return -1;  // The caller is C.
}

[[noreturn]] void throw_not_connected(MYSQL* handle, const ServerAddress& address) {
  const unsigned code = mysql_errno(handle);
  const std::string cause =
      fmt::format("cannot connect to {}: {}", address.name(), mysql_error(handle));
  if (address.rds_login && code == CR_SSL_CONNECTION_ERROR) {
    throw TransientError{cause, Fix{"give AWS's global-bundle.pem as ssl-ca, and connect by RDS's "
                                    "own name; behind a tunnel, add ssl-mode=VERIFY_CA"}};
  }
  // RDS also refuses good tokens when it is busy, and the next keys may be better.
  if (address.rds_login && Refusal{code} == Refusal::login_denied) {
    throw TransientError{
        cause, Fix{"check that the user is IDENTIFIED WITH AWSAuthenticationPlugin, that the role "
                   "has rds-db:connect for it, and aws-region; behind a tunnel or an alias, add "
                   "rds-endpoint=HOST:PORT"}};
  }
  if (code == CR_SSL_CONNECTION_ERROR) {
    throw TransientError{cause, Fix{"check ssl-mode and ssl-ca; VERIFY_IDENTITY also needs the "
                                    "host in the URL to be one that the certificate names"}};
  }
  if (code == ER_CON_COUNT_ERROR || code == ER_TOO_MANY_USER_CONNECTIONS ||
      code == ER_USER_LIMIT_REACHED)
    throw TooManyConnections{cause, Fix{"raise that limit, or close other connections"}};
  if (is_cut(code)) {
    throw TransientError{cause, Fix{"check that the server is running, and the host and port or "
                                    "socket in the URL"}};
  }
  throw Error{cause, Fix{"check the user and the password (in the URL, percent-encoded; else in "
                         "MYSQL_PWD, else under [client] in ~/.my.cnf), and from where and how "
                         "that user may log in"}};
}

}  // namespace

Connection::Connection(const ServerAddress& address, Duration timeout, std::stop_token stop,
                       Statements statements)
    : name_{address.name()},
      timeout_{timeout},
      stop_{std::move(stop)},
      statements_{statements},
      is_target_{address.is_target} {
  connect(address, timeout);
  interrupt_at_stop(mysql_get_socket(handle_.get()));
  if (address.socket.empty()) {
    keep_alive(socket_->descriptor(),
               std::chrono::seconds{whole_seconds(address.timeout) * timeouts_until_gone});
  }
  set_up_session(timeout);
  unsigned long abilities = 0;
  mariadb_get_infov(handle_.get(), MARIADB_CONNECTION_EXTENDED_SERVER_CAPABILITIES, &abilities);
  if ((abilities & MARIADB_CLIENT_STMT_BULK_OPERATIONS >> 32) != 0) binding_ = Binding::each_row;
  marks_json_ = (abilities & MARIADB_CLIENT_EXTENDED_METADATA >> 32) != 0;
}

void Connection::connect(const ServerAddress& address, Duration timeout) {
  static std::once_flag library_started;
  std::call_once(library_started, [] { mysql_library_init(0, nullptr, nullptr); });
  if (stop_.stop_requested()) throw Stopped{};
  const std::string password =
      address.rds_login ? address.rds_login->token(stop_) : address.password.value_or("");
  handle_.reset(mysql_init(nullptr));
  MYSQL* handle = handle_.get();
  if (handle == nullptr) throw std::bad_alloc{};

  const unsigned no = 0;
  const unsigned connect_seconds = whole_seconds(address.timeout);
  const unsigned seconds = whole_seconds(timeout);
  // Left alone, the library takes `localhost` for its built-in socket, whatever the port.
  const unsigned protocol = address.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
  mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &no);
  mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &connect_seconds);
  mysql_options(handle, MYSQL_OPT_READ_TIMEOUT, &seconds);
  mysql_options(handle, MYSQL_OPT_WRITE_TIMEOUT, &seconds);
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options4(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "tailrace");
  LoginGuard guard{handle, address};

  on_socket = [this](my_socket socket) { interrupt_at_stop(socket); };
  mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, &wait_while_connecting);
  const bool local = !address.socket.empty();
  if (mysql_real_connect(handle, local ? "localhost" : address.host.c_str(), address.user.c_str(),
                         password.c_str(), nullptr, address.port,
                         local ? address.socket.c_str() : nullptr,
                         CLIENT_MULTI_STATEMENTS) == nullptr) {
    if (stop_.stop_requested()) throw Stopped{};
    guard.throw_if_refused();
    throw_not_connected(handle, address);
  }
  mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, nullptr);
}

// Each of these has a global value that would cut a result short, change it, or end the session.
void Connection::set_up_session(Duration timeout) {
  // The greeting may be a proxy's, and ProxySQL answers VERSION() too. LIMIT overrides
  // sql_select_limit.
  version_ = ServerVersion::parse(value("SELECT @@GLOBAL.version LIMIT 1"));
  std::string sql = fmt::format(
      "SET NAMES utf8mb4, character_set_results = NULL, time_zone = '+00:00', "
      "sql_mode = 'ALLOW_INVALID_DATES', autocommit = 1, completion_type = 0, sql_big_selects = 1, "
      "sql_select_limit = 18446744073709551615, sql_quote_show_create = 1, "
      "max_sort_length = 16384, wait_timeout = 2000000, net_write_timeout = 2000000, "
      "lock_wait_timeout = {}",
      std::max(1U, whole_seconds(timeout) / 2));
  if (is_mariadb()) {
    sql += ", max_statement_time = 0";
  } else if (version() >= 80000) {
    sql += ", max_execution_time = 0";
    if (version() >= 80030) sql += ", show_gipk_in_create_table_and_information_schema = 1";
  }
  const std::string id = is_mariadb() ? "server_id" : "server_uuid";
  const Rows server = query_all({sql, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
                                 "SELECT @@GLOBAL." + id})
                          .back();
  identity_ = id + " " + server.at(0).at(0);
}

}  // namespace tailrace::mysql
