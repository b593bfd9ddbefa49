#include "source/maxscale/merged_stream.h"

#include <algorithm>
#include <deque>
#include <tuple>

#include "source/maxscale/lane.h"

namespace tailrace::maxscale {
namespace {

using Type = Record::Type;

// What has been read ahead has waited already, so this over the merge's wait bounds the speed.
constexpr std::size_t read_ahead_bytes = 8 << 20;
// For each table's schema or error, so that a wrong name is known before the first record.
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

  [[nodiscard]] Mark mark() const { return Mark::after(second_ ? *second_ : first_); }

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
        marks_{marks_in(from, tables_)},
        passed_{from.coordinate.gtids()} {
    for (const TableName& table : tables_) {
      const auto version = options.first_versions.find(table);
      lanes_.emplace_back(
          address, poller_, options_.filter,
          Lane::Request{table, version == options.first_versions.end() ? 0 : version->second,
                        marks_[lanes_.size()], read_ahead_bytes / tables_.size()});
    }
    const Deadline deadline = Steady::now() + longest_first_answer;
    while (!std::ranges::all_of(lanes_, &Lane::has_answered) && Steady::now() < deadline) {
      receive(deadline);
    }
    recover_lanes();
  }

  Step advance(Deadline deadline) override {
    if (current_) marks_[current_lane_] = current_->mark();
    current_.reset();
    for (bool is_late = false;;) {
      recover_lanes();
      const std::optional<std::size_t> first = first_lane();
      const Deadline due = due_time(first);
      if (polled_ >= due) return first ? release(*first) : close_transaction();
      if (is_late) return {Step::State::idle};
      is_late = !receive(std::min(deadline, due)) || polled_ >= deadline;
    }
  }

  void wake() override { poller_.wake(); }

  [[nodiscard]] Position position() const override {
    Marks marks = marks_;
    if (current_ && current_->count() != 0) marks[current_lane_] = current_->mark();
    return {.coordinate = Coordinate{passed_}, .table_marks = marks_text(marks, tables_)};
  }
  Bookmark bookmark() override { return {position()}; }

  [[nodiscard]] bool has_reached(const Coordinate& target) const override {
    return target.mode() == CoordinateMode::gtid && passed_.contains(target.gtids());
  }
  [[nodiscard]] WallTime lower_time_bound() const override { return {}; }

 private:
  // False after `wake`.
  bool receive(Deadline deadline) {
    std::vector<pollfd> sockets;
    sockets.reserve(lanes_.size());
    for (const Lane& lane : lanes_) sockets.push_back({lane.descriptor_to_read(), POLLIN});
    const bool is_undisturbed = poller_.wait(sockets, deadline);
    polled_ = Steady::now();
    for (std::size_t i = 0; i < lanes_.size(); ++i) {
      if (sockets[i].fd < 0) lanes_[i].note_unheard();
      if (sockets[i].revents == 0) continue;
      lanes_[i].receive();
      schemas_[tables_[i]] = lanes_[i].schema();
    }
    return is_undisturbed;
  }

  [[nodiscard]] bool is_paired(const Record& record) const {
    return !options_.single_images && record.type == Type::update_before;
  }

  [[nodiscard]] bool has_change(const Lane& lane) const {
    return !lane.queue().empty() &&
           lane.queue().size() > (is_paired(lane.queue()[0].record) ? 1 : 0);
  }

  void recover_lanes() {
    for (Lane& lane : lanes_) {
      if (!has_change(lane)) lane.recover();
    }
  }

  [[nodiscard]] const Lane::Queued& head(std::size_t lane) const { return lanes_[lane].queue()[0]; }

  [[nodiscard]] std::optional<std::size_t> first_lane() const {
    std::optional<std::size_t> first;
    for (std::size_t i = 0; i < lanes_.size(); ++i) {
      if (!has_change(lanes_[i])) continue;
      if (!first || precedes(head(i).record, head(*first).record)) first = i;
    }
    return first;
  }

  // When the first record may go out or, without one, the last transaction counts as whole. Each
  // table with nothing at hand must have been quiet for the merge's wait, since the record came.
  [[nodiscard]] Deadline due_time(std::optional<std::size_t> first) const {
    if (!first && !open_gtid_) return Deadline::max();
    Deadline due;
    for (const Lane& lane : lanes_) {
      if (has_change(lane)) continue;
      const Deadline since = std::max(lane.last_heard(), first ? head(*first).arrived : Deadline{});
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
    Lane& lane = lanes_[index];
    Record first = lane.take();
    std::optional<Record> second;
    if (is_paired(first)) second = lane.take();
    const bool is_whole = second
                              ? second->type == Type::update_after && second->gtid == first.gtid &&
                                    reads_as(first, *second->schema)
                              : options_.single_images || first.type != Type::update_after;
    if (!is_whole) {
      throw DecodeError{tables_[index].text() + " has half of an update at " + to_text(first.gtid),
                        Fix{"start at that GTID, or after it"}};
    }
    if (second) first.schema = second->schema;
    current_lane_ = index;
    return {.transaction = &current_.emplace(std::move(first), std::move(second))};
  }

  const Address& address_;
  std::vector<TableName> tables_;
  StreamOptions options_;
  Schemas& schemas_;
  Poller poller_;
  Marks marks_;  // Of what has been delivered, but for `current_`.
  GtidSet passed_;
  std::optional<MariadbGtid> open_gtid_;  // More of its records may come.
  std::deque<Lane> lanes_;
  Deadline polled_;
  std::optional<OneChange> current_;
  std::size_t current_lane_ = 0;
};

}  // namespace

std::unique_ptr<Stream> open_merged_stream(const Address& address, std::vector<TableName> tables,
                                           const Position& from, const StreamOptions& options,
                                           Schemas& schemas, std::stop_token stop) {
  return std::make_unique<MergedStream>(address, std::move(tables), from, options, schemas,
                                        std::move(stop));
}

}  // namespace tailrace::maxscale
