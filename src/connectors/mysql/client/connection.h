#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "base/io/file.h"
#include "connectors/mysql/client/address.h"
#include "connectors/mysql/client/variables.h"

struct st_mysql;
struct st_mysql_stmt;

namespace tailrace::mysql {

// The server's numbers for the refusals that we answer.
enum class Refusal : unsigned {
  database_denied = 1044,
  login_denied = 1045,
  no_such_database = 1049,
  duplicate_entry = 1062,
  table_denied = 1142,
  column_denied = 1143,
  no_such_table = 1146,
  lock_wait_timeout = 1205,
  deadlock = 1213,
  privilege_needed = 1227,
  binlog_unreadable = 1236,
  prevented_by_option = 1290,
  no_binlog = 1381,
  definition_changed = 1412,
  too_many_prepared = 1461,
  out_of_range = 1690,
  lock_not_free = 3572,
};

// The server refused a statement, and would again. The connection is still usable.
class SqlError : public Error {
 public:
  SqlError(unsigned code, const std::string& cause) : Error{cause}, code_{code} {}
  [[nodiscard]] bool is(std::initializer_list<Refusal> any) const;
  [[nodiscard]] unsigned code() const { return code_; }

 private:
  unsigned code_;
};

// The statement gave way to another session's lock. The connection is still usable.
class LockError : public TransientError {
 public:
  using TransientError::TransientError;
};

// The server has as many as it allows, in all or for this user.
class TooManyConnections : public TransientError {
 public:
  using TransientError::TransientError;
};

// One result row, valid for one call.
struct Fields {
  char** values = nullptr;
  const unsigned long* sizes = nullptr;

  [[nodiscard]] bool is_null(std::size_t index) const { return values[index] == nullptr; }
  [[nodiscard]] Bytes operator[](std::size_t index) const { return {values[index], sizes[index]}; }
};

// NULL reads as empty.
using Rows = std::vector<std::vector<std::string>>;

// What one statement gives.
struct Answer {
  Rows rows;
  std::vector<bool> is_json;  // For each column, if the connection `marks_json`.
};

// A session in UTC, under READ COMMITTED, that gets text as it is stored. Used from one thread,
// except for `interrupt`. Calls throw SqlError, TransientError, or Stopped after a stop request.
class Connection {
 public:
  // How many one text may hold. With one, no text can smuggle in another.
  enum class Statements { one, many };

  Connection(const ServerAddress& address, Duration timeout, std::stop_token stop,
             Statements statements = Statements::one);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_mariadb() const { return version_.flavor == Flavor::mariadb; }
  [[nodiscard]] Flavor flavor() const { return version_.flavor; }
  [[nodiscard]] unsigned version() const { return version_.number; }
  // Tells this server from others, as far as it can say.
  [[nodiscard]] const std::string& identity() const { return identity_; }
  // The least time that the server has taken to answer.
  [[nodiscard]] Duration round_trip() const { return round_trip_; }
  // False once a call has found the connection cut.
  [[nodiscard]] bool is_usable() const { return usable_; }
  // Between statements: false if it has been cut, or the server has said goodbye. Does not wait.
  [[nodiscard]] bool is_quiet() const;
  // Replaces the stop token, when the connection goes to another owner.
  void stop_with(std::stop_token stop);

  void execute(std::string_view sql);
  [[nodiscard]] Rows query(std::string_view sql);
  // The first field of a query that gives one row.
  [[nodiscard]] std::string value(std::string_view sql);
  // Each row by the names of its columns, without those that are NULL.
  [[nodiscard]] std::vector<std::map<std::string, std::string>> named_rows(std::string_view sql);
  // Of the last statement.
  [[nodiscard]] unsigned warning_count() const;
  // Of the last statement: the rows that an UPDATE has found, or that another has changed.
  [[nodiscard]] std::uint64_t matched_rows() const;
  struct Outcome {
    std::uint64_t matched_rows = 0;
    unsigned warnings = 0;
  };
  // Runs statements that give no rows, with semicolons between. The first that fails ends them. It
  // needs Statements::many.
  std::vector<Outcome> execute_all(std::string_view sql);
  // These three take one round trip, unless under Statements::one a statement has a semicolon in
  // it. The first that fails ends them. Each gives the statements' answers in order.
  std::vector<Rows> query_all(const std::vector<std::string>& statements);
  // After a failure, `answers` has gained those that came before it.
  void ask_all(const std::vector<std::string>& statements, std::vector<Answer>& answers);
  // The rows of the first are handed over as in `for_each_row`, and are not kept.
  std::vector<Rows> query_all(const std::vector<std::string>& statements,
                              const std::function<void(const Fields&)>& use);

  // How the server takes many rows for a prepared INSERT.
  enum class Binding {
    none,      // It has refused to prepare more.
    values,    // All are the parameters of one run.
    each_row,  // MariaDB runs the statement for each.
  };
  [[nodiscard]] Binding binding() const { return binding_; }
  // `parameters` is what follows the statement's id in the command that `binding` calls for. The
  // last few statements stay prepared.
  Outcome execute_prepared(const std::string& sql, Bytes parameters);

  // Hands over rows as they arrive. Those before an error are good.
  void for_each_row(std::string_view sql, const std::function<void(const Fields&)>& use);
  // Whether results tell MariaDB's JSON from text. A proxy's may not.
  [[nodiscard]] bool marks_json() const { return marks_json_; }

  // For commands that libmariadb does not know. A packet is valid until the next call.
  void send_command(std::uint8_t command, Bytes arguments);
  [[nodiscard]] Bytes read_packet();
  // Without TLS, `receive` can be used instead. It gives whatever has arrived: one byte or more.
  [[nodiscard]] bool is_encrypted() const;
  [[nodiscard]] std::size_t receive(char* into, std::size_t most_bytes);
  // Throws for the server's error number, or with 0 for a cut.
  [[noreturn]] void fail(unsigned code, std::string_view words);
  // For a server that cannot serve now. Ends the connection, as its name may soon lead to another.
  [[noreturn]] void abandon(const TransientError& reason);

  // Makes the current call, and all later ones, fail at once.
  void interrupt() const;

 private:
  struct Close {
    void operator()(st_mysql* handle) const;
    void operator()(st_mysql_stmt* statement) const;
  };

  void connect(const ServerAddress& address, Duration timeout);
  void interrupt_at_stop(int socket);
  void set_up_session(Duration timeout);
  void send(std::string_view sql);
  void send(std::string_view sql, bool may_be_many);
  void send_all(const std::vector<std::string>& statements, const std::function<void()>& read_next);
  void read_rows(const std::function<void(const Fields&)>& use,
                 std::vector<bool>* is_json = nullptr);
  [[nodiscard]] Answer read_answer();
  [[nodiscard]] bool has_next_result();
  [[nodiscard]] std::uint32_t prepare(const std::string& sql);
  [[noreturn]] void throw_last_error();

  std::string name_;
  Duration timeout_;
  std::stop_token stop_;
  // They outlive the handle, so that closing them asks nothing of the server.
  std::map<std::string, std::unique_ptr<st_mysql_stmt, Close>> prepared_;
  std::unique_ptr<st_mysql, Close> handle_;
  // Our own descriptor for the socket, as the library closes its own at any error.
  std::optional<File> socket_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  ServerVersion version_;
  std::string identity_;
  Duration round_trip_ = Duration::max();
  Binding binding_ = Binding::values;
  bool usable_ = true;
  bool marks_json_ = false;
  bool server_takes_many_ = true;
  Statements statements_;
  bool is_target_;
};

// Holds the tables that it touches against DDL for as long as it lives.
class ReadTransaction {
 public:
  enum class View { of_each_statement, of_its_start };
  // To save round trips, the caller may send these two together with other statements.
  static constexpr const char* begin_sql = "START TRANSACTION";
  static constexpr const char* end_sql = "ROLLBACK";
  struct BegunByCaller {};

  explicit ReadTransaction(Connection& connection, View view = View::of_each_statement);
  ReadTransaction(Connection& connection, BegunByCaller /*tag*/) : connection_{connection} {}
  ~ReadTransaction();
  ReadTransaction(const ReadTransaction&) = delete;
  ReadTransaction& operator=(const ReadTransaction&) = delete;

  void note_ended_by_caller() { is_open_ = false; }

 private:
  Connection& connection_;
  bool is_open_ = true;
};

}  // namespace tailrace::mysql
