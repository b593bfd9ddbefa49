#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/spool.h"
#include "change/change.h"
#include "source/binlog/event.h"
#include "source/binlog/image_counter.h"
#include "source/binlog/read_options.h"
#include "source/binlog/savepoints.h"

namespace tailrace::binlog {

// What a group did to watched tables, kept until it is known to have committed. A record is an
// event's type in one byte, then its body. Every rows event follows its table map.
struct GroupRecords {
  static constexpr std::size_t memory_bytes = 16 << 20;
  // Types of our own. This one comes before a rows event, and its body is a RowOrigin::Event.
  static constexpr EventType origin{252};
  // The body is how many images of unwatched tables came here, in 8 bytes.
  static constexpr EventType images_passed{253};
  // Two more, for what can only be reported. The body is the cause.
  static constexpr EventType rows_unlogged{254};
  static constexpr EventType rows_unreadable{255};

  Spool spool{memory_bytes};
  LogFormat format;

  void add(EventType type, Bytes body) {
    spool.append({reinterpret_cast<const char*>(&type), 1}, body);
  }
};

// Collects the open group's records, leaving out unwatched tables and whatever is rolled back.
// Calls throw DecodeError.
class GroupBody {
 public:
  // `options` outlives this.
  explicit GroupBody(const ReadOptions& options) : options_{options} {}

  void begin(const LogFormat& format);
  [[nodiscard]] GroupRecords& records() { return records_; }

  void add_table_map(Bytes body);
  void add_rows(const Event& event, RowOrigin::Event origin);
  // DML as a statement, which a rollback may not have undone: its table may have no transactions.
  void add_dml(const Event& event);
  // What no rollback undoes: DDL, or word of an incident.
  void add_lasting(EventType type, Bytes body);

  void set_savepoint(std::string_view name);
  void roll_back_to(std::string_view name);
  void roll_back(std::uint64_t size = 0);

 private:
  struct Mapped {
    std::uint64_t table_id = 0;
    std::size_t offset = 0;  // Of its description in `descriptions_`.
    std::size_t size = 0;    // 0 if it is not needed.
    bool is_watched = false;
  };

  struct Lasting {
    std::uint64_t offset = 0;  // In the spool.
    EventType type{};
    std::string body;
  };

  bool is_watched(Bytes names);
  void end_statement();
  void record_passed_images();

  const ReadOptions& options_;
  GroupRecords records_;
  Savepoints savepoints_;
  std::optional<std::uint64_t> last_dml_;  // Where in the spool.
  std::vector<Lasting> lasting_;

  std::vector<Mapped> mapped_;  // For the current statement.
  Buffer descriptions_;
  std::optional<std::uint64_t> spooled_table_id_;

  ImageCounter counter_;
  std::uint64_t passed_images_ = 0;  // Since the last record.

  std::unordered_map<std::string, bool> verdicts_;
  std::string last_names_;
  bool last_verdict_ = false;
};

}  // namespace tailrace::binlog
