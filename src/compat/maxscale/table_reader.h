#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <optional>

#include "compat/maxscale/line_reader.h"
#include "compat/maxscale/link.h"
#include "compat/maxscale/table_positions.h"

namespace tailrace::maxscale {

// One table's records after a position, over a connection of its own, read a little ahead.
class TableReader {
 public:
  struct Queued {
    Record record;
    Deadline arrived;
    std::size_t bytes = 0;
  };

  struct Request {
    TableName table;
    unsigned version = 0;  // 0 for the first.
    std::optional<TablePosition> after;
    std::size_t read_ahead_bytes = 0;
  };

  // Connects and requests the records. The references outlive it. Throws as Link does.
  TableReader(const Address& address, Poller& poller, Request request);

  // Negative while the queue is full, or the connection has ended.
  [[nodiscard]] int descriptor_to_read() const;
  // Takes in what has arrived. An end or an error is kept until the records before it are taken.
  void receive();
  // This reader was left out of a poll, so its silence until now proves nothing.
  void note_unpolled() { last_heard_ = Steady::now(); }
  // For when more records are needed. Connects again after a cut, or throws what ended it.
  void recover();

  [[nodiscard]] const std::deque<Queued>& queue() const { return queue_; }
  [[nodiscard]] Record take();

  [[nodiscard]] bool has_answered() const { return last_heard_ != Deadline{} || !link_; }
  [[nodiscard]] Deadline last_heard() const { return last_heard_; }
  [[nodiscard]] const SchemaPtr& schema() const { return reader_.schema(); }

 private:
  void connect();
  void read_line(std::string_view line);
  [[nodiscard]] bool is_repeat(const Record& record);

  const Address& address_;
  Poller& poller_;
  Request request_;  // Its position follows the records received.
  LineReader reader_;
  std::unique_ptr<Link> link_;
  std::exception_ptr failure_;
  std::deque<Queued> queue_;
  std::size_t queued_bytes_ = 0;
  Deadline connected_;
  Deadline last_heard_;
  bool has_new_records_ = false;
  bool is_catching_up_ = false;  // Dropping repeats: a request's start is inclusive.
  bool has_met_position_ = false;
};

}  // namespace tailrace::maxscale
