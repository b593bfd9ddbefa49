#pragma once

#include <cstdint>
#include <optional>

#include "change/position/position.h"
#include "change/transaction.h"
#include "connectors/mysql/binlog/group_reader.h"
#include "connectors/mysql/binlog/logged_transaction.h"
#include "connectors/mysql/binlog/prepared_xa.h"
#include "connectors/mysql/binlog/progress.h"

namespace tailrace::mysql::binlog {

struct DecoderStart {
  Position position;
  // All the GTIDs before the first group that will be fed, if known. In file mode, those at
  // `position` serve too.
  std::optional<GtidSet> gtids;
};

// Tells one server's file from another of the same name.
struct FileStamp {
  std::string file;
  std::uint32_t server_id = 0;
  std::uint32_t created = 0;  // Seconds since the epoch.

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

// Binlog events in, committed transactions out. Does no I/O but through its spools and
// `options.definitions`. Used from one thread.
//
// Events may start at any boundary up to `position.reread_from()`. Groups before the position are
// replayed: they are searched for XA transactions that settle later, and nothing of them comes out.
//
// After any call throws, only `position` and `gtids` are of use. What is wrong with the log
// itself is a GapError.
class Decoder {
 public:
  Decoder(DecoderStart start, ReadOptions options);

  // Says where the next event is, for events from files. A server says so with a ROTATE.
  void enter_file(const FileCoordinate& coordinate);
  // Throws if the file was cut off inside a group.
  void leave_file() const;
  // Events will come from a server now. Returns where they must start.
  [[nodiscard]] Coordinate leave_files();
  // As the ROTATE and the format description that open a dump at `coordinate`.
  void enter_dump(const FileCoordinate& coordinate, Bytes format);
  // Events will come from another dump of the same log. Drops the open group, and returns where
  // they must start.
  [[nodiscard]] FileCoordinate leave_dump();

  // Returns the transaction that `event` commits, if any, even one with no watched changes. What
  // has not been read of it by the next call counts as delivered.
  [[nodiscard]] Transaction* feed(Bytes event);

  // What the last transaction's DDL did, to unwatched tables too. Valid until the next `feed`.
  [[nodiscard]] const std::vector<TableEffect>& ddl() const { return reader_.ddl(); }
  // Some of the last transaction's changes are yet to be handed out.
  [[nodiscard]] bool is_delivering() const { return handed_out_ && !transaction_.finished(); }

  [[nodiscard]] bool in_group() const { return group_.has_value(); }
  [[nodiscard]] Flavor flavor() const { return format_.flavor; }
  [[nodiscard]] const std::optional<FileStamp>& file_stamp() const { return file_stamp_; }
  // Just after the last event.
  [[nodiscard]] const FileCoordinate& coordinate() const { return progress_.coordinate(); }
  // Just after the last whole group, even if its changes are yet to be read.
  [[nodiscard]] const Boundary& streamed() const { return progress_.streamed(); }

  // Just after the last change handed out.
  [[nodiscard]] Position position() const;
  // All the GTIDs up to that position's coordinate, if known.
  [[nodiscard]] std::optional<GtidSet> gtids() const;
  // Takes either kind of coordinate, whatever the position's.
  [[nodiscard]] bool has_reached(const Coordinate& target) const;

 private:
  void finish_transaction();
  Transaction* dispatch(Bytes bytes);
  void read_format(Bytes bytes);
  void read_between_groups(const Event& event);
  void read_earlier_gtids(const GtidSet& earlier);
  void open_group(const Event& event, GroupStart start);
  Transaction* close_group(const GroupStart& start, const GroupEnd& end);
  GroupRecords* committed_records(const GroupEnd& end);
  void abandon_group();
  void pass_boundary(const std::optional<Gtid>& gtid);

  [[nodiscard]] CoordinateMode mode() const { return start_.position.coordinate.mode(); }
  [[nodiscard]] const Boundary& boundary() const {
    return is_delivering() ? progress_.resumable() : progress_.streamed();
  }

  DecoderStart start_;
  ReadOptions options_;
  Progress progress_;
  LogFormat format_;
  std::optional<FileStamp> file_stamp_;
  bool from_files_ = false;
  bool replaying_ = true;

  LoggedTransaction transaction_;
  bool handed_out_ = false;
  GroupReader reader_;
  std::optional<GroupStart> group_;
  bool group_is_replayed_ = false;
  bool group_began_in_replay_ = false;

  PreparedXa prepared_;
  std::optional<PreparedXa::Entry> settling_;  // The one that `transaction_` is reading.
};

}  // namespace tailrace::mysql::binlog
