#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "change/table_description.h"
#include "connectors/mysql/client/connection.h"

// A table without a key is a multiset. A row is found by a digest of all that we write of it, which
// the target computes for both sides, so that nothing depends on how it prints a value. Equal rows
// are called twins.
namespace tailrace::mysql {

class RowDigester {
 public:
  // `column` is the source's, at `index`. `there` is its index in `table`.
  void add_column(std::size_t index, const Column& column, const TableDescription& table,
                  std::size_t there, bool by_number, bool is_in_zone);

  // An expression for the digest of a stored row.
  [[nodiscard]] std::string stored_sql() const;
  // An expression for the digest that `row` has once it is stored.
  void append_digest(Buffer& out, Row row) const;

 private:
  friend class RowFilter;
  enum class Form { literal, number, bytes, label, document };
  struct Part {
    std::size_t index;
    Column column;
    std::string name;    // Quoted.
    std::string stored;  // What stands for the literal on the table's side.
    Form form = Form::literal;
    std::string before;  // These two go around either side.
    std::string after;
    bool is_comparable = false;  // `=` finds its equals, and an index may help.
  };

  std::vector<Part> parts_;
};

// A condition that holds for some rows and few others. It lets the target use an index, or else
// pass over most rows without a digest.
class RowFilter {
 public:
  void add(const RowDigester& digester, Row row);
  // Empty, or ends with AND.
  [[nodiscard]] std::string sql(const RowDigester& digester) const;

 private:
  struct Seen {
    std::set<std::string> literals;
    std::size_t bytes = 0;
    bool has_null = false;
    Value least;  // Of integers and dates.
    Value most;
  };

  std::vector<Seen> seen_;
};

struct Twins {
  std::string_view digest_sql;
  std::size_t removed = 0;
  std::size_t to_restore = 0;  // Set by `remove_twins`: it took so many more, to be inserted again.
};

struct KeylessTable {
  std::string name;       // Quoted.
  std::string condition;  // A RowFilter's, and then the stored digest.
  std::string digest;
  std::function<bool()> may_restore;  // Whether a row may be deleted and inserted again.
  std::function<void(const std::string&)> remove;  // Runs a DELETE.
};

// Removes as many of each as the table has, in a few passes over it.
void remove_twins(Connection& connection, const KeylessTable& table, std::span<Twins> all,
                  std::size_t most_bytes);

}  // namespace tailrace::mysql
