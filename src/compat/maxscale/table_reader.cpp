#include "compat/maxscale/table_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "change/gap.h"

namespace tailrace::maxscale {
namespace {

// A connection that is cut sooner, with nothing gained, is tried again only after a wait.
constexpr Duration shortest_healthy_life = std::chrono::seconds{1};
constexpr std::size_t max_quoted_error_bytes = 400;

}  // namespace

TableReader::TableReader(const Address& address, Poller& poller, Request request)
    : address_{address}, poller_{poller}, request_{std::move(request)}, reader_{request_.table} {
  connect();
}

void TableReader::connect() {
  std::string message = "REQUEST-DATA " + request_.table.text();
  // The files of versions before the position's may have been purged.
  const unsigned version = std::max(request_.version, request_.after ? request_.after->version : 0);
  if (version != 0) message += fmt::format(".{:06}", version);
  if (request_.after) message += " " + to_text(request_.after->gtid);
  link_ = std::make_unique<Link>(address_, poller_);
  link_->send(message);
  connected_ = Steady::now();
  last_heard_ = std::max(last_heard_, has_new_records_ ? connected_ : Deadline{});
  is_catching_up_ = request_.after.has_value();
  has_met_position_ = has_new_records_ = false;
}

int TableReader::descriptor_to_read() const {
  // An update's two records are taken together, however large.
  const bool has_room = queued_bytes_ < request_.read_ahead_bytes || queue_.size() < 2;
  return link_ && has_room ? link_->descriptor() : -1;
}

void TableReader::receive() try {
  const bool is_open = link_->receive();
  last_heard_ = Steady::now();
  while (const auto line = link_->next_line()) read_line(*line);
  // Before 2.2 this error had no newline.
  const std::string_view rest = link_->rest();
  if (rest.starts_with("ERR") && (!is_open || rest.ends_with("not found."))) read_line(rest);
  if (!is_open) link_.reset();
} catch (const Error&) {
  failure_ = std::current_exception();
  link_.reset();
}

void TableReader::recover() {
  if (failure_) std::rethrow_exception(failure_);
  if (link_) return;
  if (!has_new_records_ && Steady::now() - connected_ < shortest_healthy_life) {
    throw TransientError{fmt::format("MaxScale at {} closed the connection for {}", address_.name(),
                                     request_.table.text())};
  }
  connect();
}

void TableReader::read_line(std::string_view line) {
  const auto subject = [&] {
    return fmt::format("{} from MaxScale at {}", request_.table.text(), address_.name());
  };
  if (line.starts_with("ERR")) {
    const std::string cause =
        fmt::format("cannot read {}: {}", subject(), line.substr(0, max_quoted_error_bytes));
    if (line.find(" has been purged") != std::string_view::npos) {
      throw GapError{GapError::Kind::purged, cause, Fix{"start again at a GTID that it still has"}};
    }
    if (!line.starts_with("ERR NO-FILE")) throw Error{cause, Fix{"see MaxScale's log"}};
    throw UnknownTable{cause, Fix{"check the name. MaxScale knows a table only once it has a row; "
                                  "if its first files were purged, name the first one left, as in "
                                  "db.t.000002"}};
  }
  std::optional<Record> record;
  try {
    record = reader_.read(line);
  } catch (const DecodeError& error) {
    throw DecodeError{
        fmt::format("{}, after {}: {}", subject(),
                    request_.after ? request_.after->text() : "its start", error.what()),
        Fix{"read this table from the binlog itself, with a mysql:// source"}};
  }
  if (!record || is_repeat(*record)) return;
  request_.after = TablePosition::after(*record);
  has_new_records_ = true;
  const std::size_t bytes = sizeof(Queued) + line.size() + 40 * record->cells.size();
  queued_bytes_ += bytes;
  queue_.push_back({std::move(*record), last_heard_, bytes});
}

bool TableReader::is_repeat(const Record& record) {
  if (!is_catching_up_ || !request_.after) return false;
  const TablePosition& position = *request_.after;
  if (record.gtid == position.gtid) {
    has_met_position_ = true;
    if (record.event_number <= position.event_number) return true;
  } else if (!has_met_position_ && record.gtid.domain == position.gtid.domain &&
             record.gtid.server_id == position.gtid.server_id &&
             record.gtid.sequence < position.gtid.sequence) {
    return true;
  }
  is_catching_up_ = false;
  if (!has_met_position_ && position.event_number != 0 &&
      position.event_number != TablePosition::whole_transaction) {
    throw GapError{
        GapError::Kind::purged,
        fmt::format("MaxScale at {} no longer has {} of {}, so records before {} may be missing",
                    address_.name(), to_text(position.gtid), request_.table.text(),
                    to_text(record.gtid)),
        Fix{"start again at a GTID that it still has"}};
  }
  return false;
}

Record TableReader::take() {
  Record record = std::move(queue_.front().record);
  queued_bytes_ -= queue_.front().bytes;
  queue_.pop_front();
  return record;
}

}  // namespace tailrace::maxscale
