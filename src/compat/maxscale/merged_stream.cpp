#include "compat/maxscale/merged_stream.h"

#include <algorithm>
#include <deque>
#include <tuple>

#include "compat/maxscale/table_reader.h"

namespace tailrace::maxscale {
namespace {

using Type = Record::Type;

// Records that are read ahead wait together, so the top speed is this much per merge wait.
constexpr std::size_t read_ahead_bytes = 8 << 20;
// The wait for each table's schema or error, so that a wrong name is known before the first record.
constexpr Duration longest_first_answer = std::chrono::seconds{1};

bool precedes(const Record& a, const Record& b) {
  if (a.gtid.domain != b.gtid.domain) return a.timestamp < b.timestamp;
  return std::tie(a.gtid.sequence, a.event_number) < std::tie(b.gtid.sequence, b.event_number);
}

// A schema may change within an update, where a column that was NULL shows its type.
bool reads_as(const Record& record, const TableSchema& schema) {
  if (record.cells.size() != schema.columns.size()) return false;
  for (std::size_t i = 0; i < schema.columns.size(); ++i) {
    const Column& own = record.schema->columns[i];
    if (own.name != schema.columns[i].name) return false;
    if (record.cells[i] && own.type != schema.columns[i].type) return false;
  }
  return true;
}

class OneChange final : public Transaction {
 public:
  // `second` is the update_after that belongs to `first`, if they come as one.
  OneChange(Record first, std::optional<Record> second)
      : first_{std::move(first)}, second_{std::move(second)}, first_values_{first_.values()} {
    info_ = {.gtid = first_.gtid,
             .server_id = first_.gtid.server_id,
             .commit_time = WallTime{std::chrono::seconds{first_.timestamp}},
             .commit_time_precision = std::chrono::seconds{1}};
    change_ = {.schema = first_.schema, .image_number = first_.event_number};
    const bool is_old = first_.type == Type::update_before || first_.type == Type::remove;
    (is_old ? change_.before : change_.after) = first_values_;
    change_.kind = is_old ? Change::Kind::remove : Change::Kind::insert;
    change_.is_half_of_update = first_.type != Type::insert && first_.type != Type::remove;
    if (!second_) return;
    second_values_ = second_->values();
    change_.after = second_values_;
    change_.kind = Change::Kind::update;
    change_.is_half_of_update = false;
  }

  [[nodiscard]] const TransactionInfo& info() const override { return info_; }
  const Change* next() override { return std::exchange(is_taken_, true) ? nullptr : &change_; }
  void put_back() override { is_taken_ = false; }
  [[nodiscard]] std::uint64_t count() const override { return is_taken_ ? 1 : 0; }

  [[nodiscard]] TablePosition end() const {
    return TablePosition::after(second_ ? *second_ : first_);
  }

 private:
  Record first_;
  std::optional<Record> second_;
  std::vector<Value> first_values_;
  std::vector<Value> second_values_;
  TransactionInfo info_;
  Change change_;
  bool is_taken_ = false;
};

class MergedStream final : public Stream {
 public:
  MergedStream(const Address& address, std::vector<TableName> tables, const Position& from,
               const StreamOptions& options, Schemas& schemas, std::stop_token stop)
      : address_{address},
        tables_{std::move(tables)},
        options_{options},
        schemas_{schemas},
        poller_{std::move(stop)},
        positions_{marks_in(from, tables_)},
        passed_{from.coordinate.gtids()} {
    for (const TableName& table : tables_) {
      const auto version = options.first_versions.find(table);
      readers_.emplace_back(
          address, poller_,
          TableReader::Request{table, version == options.first_versions.end() ? 0 : version->second,
                               positions_[readers_.size()], read_ahead_bytes / tables_.size()});
    }
    const Deadline deadline = Steady::now() + longest_first_answer;
    while (!std::ranges::all_of(readers_, &TableReader::has_answered) && Steady::now() < deadline) {
      receive(deadline);
    }
    recover_readers();
  }

  Step advance(Deadline deadline) override {
    if (current_) positions_[current_reader_] = current_->end();
    current_.reset();
    for (bool is_late = false;;) {
      recover_readers();
      const std::optional<std::size_t> first = first_reader();
      const Deadline due = due_time(first);
      if (polled_ >= due) return first ? release(*first) : close_transaction();
      if (is_late) return {Step::State::idle};
      is_late = !receive(std::min(deadline, due)) || polled_ >= deadline;
    }
  }

  void wake() override { poller_.wake(); }

  [[nodiscard]] Position position() const override {
    TablePositions positions = positions_;
    if (current_ && current_->count() != 0) positions[current_reader_] = current_->end();
    return {.coordinate = Coordinate{passed_},
            .table_positions = positions_text(positions, tables_)};
  }
  SourceCheckpoint checkpoint() override { return {position()}; }

  [[nodiscard]] bool has_reached(const Coordinate& target) const override {
    return target.mode() == CoordinateMode::gtid && passed_.contains(target.gtids());
  }
  [[nodiscard]] WallTime lower_time_bound() const override { return {}; }

 private:
  // False after `wake`.
  bool receive(Deadline deadline) {
    std::vector<pollfd> sockets;
    sockets.reserve(readers_.size());
    for (const TableReader& reader : readers_)
      sockets.push_back({reader.descriptor_to_read(), POLLIN});
    const bool is_undisturbed = poller_.wait(sockets, deadline);
    polled_ = Steady::now();
    for (std::size_t i = 0; i < readers_.size(); ++i) {
      if (sockets[i].fd < 0) readers_[i].note_unpolled();
      if (sockets[i].revents == 0) continue;
      readers_[i].receive();
      schemas_[tables_[i]] = readers_[i].schema();
    }
    return is_undisturbed;
  }

  [[nodiscard]] bool is_paired(const Record& record) const {
    return !options_.single_images && record.type == Type::update_before;
  }

  [[nodiscard]] bool has_change(const TableReader& reader) const {
    return !reader.queue().empty() &&
           reader.queue().size() > (is_paired(reader.queue()[0].record) ? 1 : 0);
  }

  void recover_readers() {
    for (TableReader& reader : readers_) {
      if (!has_change(reader)) reader.recover();
    }
  }

  [[nodiscard]] const TableReader::Queued& head(std::size_t reader) const {
    return readers_[reader].queue()[0];
  }

  [[nodiscard]] std::optional<std::size_t> first_reader() const {
    std::optional<std::size_t> first;
    for (std::size_t i = 0; i < readers_.size(); ++i) {
      if (!has_change(readers_[i])) continue;
      if (!first || precedes(head(i).record, head(*first).record)) first = i;
    }
    return first;
  }

  // When the first record may go out or, without one, the last transaction counts as whole. Each
  // table with nothing at hand must have been quiet for the merge's wait, since the record came.
  [[nodiscard]] Deadline due_time(std::optional<std::size_t> first) const {
    if (!first && !open_gtid_) return Deadline::max();
    Deadline due;
    for (const TableReader& reader : readers_) {
      if (has_change(reader)) continue;
      const Deadline since =
          std::max(reader.last_heard(), first ? head(*first).arrived : Deadline{});
      due = std::max(due, since + address_.merge_wait);
    }
    return due;
  }

  void pass(const MariadbGtid& gtid) {
    if (!passed_.contains(gtid)) passed_.add(gtid);
  }

  Step close_transaction() {
    if (open_gtid_) pass(*open_gtid_);
    open_gtid_.reset();
    return {};
  }

  Step release(std::size_t index) {
    // A reader that stops at a GTID gets its turn before the next one's first record.
    if (const MariadbGtid gtid = head(index).record.gtid; gtid != open_gtid_) {
      close_transaction();
      if (gtid.sequence > 1) pass({gtid.domain, gtid.server_id, gtid.sequence - 1});
      open_gtid_ = gtid;
      return {};
    }
    TableReader& reader = readers_[index];
    Record first = reader.take();
    std::optional<Record> second;
    if (is_paired(first)) second = reader.take();
    const bool is_whole = second
                              ? second->type == Type::update_after && second->gtid == first.gtid &&
                                    reads_as(first, *second->schema)
                              : options_.single_images || first.type != Type::update_after;
    if (!is_whole) {
      throw DecodeError{tables_[index].text() + " has half of an update at " + to_text(first.gtid),
                        Fix{"start at that GTID, or after it"}};
    }
    if (second) first.schema = second->schema;
    current_reader_ = index;
    return {.transaction = &current_.emplace(std::move(first), std::move(second))};
  }

  const Address& address_;
  std::vector<TableName> tables_;
  StreamOptions options_;
  Schemas& schemas_;
  Poller poller_;
  TablePositions positions_;  // Of what has been delivered, but for `current_`.
  GtidSet passed_;
  std::optional<MariadbGtid> open_gtid_;  // More of its records may come.
  std::deque<TableReader> readers_;
  Deadline polled_;
  std::optional<OneChange> current_;
  std::size_t current_reader_ = 0;
};

}  // namespace

std::unique_ptr<Stream> open_merged_stream(const Address& address, std::vector<TableName> tables,
                                           const Position& from, const StreamOptions& options,
                                           Schemas& schemas, std::stop_token stop) {
  return std::make_unique<MergedStream>(address, std::move(tables), from, options, schemas,
                                        std::move(stop));
}

}  // namespace tailrace::maxscale
