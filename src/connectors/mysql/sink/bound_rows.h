#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "connectors/mysql/client/connection.h"

// Parsing rows as SQL takes half of MariaDB's time for an INSERT, and a fifth of MySQL's. So many
// rows go as the parameters of a prepared statement. These are made from the rows' literals, so one
// place decides what is written, and a row with any other expression stays SQL.
namespace tailrace::mysql {

// The literals that a column usually has.
enum class Parameter : std::uint8_t {
  signed_integer,
  unsigned_integer,
  decimal,
  real,
  text,
  bytes,
  datetime,
};

// Runs of one prepared INSERT.
struct BoundRows {
  std::string sql;
  std::vector<std::string> runs;  // For Connection::execute_prepared.
};

class RowBinder {
 public:
  // `most_bytes` is the largest packet.
  RowBinder(std::span<const Parameter> columns, Connection::Binding binding,
            std::size_t most_bytes);

  // Whether so many rows save the server more time than their own round trips take.
  [[nodiscard]] bool pays(std::size_t rows, Duration round_trip) const;

  // `values` is a row's literals, in parentheses. False if it must stay SQL.
  [[nodiscard]] bool add(Bytes values);
  // How many of the first rows that were added fill no run, and so stay SQL too.
  [[nodiscard]] std::size_t left_over() const;
  // `head` and `tail` are what comes before and after the rows of an INSERT.
  [[nodiscard]] BoundRows finish(const std::string& head, std::string_view tail) const;

 private:
  [[nodiscard]] bool is_bulk() const { return binding_ == Connection::Binding::each_row; }
  [[nodiscard]] bool add_values(Bytes values);
  [[nodiscard]] std::string run_of(std::size_t first, std::size_t end) const;

  std::span<const Parameter> columns_;
  Connection::Binding binding_;
  std::size_t run_bytes_;
  std::size_t run_rows_;  // At most, in bulk; otherwise exactly.
  Buffer values_;
  std::vector<std::size_t> starts_{0};  // Of each row in `values_`, and of the next.
  std::vector<bool> is_null_;           // Of each value.
};

}  // namespace tailrace::mysql
