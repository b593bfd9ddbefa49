#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "change/change.h"
#include "connectors/mysql/binlog/events/event.h"
#include "connectors/mysql/binlog/group_records.h"
#include "connectors/mysql/binlog/read_options.h"
#include "connectors/mysql/binlog/rows/cascade_finder.h"
#include "connectors/mysql/binlog/rows/image_counter.h"
#include "connectors/mysql/binlog/savepoints.h"

namespace tailrace::mysql::binlog {

[[nodiscard]] DecodeError too_much_ddl();

// Collects the open group's records, leaving out unwatched tables and whatever is rolled back.
// Calls throw DecodeError.
class GroupBody {
 public:
  static constexpr std::size_t max_irreversible_records = 100;  // Servers write two at most.

  // `options` outlives this.
  explicit GroupBody(const ReadOptions& options) : options_{options} {}

  void begin(const LogFormat& format);
  // From here to the group's end. Null finds none.
  void find_cascades_with(CascadeFinder* finder) { cascades_ = finder; }
  [[nodiscard]] GroupRecords& records() { return records_; }

  void add_table_map(Bytes body);
  void add_rows(const Event& event, RowOrigin::Event origin);
  // DML as a statement, which a rollback may not have undone: its table may have no transactions.
  void add_dml(const Event& event);
  // No rollback undoes DDL, or the report of an incident.
  void add_irreversible(EventType type, Bytes body);

  void set_savepoint(std::string_view name);
  void roll_back_to(std::string_view name);
  void roll_back(std::uint64_t size = 0);

 private:
  struct Mapped {
    std::uint64_t table_id = 0;
    std::size_t offset = 0;  // Of its description in `descriptions_`.
    std::size_t size = 0;    // 0 if it is not needed.
    bool is_watched = false;
    bool has_rows = false;
  };

  struct Irreversible {
    std::uint64_t offset = 0;  // In the spool.
    EventType type{};
    std::string body;
  };

  bool is_watched(Bytes names);
  [[nodiscard]] Bytes description_of(const Mapped& table) const;
  void add_mapped_rows(const Mapped& table, const Event& event, bool hides_cascades);
  void find_hinted_cascades();
  void end_statement();
  void record_passed_images();

  const ReadOptions& options_;
  GroupRecords records_;
  Savepoints savepoints_;
  std::optional<std::uint64_t> last_dml_;  // Where in the spool.
  std::vector<Irreversible> irreversible_;

  std::vector<Mapped> mapped_;  // For the current statement.
  Buffer descriptions_;
  std::optional<std::uint64_t> spooled_table_id_;

  CascadeFinder* cascades_ = nullptr;
  // Of the current statement:
  bool is_referenced_ = false;
  bool may_cascade_ = false;
  bool has_deletes_ = false;

  ImageCounter counter_;
  std::uint64_t passed_images_ = 0;  // Since the last record.

  std::unordered_map<std::string, bool> verdicts_;
  std::string last_names_;
  bool last_verdict_ = false;
};

}  // namespace tailrace::mysql::binlog
