#include "connectors/mysql/source/dump.h"

#include <fmt/core.h>

#include <random>

#include "base/log.h"
#include "change/gap.h"
#include "connectors/mysql/binlog/events/gtid_events.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/source/event_receiver.h"

namespace tailrace::mysql {
namespace {

constexpr std::uint8_t com_binlog_dump = 0x12;
constexpr std::uint8_t com_binlog_dump_gtid = 0x1e;
constexpr std::uint16_t stop_at_end = 0x01;
constexpr std::uint16_t with_annotations = 0x02;  // MariaDB's meaning.
constexpr std::uint16_t through_gtid = 0x04;
constexpr Duration heartbeat_period = std::chrono::milliseconds{400};

template <typename Number>
void append(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// COM_BINLOG_DUMP:       offset 4, flags 2, replica id 4, file name
// COM_BINLOG_DUMP_GTID:  flags 2, replica id 4, name size 4, name, offset 8, set size 4, set
//
// MariaDB has only the first, and takes GTIDs from a variable. `id` 0 ends at the log's end.
void request_dump(Connection& connection, const Coordinate& from, std::uint32_t id) {
  // NONE says that we know of checksums; it applies only to the ROTATE that opens the dump.
  std::string settings = fmt::format(
      "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "
      "@master_heartbeat_period = {0}, @source_heartbeat_period = {0}, "
      "@mariadb_slave_capability = 4",
      heartbeat_period.count());
  const bool by_gtid = from.mode() == CoordinateMode::gtid;
  if (by_gtid && connection.is_mariadb()) {
    settings += ", @slave_connect_state = " + quote_text(from.gtids().text());
  }
  connection.execute(settings);

  // From 11.4 on, events inside a transaction have no offsets, so we must see all to add them up.
  const bool needs_every_event = connection.is_mariadb() && connection.version() >= 110400;
  const std::uint16_t flags =
      (id == 0 ? stop_at_end : 0) | (needs_every_event ? with_annotations : 0);
  std::string request;
  if (by_gtid && !connection.is_mariadb()) {
    const std::string set = binlog::encode_gtid_set(from.gtids());
    append<std::uint16_t>(request, flags | through_gtid);
    append(request, id);
    append<std::uint32_t>(request, 0);
    append(request, binlog::first_event_offset);
    append(request, static_cast<std::uint32_t>(set.size()));
    connection.send_command(com_binlog_dump_gtid, request + set);
    return;
  }
  const FileCoordinate coordinate =
      by_gtid ? FileCoordinate{"", binlog::first_event_offset} : from.file();
  append(request, static_cast<std::uint32_t>(coordinate.offset));
  append(request, flags);
  append(request, id);
  connection.send_command(com_binlog_dump, request + coordinate.file);
}

}  // namespace

// The top bit keeps it clear of the small ids that people give replicas.
std::uint32_t random_replica_id() { return std::random_device{}() | 0x8000'0000U; }

std::uint32_t replica_id(const ServerAddress& address) {
  return address.server_id.value_or(random_replica_id());
}

Dump::Dump(ServerLink& link, const Coordinate& from, std::optional<std::uint32_t> follow_as,
           std::function<void()> explain)
    : connection_{link.connect(link.address().timeout)},
      follow_{follow_as.has_value()},
      explain_{std::move(explain)} {
  if (!follow_) visit_.emplace(link);
  request_dump(*connection_, from, follow_as.value_or(0));
  receiver_ = std::jthread{log::in_this_job([this] { receive(); })};
}

Dump::~Dump() {
  queue_.abandon();
  connection_->interrupt();
}

Stream::Step Dump::feed(binlog::Decoder& decoder, Deadline deadline) {
  using enum Stream::Step::State;
  const std::optional<Bytes> event = next(deadline, decoder.coordinate());
  if (!event) return {queue_.has_ended() ? ended : idle};
  return {busy, decoder.feed(*event)};
}

void Dump::receive() try {
  EventReceiver receiver{*connection_};
  for (Buffer batch; receiver.read(batch);) {
    if (!queue_.push(batch)) return;
  }
  if (follow_) throw TransientError{connection_->name() + " has stopped sending its binlog"};
  queue_.close(nullptr);
} catch (...) {
  queue_.close(std::current_exception());
}

void Dump::throw_refused(const SqlError& error, const FileCoordinate& coordinate) const {
  const std::string words = error.what();
  if (words.find("same server_uuid/server_id") != std::string::npos) {
    throw Error{words, Fix{"give each reader its own server-id in the URL, or leave that out"}};
  }
  if (!error.is({Refusal::binlog_unreadable})) throw error;
  explain_();
  throw GapError{
      GapError::Kind::damaged_log,
      fmt::format("cannot read the binlog{}: {}",
                  coordinate.file.empty() ? "" : " after " + coordinate.text(), words),
      Fix{"check that the start is where a transaction ends on this server; if it is, the "
          "server's binlog file is damaged"}};
}

bool may_dump(ServerLink& link, const std::optional<FileCoordinate>& end) {
  const FileCoordinate oldest{"", binlog::first_event_offset};
  const auto connection = link.connect(link.address().timeout);
  try {
    request_dump(*connection, Coordinate{end.value_or(oldest)}, 0);
    std::ignore = connection->read_packet();
    connection->interrupt();
  } catch (const SqlError& error) {
    return !error.is({Refusal::privilege_needed, Refusal::login_denied});
  }
  return true;
}

}  // namespace tailrace::mysql
