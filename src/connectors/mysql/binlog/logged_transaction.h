#pragma once

#include <deque>
#include <string>
#include <vector>

#include "change/position/position.h"
#include "change/transaction.h"
#include "connectors/mysql/binlog/events/rows_event.h"
#include "connectors/mysql/binlog/group_body.h"
#include "connectors/mysql/binlog/rows/layout_cache.h"

namespace tailrace::mysql::binlog {

// Turns a committed group's records into changes, one at a time. Rows that cannot be decoded
// become a Notice, which stands for the rest of their event.
class LoggedTransaction final : public Transaction {
 public:
  // `options` outlives this.
  explicit LoggedTransaction(const ReadOptions& options) : options_{options}, layouts_{options} {}

  // For the owner to fill in before `open`.
  TransactionInfo& edit_info() { return info_; }
  LayoutCache& layouts() { return layouts_; }

  // Starts on `records`, which stay valid until the next call, and passes over what an earlier
  // reader has delivered.
  void open(GroupRecords& records, Delivered earlier);

  [[nodiscard]] const TransactionInfo& info() const override { return info_; }
  [[nodiscard]] const Change* next() override;
  void show_earlier(const std::function<void(const Change&)>& use) override;
  void put_back() override;
  [[nodiscard]] std::uint64_t count() const override { return delivered().changes; }
  [[nodiscard]] Delivered delivered_so_far() const override {
    return finished() ? Delivered{} : delivered();
  }

  [[nodiscard]] Delivered delivered() const {
    return earlier_.changes != 0 ? earlier_ : delivered_;
  }
  // Whether every change has been handed out.
  [[nodiscard]] bool finished() const;

 private:
  bool step();
  void hand_out(const Notice& notice);
  void hand_out_cascade(Bytes record);
  [[nodiscard]] Delivered with_last_change(Delivered so_far) const;
  void open_record(EventType type, Bytes body);
  void open_query(EventType type, Bytes body);
  void open_table(Bytes description, std::uint64_t table_id);
  bool read_change();
  void read_images();
  void note_origin(bool is_handed_out);
  void report_unreadable(const DecodeError& error);
  [[nodiscard]] bool key_changed() const;

  const ReadOptions& options_;
  LayoutCache layouts_;
  TransactionInfo info_;
  GroupRecords* records_ = nullptr;

  Delivered earlier_;
  Delivered delivered_;
  Delivered before_last_;
  std::uint16_t last_digest_ = 0;
  bool put_back_ = false;
  bool is_end_unread_ = false;

  LayoutCache::Entry* table_ = nullptr;
  RowDecoder* decoder_ = nullptr;
  bool reads_before_images_ = false;
  std::vector<std::size_t> unlogged_slots_;  // Of `images_`.
  RowsKind kind_;
  ByteReader images_;
  bool insert_due_ = false;  // The second half of an update that comes in two.
  std::uint64_t images_read_ = 0;
  std::deque<Notice> notices_;
  std::string ddl_;  // The statement that `notices_` share.

  RowOrigin origin_{&info_};
  RowOrigin cascade_origin_{&info_};
  std::uint64_t rows_of_event_ = 0;
  std::uint64_t rows_handed_out_ = 0;

  Change change_;
  Notice notice_;
  std::vector<Value> before_;
  std::vector<Value> after_;
  Arena event_arena_;
  Arena row_arena_;
};

}  // namespace tailrace::mysql::binlog
