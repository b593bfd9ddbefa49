#include "source/mysql/scan/table_scanner.h"

#include <fmt/core.h>

#include <atomic>

#include "base/log.h"
#include "source/mysql/scan/barrier.h"
#include "source/mysql/scan/key_order.h"
#include "source/mysql/scan/spooled_chunk.h"
#include "source/mysql/sql_text.h"

namespace tailrace::mysql {
namespace {

// Under row locks: few enough to hold for a millisecond or two.
constexpr std::size_t rows_locked_at_once = 500;
constexpr std::chrono::seconds first_stall_warning{2};
constexpr std::chrono::seconds stall_warning_period{10};

// The counter is the one part of it that changes without DDL.
std::string without_auto_increment(std::string definition) {
  const std::size_t start = definition.find(" AUTO_INCREMENT=", definition.rfind("\n) "));
  if (start != std::string::npos) definition.erase(start, definition.find(' ', start + 1) - start);
  return definition;
}

void warn_of_locks(const ChunkRequest& request) {
  static std::atomic<bool> warned{false};
  if (warned.exchange(true)) return;
  log::warn("{}, so the scan of {} falls back to brief shared row locks",
            request.after_two_phase ? "XA commits can become visible out of turn"
                                    : "logged commits did not become visible within a second",
            request.table.text());
}

void warn_of_stall(const TableName& table) {
  log::warn("{}", describe(Error{"the scan of " + table.text() +
                                     " is waiting for a row that an open transaction has locked",
                                 Fix{"commit or roll back that transaction; "
                                     "information_schema.INNODB_TRX and XA RECOVER list them"}}));
}

class TableScanner final : public Scanner {
 public:
  TableScanner(ServerLink link, TableFilter filter)
      : link_{std::move(link)}, filter_{std::move(filter)} {}

  std::unique_ptr<Chunk> read(const ChunkRequest& request, const OnPlanned& on_planned) override {
    const ServerLink::Visit visit{link_};
    connection_ = &link_.control();
    const bool needs_locks = !pass_barrier(request);
    if (needs_locks) warn_of_locks(request);

    auto chunk = std::make_unique<SpooledChunk>();
    std::optional<ReadTransaction> transaction{*connection_};
    if (load_definition(request.table)) {
      chunk = std::make_unique<SpooledChunk>(table_.definition, filter_);
      const KeyRange range = plan(request, !needs_locks, on_planned);
      if (needs_locks) {
        transaction.reset();
        select_under_locks(range, *chunk);
      } else {
        connection_->for_each_row(select(range, *chunk),
                                  [&](const Fields& row) { chunk->add(row); });
      }
      chunk->finish(last_schema_);
      last_schema_ = chunk->schema;
    } else {
      on_planned(std::nullopt);
    }
    transaction.reset();
    chunk->read_by =
        request.visible_to ? server_moment(*connection_) : Moment{server_time(*connection_)};
    return chunk;
  }

 private:
  bool pass_barrier(const ChunkRequest& request) {
    if (request.after_two_phase) return false;
    if (!request.visible_to || (visible_to_ && visible_to_->has_reached(*request.visible_to))) {
      return true;
    }
    if (!await_visibility(*connection_, request.visible_to->file(), link_.stop())) return false;
    visible_to_ = request.visible_to;
    return true;
  }

  // Nothing if there is no such table. Inside a transaction, it then stays as shown.
  std::optional<std::string> show_table(const TableName& name) {
    const Access access = open_table(*connection_, name);
    if (access == Access::missing) return std::nullopt;
    if (access == Access::denied) {
      throw Error{"this user may not SELECT from it, or it is gone",
                  Fix{"GRANT SELECT ON " + quote_name(name) + " to this user"}};
    }
    return without_auto_increment(
        connection_->query("SHOW CREATE TABLE " + quote_name(name)).at(0).at(1));
  }

  bool load_definition(const TableName& name) {
    std::optional<std::string> shown = show_table(name);
    if (!shown) return false;
    if (name != table_.definition.name || *shown != shown_) {
      table_ = read_table(*connection_, name);
      shown_ = std::move(*shown);
    }
    if (table_.key.empty()) {
      throw Error{"it has no key", Fix{"give it a primary key, or a unique key that is NOT NULL"}};
    }
    return true;
  }

  std::optional<Key> key_at(const KeyRange& range, std::size_t offset, bool backwards) {
    const KeyOrder order{table_};
    Rows rows = connection_->query(fmt::format("SELECT {}{} LIMIT 1 OFFSET {}", order.key_columns(),
                                               order.rows_in(range, backwards), offset));
    return rows.empty() ? std::nullopt : std::optional{std::move(rows.front())};
  }

  // The scan ends at the last key that it has seen behind a barrier. Later ones come by the stream,
  // so inserts cannot keep it going for ever.
  KeyRange plan(const ChunkRequest& request, bool all_visible, const OnPlanned& on_planned) {
    const KeyOrder order{table_};
    std::optional<KeyRange> left = order.range_of(request.cursor);
    if (!left) {
      log::warn("the key of {} has changed, so its scan starts again", request.table.text());
      left.emplace();
    }
    if (!left->through && all_visible) left->through = key_at({}, 0, true);
    const std::optional<Key> end = key_at(*left, request.rows - 1, false);
    if (!end || end == left->through) {
      on_planned(std::nullopt);
      return *left;
    }
    on_planned(order.cursor_of({end, left->through}));
    return {left->after, end};
  }

  [[nodiscard]] std::string select(const KeyRange& range, const SpooledChunk& chunk) const {
    return "SELECT " + chunk.select_list() + KeyOrder{table_}.rows_in(range);
  }

  // A locking read waits for rows that are logged and not yet committed, so it needs no barrier.
  // NOWAIT keeps it out of the application's deadlocks; it goes on from the last row that it got.
  void select_under_locks(KeyRange range, SpooledChunk& chunk) {
    const Backoff fresh{std::chrono::milliseconds{2}, std::chrono::milliseconds{200}};
    Deadline warn_at = Steady::now() + first_stall_warning;
    for (Backoff backoff = fresh;;) {
      const std::uint64_t before = chunk.rows;
      try {
        select_some_under_locks(range, chunk);
        if (chunk.rows - before < rows_locked_at_once) return;
        warn_at = Steady::now() + first_stall_warning;
      } catch (const LockError&) {
        if (chunk.rows != before) {
          backoff = fresh;
          warn_at = Steady::now() + first_stall_warning;
        } else if (Steady::now() >= warn_at) {
          warn_of_stall(table_.definition.name);
          warn_at = Steady::now() + stall_warning_period;
        }
        sleep_for(backoff.next(), link_.stop());
      }
    }
  }

  void select_some_under_locks(KeyRange& range, SpooledChunk& chunk) {
    const ReadTransaction transaction{*connection_};
    if (show_table(table_.definition.name) != shown_) {
      throw TransientError{table_.definition.name.text() + " changed while it was being scanned"};
    }
    connection_->for_each_row(
        fmt::format("{} LIMIT {} {} NOWAIT", select(range, chunk), rows_locked_at_once,
                    connection_->is_mariadb() ? "LOCK IN SHARE MODE" : "FOR SHARE"),
        [&](const Fields& row) {
          chunk.add(row);
          Key& key = range.after.emplace();
          for (const KeyPart& part : table_.key) key.emplace_back(row[part.column]);
        });
  }

  ServerLink link_;
  TableFilter filter_;
  Connection* connection_ = nullptr;  // During `read`.
  std::optional<Coordinate> visible_to_;
  CatalogTable table_;
  std::string shown_;
  SchemaPtr last_schema_;
};

}  // namespace

std::unique_ptr<Scanner> make_table_scanner(ServerLink link, TableFilter filter) {
  return std::make_unique<TableScanner>(std::move(link), std::move(filter));
}

}  // namespace tailrace::mysql
