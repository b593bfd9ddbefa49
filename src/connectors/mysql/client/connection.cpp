#include "connectors/mysql/client/connection.h"

#include <errmsg.h>
#include <fmt/core.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <system_error>

#include "base/text/text.h"
#include "base/text/time_text.h"
#include "connectors/mysql/client/login.h"

namespace tailrace::mysql {
namespace {

using Result = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

// ER_CLIENT_INTERACTION_TIMEOUT; MariaDB's headers give the number another name.
constexpr unsigned mysql_idle_timeout = 4031;
constexpr unsigned mariadb_connection_killed = 1927;

// Each may take megabytes of the server's memory.
constexpr std::size_t most_prepared = 8;

bool is_cut(unsigned code) {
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
    case mysql_idle_timeout: return true;
    default: return code >= ER_ABORTING_CONNECTION && code <= ER_NET_WRITE_INTERRUPTED;
  }
}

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

bool SqlError::is(std::initializer_list<Refusal> any) const {
  return std::ranges::count(any, Refusal{code_}) != 0;
}

void Connection::Close::operator()(st_mysql* handle) const { mysql_close(handle); }
void Connection::Close::operator()(st_mysql_stmt* statement) const { mysql_stmt_close(statement); }

Connection::Connection(const ServerAddress& address, Duration timeout, std::stop_token stop,
                       Statements statements)
    : name_{address.name()},
      timeout_{timeout},
      stop_{std::move(stop)},
      takes_many_statements_{statements == Statements::many} {
  connect(address, timeout);
  interrupt_at_stop(mysql_get_socket(handle_.get()));
  version_ = ServerVersion::parse(mysql_get_server_info(handle_.get()));
  set_up_session(timeout);
  unsigned long abilities = 0;
  mariadb_get_infov(handle_.get(), MARIADB_CONNECTION_EXTENDED_SERVER_CAPABILITIES, &abilities);
  if ((abilities & MARIADB_CLIENT_STMT_BULK_OPERATIONS >> 32) != 0) binding_ = Binding::each_row;
}

void Connection::interrupt_at_stop(int socket) {
  on_stop_.reset();
  socket_ = File::duplicate(socket, "the connection to " + name_);
  on_stop_.emplace(stop_, [this] { interrupt(); });
}

void Connection::stop_with(std::stop_token stop) {
  on_stop_.reset();
  stop_ = std::move(stop);
  on_stop_.emplace(stop_, [this] { interrupt(); });
}

bool Connection::is_quiet() const {
  pollfd watched{.fd = socket_->descriptor(), .events = POLLIN, .revents = 0};
  return poll(&watched, 1, 0) == 0;
}

void Connection::connect(const ServerAddress& address, Duration timeout) {
  static std::once_flag library_started;
  std::call_once(library_started, [] { mysql_library_init(0, nullptr, nullptr); });
  if (stop_.stop_requested()) throw Stopped{};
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
                         address.password.value_or("").c_str(), nullptr, address.port,
                         local ? address.socket.c_str() : nullptr,
                         takes_many_statements_ ? CLIENT_MULTI_STATEMENTS : 0) == nullptr) {
    if (stop_.stop_requested()) throw Stopped{};
    guard.throw_if_refused();
    throw_not_connected(handle, address);
  }
  mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, nullptr);
}

// Each of these has a global value that would cut a result short, change it, or end the session.
void Connection::set_up_session(Duration timeout) {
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

void Connection::throw_last_error() {
  fail(mysql_errno(handle_.get()), mysql_error(handle_.get()));
}

void Connection::fail(unsigned code, std::string_view words) {
  if (stop_.stop_requested()) {
    usable_ = false;
    throw Stopped{};
  }
  if (code == 0 || is_cut(code)) {
    usable_ = false;
    throw TransientError{fmt::format("lost the connection to {}: {}", name_, words)};
  }
  SqlError error{code, fmt::format("{} says: {} (error {})", name_, words, code)};
  if (error.is({Refusal::lock_wait_timeout, Refusal::deadlock, Refusal::lock_not_free})) {
    throw LockError{error.what()};
  }
  throw SqlError{std::move(error)};
}

void Connection::send(std::string_view sql) {
  const Deadline start = Steady::now();
  if (mysql_real_query(handle_.get(), sql.data(), sql.size()) != 0) throw_last_error();
  round_trip_ = std::min<Duration>(round_trip_, Steady::now() - start);
}

void Connection::read_rows(const std::function<void(const Fields&)>& use) {
  if (mysql_field_count(handle_.get()) == 0) return;
  const Result result{mysql_use_result(handle_.get()), mysql_free_result};
  if (!result) throw_last_error();
  while (char** values = mysql_fetch_row(result.get())) {
    use({values, mysql_fetch_lengths(result.get())});
  }
  if (mysql_errno(handle_.get()) != 0) throw_last_error();
}

Rows Connection::read_rows() {
  Rows rows;
  read_rows([&](const Fields& fields) {
    std::vector<std::string>& row = rows.emplace_back();
    for (unsigned i = 0; i < mysql_field_count(handle_.get()); ++i) row.emplace_back(fields[i]);
  });
  return rows;
}

bool Connection::has_next_result() {
  const int status = mysql_next_result(handle_.get());
  if (status > 0) throw_last_error();
  return status == 0;
}

void Connection::execute(std::string_view sql) {
  for_each_row(sql, [](const Fields&) {});
}

void Connection::for_each_row(std::string_view sql, const std::function<void(const Fields&)>& use) {
  send(sql);
  read_rows(use);
}

Rows Connection::query(std::string_view sql) {
  send(sql);
  return read_rows();
}

std::string Connection::value(std::string_view sql) {
  Rows rows = query(sql);
  if (rows.empty()) throw Error{fmt::format("{} has no answer to {}", name_, sql)};
  return std::move(rows.front().front());
}

std::vector<std::map<std::string, std::string>> Connection::named_rows(std::string_view sql) {
  send(sql);
  const Result result{mysql_store_result(handle_.get()), mysql_free_result};
  if (!result) throw_last_error();
  std::vector<std::map<std::string, std::string>> rows;
  while (char** values = mysql_fetch_row(result.get())) {
    auto& row = rows.emplace_back();
    for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i) {
      if (values[i] != nullptr) row[mysql_fetch_field_direct(result.get(), i)->name] = values[i];
    }
  }
  return rows;
}

unsigned Connection::warning_count() const { return mysql_warning_count(handle_.get()); }

// An UPDATE's summary begins with that number, in any language.
std::uint64_t Connection::matched_rows() const {
  const char* summary = mysql_info(handle_.get());
  if (summary == nullptr) return mysql_affected_rows(handle_.get());
  return std::strtoull(summary + std::strcspn(summary, "0123456789"), nullptr, 10);
}

std::vector<Connection::Outcome> Connection::execute_all(std::string_view sql) {
  send(sql);
  std::vector<Outcome> outcomes;
  do {
    outcomes.push_back({matched_rows(), warning_count()});
  } while (has_next_result());
  return outcomes;
}

std::vector<Rows> Connection::query_all(const std::vector<std::string>& statements) {
  std::vector<Rows> results;
  if (!takes_many_statements_) {
    for (const std::string& sql : statements) results.push_back(query(sql));
    return results;
  }
  send(join(statements, ";"));
  do {
    results.push_back(read_rows());
  } while (has_next_result());
  return results;
}

std::uint32_t Connection::prepare(const std::string& sql) {
  if (const auto found = prepared_.find(sql); found != prepared_.end())
    return found->second->stmt_id;
  if (prepared_.size() == most_prepared) prepared_.clear();
  std::unique_ptr<MYSQL_STMT, Close> statement{mysql_stmt_init(handle_.get())};
  if (!statement) throw std::bad_alloc{};
  if (mysql_stmt_prepare(statement.get(), sql.data(), sql.size()) != 0) {
    const unsigned code = mysql_stmt_errno(statement.get());
    if (Refusal{code} == Refusal::too_many_prepared) binding_ = Binding::none;
    fail(code, mysql_stmt_error(statement.get()));
  }
  return prepared_.emplace(sql, std::move(statement)).first->second->stmt_id;
}

// The library would want each value in a place of its own, only to pack them again.
Connection::Outcome Connection::execute_prepared(const std::string& sql, Bytes parameters) {
  const std::uint32_t id = prepare(sql);
  std::string arguments{reinterpret_cast<const char*>(&id), sizeof id};
  send_command(binding_ == Binding::each_row ? COM_STMT_BULK_EXECUTE : COM_STMT_EXECUTE,
               arguments.append(parameters));
  if (mysql_read_query_result(handle_.get()) != 0) throw_last_error();
  return {matched_rows(), warning_count()};
}

std::vector<bool> Connection::json_columns(std::string_view sql) {
  send(sql);
  const Result result{mysql_store_result(handle_.get()), mysql_free_result};
  if (!result) throw_last_error();
  std::vector<bool> is_json;
  while (const MYSQL_FIELD* field = mysql_fetch_field(result.get())) {
    MARIADB_CONST_STRING format{};
    mariadb_field_attr(&format, field, MARIADB_FIELD_ATTR_FORMAT_NAME);
    is_json.push_back(std::string_view{format.str, format.length} == "json");
  }
  return is_json;
}

void Connection::send_command(std::uint8_t command, Bytes arguments) {
  const my_bool leave_reply = 1;
  if (handle_->methods->db_command(handle_.get(), static_cast<enum_server_command>(command),
                                   arguments.data(), arguments.size(), leave_reply, nullptr) != 0) {
    throw_last_error();
  }
}

Bytes Connection::read_packet() {
  const unsigned long size = mysql_net_read_packet(handle_.get());
  if (size == 0 || static_cast<unsigned>(size) == packet_error) throw_last_error();
  return {reinterpret_cast<const char*>(handle_->net.read_pos), size};
}

bool Connection::is_encrypted() const { return mysql_get_ssl_cipher(handle_.get()) != nullptr; }

std::size_t Connection::receive(char* into, std::size_t most_bytes) {
  for (;;) {
    const ssize_t size = recv(socket_->descriptor(), into, most_bytes, MSG_DONTWAIT);
    if (size > 0) return static_cast<std::size_t>(size);
    if (size == 0) fail(0, "it was closed");
    if (errno != EAGAIN && errno != EINTR) fail(0, std::generic_category().message(errno));
    pollfd watched{.fd = socket_->descriptor(), .events = POLLIN};
    if (poll(&watched, 1, static_cast<int>(whole_seconds(timeout_) * 1000)) == 0) {
      fail(0, "nothing came for " + to_text(timeout_));
    }
  }
}

// Closing must then reset the connection. A socket that was shut down and read empty never reopens
// its window, so the server would wait in a write for minutes, holding its binlog file or table.
void Connection::interrupt() const {
  const linger reset{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket_->descriptor(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  shutdown(socket_->descriptor(), SHUT_RDWR);
}

ReadTransaction::ReadTransaction(Connection& connection, View view) : connection_{connection} {
  if (view == View::of_its_start)
    connection_.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  connection_.execute(view == View::of_its_start ? "START TRANSACTION WITH CONSISTENT SNAPSHOT"
                                                 : "START TRANSACTION");
}

ReadTransaction::~ReadTransaction() {
  try {
    if (connection_.is_usable()) connection_.execute("ROLLBACK");
  } catch (const std::exception&) {
    connection_.interrupt();  // So that nothing else runs inside this transaction.
  }
}

}  // namespace tailrace::mysql
