#include "connectors/mysql/client/connection.h"

#include <fmt/core.h>
#include <mysql.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>
#include <system_error>

#include "base/text/text.h"
#include "base/text/time_text.h"
#include "connectors/mysql/client/error_codes.h"

namespace tailrace::mysql {
namespace {

using Result = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

// Each may take megabytes of the server's memory.
constexpr std::size_t most_prepared = 8;

}  // namespace

bool SqlError::is(std::initializer_list<Refusal> any) const {
  return std::ranges::count(any, Refusal{code_}) != 0;
}

void Connection::Close::operator()(st_mysql* handle) const { mysql_close(handle); }
void Connection::Close::operator()(st_mysql_stmt* statement) const { mysql_stmt_close(statement); }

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
  if (is_target_ && says_read_only(code, words)) {
    abandon(TransientError{error.what(), Fix{"give the primary as the target, or wait until its "
                                             "failover has ended"}});
  }
  if (error.is({Refusal::no_binlog})) abandon(TransientError{error.what()});
  if (error.is({Refusal::lock_wait_timeout, Refusal::deadlock, Refusal::lock_not_free})) {
    throw LockError{error.what()};
  }
  throw SqlError{std::move(error)};
}

void Connection::abandon(const TransientError& reason) {
  usable_ = false;
  interrupt();
  throw reason;
}

// A text without a semicolon is one statement whatever the server would take.
void Connection::send(std::string_view sql) {
  const bool has_semicolon = sql.find(';') != std::string_view::npos;
  send(sql, has_semicolon ? statements_ == Statements::many : server_takes_many_);
}

void Connection::send(std::string_view sql, bool may_be_many) {
  if (may_be_many != server_takes_many_) {
    const auto option =
        may_be_many ? MYSQL_OPTION_MULTI_STATEMENTS_ON : MYSQL_OPTION_MULTI_STATEMENTS_OFF;
    if (mysql_set_server_option(handle_.get(), option) != 0) throw_last_error();
    server_takes_many_ = may_be_many;
  }
  const Deadline start = Steady::now();
  if (mysql_real_query(handle_.get(), sql.data(), sql.size()) != 0) throw_last_error();
  round_trip_ = std::min<Duration>(round_trip_, Steady::now() - start);
}

void Connection::send_all(const std::vector<std::string>& statements,
                          const std::function<void()>& read_next) {
  const auto has_semicolon = [](const std::string& sql) { return sql.find(';') != sql.npos; };
  if (statements_ == Statements::one && std::ranges::any_of(statements, has_semicolon)) {
    for (const std::string& sql : statements) {
      send(sql);
      read_next();
    }
    return;
  }
  send(join(statements, ";"), true);
  std::size_t answers = 0;
  try {
    do {
      read_next();
      ++answers;
    } while (has_next_result());
  } catch (...) {
    // The reader has thrown, and answers are still to come.
    if (mysql_errno(handle_.get()) == 0 && mysql_more_results(handle_.get()) != 0) {
      usable_ = false;
      interrupt();
    }
    throw;
  }
  if (answers == statements.size()) return;
  throw Error{fmt::format("{} gave {} answers to {} statements", name_, answers, statements.size()),
              Fix{"if a proxy is in between, connect to the server itself"}};
}

void Connection::read_rows(const std::function<void(const Fields&)>& use,
                           std::vector<bool>* is_json) {
  if (mysql_field_count(handle_.get()) == 0) return;
  const Result result{mysql_use_result(handle_.get()), mysql_free_result};
  if (!result) throw_last_error();
  for (unsigned i = 0; is_json != nullptr && i < mysql_num_fields(result.get()); ++i) {
    MARIADB_CONST_STRING format{};
    mariadb_field_attr(&format, mysql_fetch_field_direct(result.get(), i),
                       MARIADB_FIELD_ATTR_FORMAT_NAME);
    is_json->push_back(std::string_view{format.str, format.length} == "json");
  }
  while (char** values = mysql_fetch_row(result.get())) {
    use({values, mysql_fetch_lengths(result.get())});
  }
  if (mysql_errno(handle_.get()) != 0) throw_last_error();
}

Answer Connection::read_answer() {
  Answer answer;
  const auto keep = [&](const Fields& fields) {
    std::vector<std::string>& row = answer.rows.emplace_back();
    for (unsigned i = 0; i < mysql_field_count(handle_.get()); ++i) row.emplace_back(fields[i]);
  };
  read_rows(keep, marks_json_ ? &answer.is_json : nullptr);
  return answer;
}

bool Connection::has_next_result() {
  if (mysql_more_results(handle_.get()) == 0) return false;
  // It gives -1, as for no more results, also when the connection is cut amid the column names.
  if (mysql_next_result(handle_.get()) != 0) throw_last_error();
  return true;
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
  return read_answer().rows;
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
  send_all(statements, [&] { results.push_back(read_answer().rows); });
  return results;
}

void Connection::ask_all(const std::vector<std::string>& statements, std::vector<Answer>& answers) {
  send_all(statements, [&] { answers.push_back(read_answer()); });
}

std::vector<Rows> Connection::query_all(const std::vector<std::string>& statements,
                                        const std::function<void(const Fields&)>& use) {
  std::vector<Rows> results;
  send_all(statements, [&] {
    if (results.empty()) read_rows(use);
    results.push_back(results.empty() ? Rows{} : read_answer().rows);
  });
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
    if (poll(&watched, 1, static_cast<int>(timeout_ / std::chrono::milliseconds{1})) == 0) {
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
                                                 : begin_sql);
}

ReadTransaction::~ReadTransaction() {
  try {
    if (is_open_ && connection_.is_usable()) connection_.execute(end_sql);
  } catch (const std::exception&) {
    connection_.interrupt();  // So that nothing else runs inside this transaction.
  }
}

}  // namespace tailrace::mysql
