#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/binlog/events/compression.h"
#include "connectors/mysql/binlog/events/gtid_events.h"
#include "connectors/mysql/binlog/events/row_fragments.h"
#include "connectors/mysql/binlog/group_body.h"
#include "connectors/mysql/binlog/read_options.h"
#include "connectors/mysql/binlog/rows/layout_cache.h"
#include "connectors/mysql/ddl/statement.h"

namespace tailrace::mysql::binlog {

// How a group ended.
struct GroupEnd {
  enum class Kind { commit, xa_prepare, xa_commit, xa_rollback };

  Kind kind = Kind::commit;
  std::string xa_name;
  std::optional<std::uint64_t> xid;
  std::chrono::seconds taken{};  // By the last of its query events.
};

// Reads the events of one group, after its GTID event, and tells where it ends:
//
//   MySQL    BEGIN | XA START | CREATE ... START TRANSACTION, then up to a terminator;
//            or one statement; either may come inside a compressed payload
//   MariaDB  up to a terminator, or one statement, as its GTID event says
//
// A terminator is XID, XA_PREPARE, COMMIT or ROLLBACK. Calls throw DecodeError.
class GroupReader {
 public:
  // Both outlive this.
  GroupReader(const ReadOptions& options, LayoutCache& layouts);

  // A `replayed` group lies before the start, so its DDL is already accounted for. `coordinate` is
  // where the group begins, and lasts until it ends.
  void begin(const GroupStart& start, const FileCoordinate& coordinate, const LogFormat& format,
             bool replayed);

  // Null until the event that ends the group; then valid until the next `begin`.
  [[nodiscard]] const GroupEnd* read(const Event& event, std::uint64_t offset);

  // Hands the ended group's DDL to `options.on_ddl`. Until then the group may be read again.
  void report_ddl(const FileCoordinate& end);

  [[nodiscard]] GroupRecords& records() { return body_.records(); }
  [[nodiscard]] const std::vector<TableEffect>& ddl() const { return ddl_; }
  [[nodiscard]] std::uint32_t thread_id() const { return thread_id_; }

 private:
  // Each is true at the group's end.
  bool read_plain(const Event& event);
  bool read_payload(Bytes body);
  bool read_query(const Event& event);
  void read_ddl(const Event& event, const Statement& statement);
  void find_cascades();

  const ReadOptions& options_;
  LayoutCache& layouts_;
  GroupBody body_;
  std::optional<CascadeFinder> cascades_;
  std::vector<TableEffect> ddl_;
  std::vector<std::pair<EventHeader, std::string>> ddl_events_;
  PayloadReader payload_;
  RowFragments fragments_;
  Arena arena_;

  bool has_terminator_ = false;
  bool is_tentative_ = false;
  bool replayed_ = false;
  std::uint32_t thread_id_ = 0;
  RowOrigin::Event origin_;  // Of the event being read.
  GroupEnd end_;
};

// For an event of a type that the caller does not know. Throws unless it says it may be ignored.
void require_ignorable(const EventHeader& header);

}  // namespace tailrace::mysql::binlog
