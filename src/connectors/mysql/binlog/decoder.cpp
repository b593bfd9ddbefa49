#include "connectors/mysql/binlog/decoder.h"

#include <tuple>
#include <utility>

#include "base/log.h"
#include "change/gap.h"
#include "connectors/mysql/binlog/events/control_events.h"

namespace tailrace::mysql::binlog {
namespace {

bool opens_group(EventType type) {
  return type == EventType::gtid || type == EventType::anonymous_gtid ||
         type == EventType::tagged_gtid || type == EventType::mariadb_gtid;
}

bool belongs_in_group(EventType type) {
  return type == EventType::query || type == EventType::query_compressed ||
         type == EventType::table_map || type == EventType::xid || type == EventType::xa_prepare ||
         type == EventType::transaction_payload || type == EventType::rows_query ||
         type == EventType::annotate_rows || type == EventType::row_fragment || rows_kind(type);
}

Error not_a_boundary(const FileCoordinate& coordinate) {
  return Error{coordinate.text() + " is inside a transaction",
               Fix{"start where a transaction ends: at a position that tailrace printed, or at the "
                   "Pos of a Gtid event in SHOW BINLOG EVENTS"}};
}

}  // namespace

Decoder::Decoder(DecoderStart start, ReadOptions options)
    : start_{std::move(start)},
      options_{std::move(options)},
      progress_{start_.gtids},
      transaction_{options_},
      reader_{options_, transaction_.layouts()} {}

void Decoder::enter_file(const FileCoordinate& coordinate) {
  finish_transaction();
  from_files_ = true;
  progress_.move_to(coordinate);
  pass_boundary(std::nullopt);
}

void Decoder::leave_file() const {
  if (!group_) return;
  throw GapError{
      GapError::Kind::damaged_log,
      fmt::format("{} is cut off: it ends at {}, inside the transaction that begins at {}",
                  coordinate().file, coordinate().offset, transaction_.info().begin.offset),
      Fix{"copy the whole file again; if its server crashed there, that transaction "
          "never committed, so start at the next file"}};
}

Coordinate Decoder::leave_files() {
  from_files_ = false;
  format_.checksums = false;  // The ROTATE that opens a dump has none.
  const Coordinate* reached = progress_.streamed().in(mode());
  return reached != nullptr ? *reached : start_.position.reread_from();
}

void Decoder::enter_dump(const FileCoordinate& coordinate, Bytes format) {
  finish_transaction();
  progress_.move_to(coordinate);
  read_format(format);
}

FileCoordinate Decoder::leave_dump() {
  group_.reset();
  file_stamp_.reset();
  format_.checksums = false;
  progress_.move_to(streamed().coordinate());
  return coordinate();
}

void Decoder::finish_transaction() {
  if (!std::exchange(handed_out_, false)) return;
  progress_.settle();
  settling_.reset();
}

Transaction* Decoder::feed(Bytes event) {
  finish_transaction();
  const std::uint64_t offset = coordinate().offset;
  try {
    return dispatch(event);
  } catch (const DecodeError& error) {
    throw GapError{
        GapError::Kind::damaged_log,
        fmt::format("cannot read the binlog at {}:{}: {}", coordinate().file, offset, error.what()),
        !error.fix().text.empty()
            ? error.fix()
            : Fix{"the event is corrupt, or the start is not where an event begins; read an "
                  "intact copy of the file, or start after the damage"}};
  }
}

Transaction* Decoder::dispatch(Bytes bytes) {
  const EventType type = parse_type(bytes);
  if (type == EventType::format_description) {
    read_format(bytes);
    return nullptr;
  }
  // The server rewrites START_ENCRYPTION's flags as it sends it, and not always its checksum.
  const Event event = open_event(bytes, format_.checksums && type != EventType::start_encryption);
  if (type == EventType::heartbeat || type == EventType::heartbeat_v2) {
    // In GTID mode the server passes over what we have, and only a heartbeat says how far.
    if (mode() == CoordinateMode::gtid && !group_ && event.body == coordinate().file) {
      progress_.pass_to(event.header.end_offset);
      pass_boundary(std::nullopt);
    }
  } else if (type == EventType::rotate) {
    abandon_group();
    progress_.move_to(parse_rotate(event.body));
    pass_boundary(std::nullopt);
  } else if (!file_stamp_) {
    throw DecodeError{"an event comes before the format description"};
  } else if (opens_group(type)) {
    if (group_) throw DecodeError{"a transaction begins before the last one has ended"};
    progress_.pass(event.header, true);
    open_group(event, parse_group_start(event));
  } else if (!group_ && type != EventType::incident) {
    read_between_groups(event);
  } else {
    progress_.pass(event.header, true);
    if (!group_) open_group(event, {});
    const GroupEnd* end = reader_.read(event, coordinate().offset - event.header.size);
    if (end != nullptr) return close_group(*group_, *end);
  }
  return nullptr;
}

void Decoder::read_format(Bytes bytes) {
  format_ = parse_format_description(bytes);
  const EventHeader header = parse_header(bytes);
  abandon_group();
  file_stamp_ = {coordinate().file, header.server_id, header.timestamp};
  if (coordinate().offset == first_event_offset) progress_.pass(header, false);
  pass_boundary(std::nullopt);
}

// A server that crashed in mid-write goes on in a new file, and rolls that transaction back.
void Decoder::abandon_group() {
  if (!group_) return;
  if (from_files_) leave_file();
  log::warn("{} ends inside a transaction, which its server's crash rolled back",
            coordinate().file);
  group_.reset();
}

void Decoder::read_between_groups(const Event& event) {
  switch (event.header.type) {
    case EventType::previous_gtids:
    case EventType::gtid_list: read_earlier_gtids(parse_earlier_gtids(event)); break;
    case EventType::start_encryption:
      if (from_files_) {
        throw DecodeError{"the file is encrypted", Fix{"read it through its server"}};
      }
      break;
    case EventType::stop:
    case EventType::binlog_checkpoint: break;
    default:
      if (belongs_in_group(event.header.type)) throw not_a_boundary(coordinate());
      require_ignorable(event.header);
  }
  progress_.pass(event.header, false);
  pass_boundary(std::nullopt);
}

void Decoder::read_earlier_gtids(const GtidSet& earlier) {
  // A server checks for itself that it has all that we need. Files have to be checked.
  const GtidSet* known = progress_.streamed().gtids();
  if (known == nullptr && mode() == CoordinateMode::gtid) {
    known = &start_.position.reread_from().gtids();
  }
  if (from_files_ && known != nullptr && !known->contains(earlier)) {
    throw GapError{GapError::Kind::purged,
                   fmt::format("transactions before {} are purged or missing from the files: {}; "
                               "the earliest coordinate left after them is '{}'",
                               coordinate().file, earlier.without(*known).text(), earlier.text()),
                   Fix{"add the files that hold them, or start at that coordinate"}};
  }
  progress_.add_earlier(earlier);
}

void Decoder::open_group(const Event& event, GroupStart start) {
  TransactionInfo& info = transaction_.edit_info();
  info.begin = coordinate();
  info.begin.offset -= event.header.size;
  info.server_id = event.header.server_id;

  group_is_replayed_ = group_began_in_replay_ = replaying_;
  if (mode() == CoordinateMode::gtid) {
    if (event.header.type == EventType::anonymous_gtid || progress_.streamed().gtids() == nullptr) {
      throw Error{fmt::format("the transaction at {} has no GTID, as gtid_mode was not ON",
                              info.begin.text()),
                  Fix{"use file coordinates for this part of the binlog"}};
    }
    if (replaying_ && start.gtid) {
      group_is_replayed_ = start_.position.coordinate.gtids().contains(*start.gtid);
    }
  }
  reader_.begin(start, info.begin, format_, group_is_replayed_);
  group_ = std::move(start);
}

Transaction* Decoder::close_group(const GroupStart& start, const GroupEnd& end) {
  const Coordinate& resume = start_.position.coordinate;
  if (group_is_replayed_ && mode() == CoordinateMode::file && coordinate() > resume.file()) {
    throw not_a_boundary(resume.file());
  }
  reader_.report_ddl(coordinate());
  GroupRecords* records = committed_records(end);

  TransactionInfo& info = transaction_.edit_info();
  info.end_offset = coordinate().offset;
  info.gtid = start.gtid;
  info.thread_id = reader_.thread_id();
  info.xid = end.xid;
  info.has_ddl = !reader_.ddl().empty();
  info.commit_time = start.commit_time;
  info.commit_time_precision = start.commit_time_precision;
  // A stamp in whole seconds is that of a statement's start.
  if (start.commit_time_precision == std::chrono::seconds{1})
    info.commit_time_precision += end.taken;
  info.two_phase = end.kind == GroupEnd::Kind::xa_commit;
  group_.reset();

  handed_out_ = !group_is_replayed_;
  if (handed_out_) {
    transaction_.open(*records, std::exchange(start_.position.delivered, {}));
  } else {
    settling_.reset();
  }
  pass_boundary(info.gtid);
  return handed_out_ ? &transaction_ : nullptr;
}

GroupRecords* Decoder::committed_records(const GroupEnd& end) {
  GroupRecords& own = reader_.records();
  switch (end.kind) {
    case GroupEnd::Kind::commit: break;
    case GroupEnd::Kind::xa_prepare:
      prepared_.add(end.xa_name, std::exchange(own, {}), *progress_.streamed().in(mode()));
      break;
    case GroupEnd::Kind::xa_rollback: std::ignore = prepared_.take(end.xa_name); break;
    case GroupEnd::Kind::xa_commit:
      settling_ = prepared_.take(end.xa_name);
      if (settling_) return &settling_->records;
      own.add(GroupRecords::rows_unlogged,
              fmt::format("XA transaction {} commits here, but its rows were logged before the "
                          "start, when it was prepared",
                          end.xa_name));
  }
  return &own;
}

void Decoder::pass_boundary(const std::optional<Gtid>& gtid) {
  progress_.end_group(gtid);
  if (!handed_out_) progress_.settle();
  if (replaying_) {
    const Coordinate* reached = progress_.streamed().in(mode());
    replaying_ = reached == nullptr || !reached->has_reached(start_.position.coordinate);
  }
}

Position Decoder::position() const {
  const bool delivering = is_delivering();
  Position position = start_.position;
  const Coordinate* reached = boundary().in(mode());
  if (reached == nullptr) return position;
  if (mode() == CoordinateMode::gtid && !reached->has_reached(position.coordinate) &&
      (replaying_ || (delivering && group_began_in_replay_))) {
    // A set's members may come in any order, so new ones can come amid the replay.
    position.coordinate.gtids().add(reached->gtids());
    if (!position.xa_from) position.xa_from = prepared_.oldest(settling_ ? &*settling_ : nullptr);
  } else if (!replaying_) {
    position.coordinate = *reached;
    position.xa_from = prepared_.oldest(delivering && settling_ ? &*settling_ : nullptr);
  }
  if (delivering) position.delivered = transaction_.delivered();
  return position;
}

std::optional<GtidSet> Decoder::gtids() const {
  if (mode() == CoordinateMode::gtid) return position().coordinate.gtids();
  if (replaying_) return start_.gtids;
  const GtidSet* known = boundary().gtids();
  return known != nullptr ? std::optional{*known} : std::nullopt;
}

bool Decoder::has_reached(const Coordinate& target) const {
  if (replaying_) return target.mode() == mode() && position().coordinate.has_reached(target);
  const Coordinate* reached = boundary().in(target.mode());
  return reached != nullptr && reached->has_reached(target);
}

}  // namespace tailrace::mysql::binlog
