#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "connectors/mysql/client/shown_table.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_batch.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/client/versioning.h"
#include "connectors/mysql/source/scan/barrier.h"
#include "connectors/mysql/source/scan/key_order.h"
#include "connectors/mysql/source/scan/snapshot.h"
#include "connectors/mysql/source/scan/spooled_chunk.h"
#include "connectors/mysql/source/server_source.h"

namespace tailrace::mysql {
namespace {

// Under row locks: few enough to hold for a millisecond or two.
constexpr std::size_t rows_locked_at_once = 500;
constexpr std::chrono::seconds longest_snapshot_search{1};  // The stream waits meanwhile.
constexpr std::chrono::seconds first_stall_warning{2};
constexpr std::chrono::seconds stall_warning_period{10};

void warn_of_locks(const ChunkRequest& request) {
  if (!log::is_first_time("row locks")) return;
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
      : link_{std::move(link)},
        filter_{std::move(filter)},
        snapshots_{link_, filter_.ignore_case} {}

  std::unique_ptr<Chunk> read(const ChunkRequest& request, const OnPlanned& on_planned) override {
    const ServerLink::Visit visit{link_};
    connection_ = &link_.control();
    if (request.is_snapshot) {
      on_planned(std::nullopt);
      return read_snapshot(request);
    }
    const bool needs_locks = !pass_barrier(request);
    if (needs_locks) warn_of_locks(request);

    auto chunk = std::make_unique<SpooledChunk>();
    std::vector<std::string> closing = watermark_questions(*connection_);
    if (!request.visible_to) closing.resize(1);
    closing.insert(closing.begin(), ReadTransaction::end_sql);
    std::vector<Rows> closed;

    std::optional<ReadTransaction> transaction;
    transaction.emplace(*connection_, ReadTransaction::BegunByCaller{});
    const Size size = begin_with(request.table, request.cursor.empty() ? request.rows : 0);
    chunk->needs_snapshot = size != Size::missing && table_.key.empty();
    if (size != Size::missing && !chunk->needs_snapshot) {
      if (request.visible_to && !has_transactions()) snapshots_.await_writers(request.table);
      chunk = std::make_unique<SpooledChunk>(table_.definition, filter_);
      KeyOrder order{table_, *connection_,
                     needs_locks ? KeyOrder::Reads::locking : KeyOrder::Reads::committed};
      order.narrow(conditions_sql(request, Conditions::on_key));
      if (size == Size::one_chunk) on_planned(std::nullopt);
      const KeyRange range =
          size == Size::one_chunk ? KeyRange{} : plan(order, request, !needs_locks, on_planned);
      if (needs_locks) {
        transaction.reset();
        select_under_locks(order, range, *chunk);
      } else {
        Selection selection = order.select(range, is_in_zone_);
        selection.rows += conditions_sql(request, Conditions::others);
        closed = select(
            selection, "", *chunk, [&](const Fields& row) { chunk->add(row); }, closing);
      }
      chunk->finish(last_schema_);
      last_schema_ = chunk->schema;
    } else {
      on_planned(std::nullopt);
    }
    if (closed.empty()) closed = connection_->query_all(closing);
    if (transaction) transaction->note_ended_by_caller();
    chunk->read_by = watermark_in(*connection_, std::span{closed}.subspan(1));
    return chunk;
  }

 private:
  enum class Size { missing, one_chunk, unknown };

  // Only a condition on the key's first column can shorten the search for a chunk's end. Any other
  // might make one statement read the whole table.
  enum class Conditions { on_key, others };

  // Each has ` AND ` before it. They are written for UTC, and for the table as the feed knows it.
  [[nodiscard]] std::string conditions_sql(const ChunkRequest& request, Conditions wanted) const {
    if (request.conditions.empty() || is_in_zone_) return "";
    const TableSchema schema = table_.definition.schema();
    std::string sql;
    for (const auto& [text, columns, is_range] : request.conditions) {
      if (!std::ranges::all_of(
              columns, [&](const std::string& name) { return schema.find(name).has_value(); }))
        continue;
      const bool is_on_key = is_range && !request.is_snapshot &&
                             schema.find(*columns.begin()) == table_.key[0].column &&
                             schema.columns[table_.key[0].column].labels.empty();
      if (is_on_key == (wanted == Conditions::on_key)) sql += " AND " + text;
    }
    return sql;
  }

  [[nodiscard]] bool has_transactions() const {
    return shown_.find("\n) ENGINE=InnoDB") != std::string::npos ||
           shown_.find("*/ ENGINE=InnoDB") != std::string::npos;
  }

  std::unique_ptr<Chunk> read_snapshot(const ChunkRequest& request) {
    std::unique_ptr<SpooledChunk> chunk;
    std::vector<std::optional<std::string>> shown;  // Of the companions.
    const auto show_companions = [&] {
      std::vector<std::optional<std::string>> texts;
      for (const TableName& table : request.companions) texts.push_back(show_table(table));
      return texts;
    };
    const Snapshots::Reader reader{
        [&] { return show_table(request.table) == shown_ && show_companions() == shown; },
        [&](const std::function<void()>& on_first_row) {
          // Without transactions, the first row must come while the SELECT holds up writers.
          chunk = select_all(on_first_row,
                             has_transactions() ? conditions_sql(request, Conditions::others) : "");
          for (const TableName& table : request.companions) {
            chunk->companions.push_back(load_definition(table) ? select_all([] {})
                                                               : std::make_unique<SpooledChunk>());
          }
        }};
    const Deadline deadline = Steady::now() + longest_snapshot_search;
    for (std::optional<FileCoordinate> coordinate; !coordinate;) {
      if (Steady::now() >= deadline) {
        chunk = std::make_unique<SpooledChunk>();
        chunk->needs_snapshot = true;
        break;
      }
      if (!request.companions.empty()) {
        const ReadTransaction transaction{*connection_};
        shown = show_companions();
      }
      if (const ReadTransaction transaction{*connection_, ReadTransaction::BegunByCaller{}};
          begin_with(request.table, 0) == Size::missing) {
        chunk = std::make_unique<SpooledChunk>();
        coordinate = request.visible_to ? log_end(*connection_) : FileCoordinate{};
      } else if (!request.visible_to) {
        reader.select([] {});
        coordinate.emplace();
      }
      if (!coordinate) coordinate = snapshots_.read(request, has_transactions(), reader);
      if (coordinate) chunk->read_by = {server_time(*connection_), Coordinate{*coordinate}};
    }
    return chunk;
  }

  std::unique_ptr<SpooledChunk> select_all(const std::function<void()>& on_first_row,
                                           const std::string& conditions = "") {
    auto chunk = std::make_unique<SpooledChunk>(table_.definition, filter_);
    select({" FROM " + rows_sql(table_.definition) +
            (conditions.empty() ? "" : " WHERE TRUE" + conditions)},
           "", *chunk, [&](const Fields& row) {
             if (chunk->rows == 0) on_first_row();
             chunk->add(row);
           });
    chunk->finish(last_schema_);
    return chunk;
  }

  bool pass_barrier(const ChunkRequest& request) {
    if (request.after_two_phase) return false;
    if (!request.visible_to || (visible_to_ && visible_to_->has_reached(*request.visible_to))) {
      return true;
    }
    if (!await_visibility(*connection_, request.visible_to->file(), link_.stop())) return false;
    visible_to_ = request.visible_to;
    return true;
  }

  static bool is_there(const TableName& name, Access access) {
    if (access != Access::denied) return access != Access::missing;
    throw Error{"this user may not SELECT from it, or it is gone",
                Fix{"GRANT SELECT ON " + quote_name(name) + " to this user"}};
  }

  // Nothing if there is no such table. Inside a transaction, the table then stays as shown.
  std::optional<std::string> show_table(const TableName& name) {
    if (!is_there(name, open_table(*connection_, name))) return std::nullopt;
    return ShownTable::of(connection_->query("SHOW CREATE TABLE " + quote_name(name)).at(0).at(1))
        .text;
  }

  // Begins a transaction that holds the table, and loads its definition. Most tables are small, so
  // the same round trip asks whether it has fewer than `chunk_rows`, unless that is 0.
  Size begin_with(const TableName& name, std::size_t chunk_rows) {
    const bool is_new = name != table_.definition.name;
    std::vector<std::string> questions;
    if (is_new) questions = definition_questions(name, connection_->flavor());
    if (chunk_rows != 0) {
      questions.push_back(
          fmt::format("SELECT 1 FROM {} LIMIT 1 OFFSET {}", quote_name(name), chunk_rows - 1));
    }
    TableAnswers answers;
    if (!is_there(name, begin_with_table(*connection_, name, questions, answers)))
      return Size::missing;
    take_definition(name, ShownTable::of(answers.create_table).text,
                    is_new ? answered_table(name, connection_->flavor(), answers) : std::nullopt);
    const bool has_uncounted_history = filter_.keeps_history && period_of(shown_);
    return chunk_rows != 0 && answers.more.back().rows.empty() && !has_uncounted_history
               ? Size::one_chunk
               : Size::unknown;
  }

  bool load_definition(const TableName& name) {
    std::optional<std::string> shown = show_table(name);
    if (shown) take_definition(name, *shown, std::nullopt);
    return shown.has_value();
  }

  void take_definition(const TableName& name, const std::string& shown,
                       std::optional<CatalogTable> answered) {
    if (name == table_.definition.name && shown == shown_) return;
    table_ = answered ? std::move(*answered) : read_table(*connection_, name);
    shapes_ = JsonShapes{*connection_, table_.definition, filter_};
    shown_ = shown;
    if (const auto period = filter_.keeps_history ? period_of(shown_) : std::nullopt) {
      add_period(table_.definition, *period);
      if (!table_.key.empty()) add_end_to_key(table_);
    }
    is_in_zone_ = zone_use_of(shown_).affects_reads();
  }

  // The scan ends at the last key that it has seen behind a barrier. Later ones come by the stream,
  // so inserts cannot keep it going for ever.
  static KeyRange plan(KeyOrder& order, const ChunkRequest& request, bool all_visible,
                       const OnPlanned& on_planned) {
    std::optional<KeyRange> left = order.range_of(request.cursor);
    if (!left) {
      log::warn("the key of {} has changed, so its scan starts again", request.table.text());
      left.emplace();
    }
    if (!left->through && all_visible) left->through = order.last_key();
    const std::optional<Key> end = order.key_at(*left, request.rows - 1);
    if (!end || end == left->through) {
      on_planned(std::nullopt);
      return *left;
    }
    on_planned(order.cursor_of({end, left->through}));
    return {left->after, end};
  }

  // Returns the answers to `then`, which are sent together with it.
  std::vector<Rows> select(const Selection& selection, const std::string& suffix,
                           const SpooledChunk& chunk, const std::function<void(const Fields&)>& use,
                           std::vector<std::string> then = {}) {
    const ApplicationZone zone{*connection_, is_in_zone_};
    then.insert(then.begin(), "SELECT " + chunk.select_list(is_in_zone_, shapes_) + selection.rows +
                                  selection.order + suffix);
    std::vector<Rows> answers = connection_->query_all(then, use);
    answers.erase(answers.begin());
    return answers;
  }

  // A locking read waits for rows that are logged and not yet committed, so it needs no barrier.
  // NOWAIT keeps it out of the application's deadlocks; it goes on from the last row that it got.
  void select_under_locks(KeyOrder& order, KeyRange range, SpooledChunk& chunk) {
    const Backoff fresh{std::chrono::milliseconds{2}, std::chrono::milliseconds{200}};
    Deadline warn_at = Steady::now() + first_stall_warning;
    for (Backoff backoff = fresh;;) {
      const std::uint64_t before = chunk.rows;
      try {
        select_some_under_locks(order, range, chunk);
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

  void select_some_under_locks(KeyOrder& order, KeyRange& range, SpooledChunk& chunk) {
    const ReadTransaction transaction{*connection_};
    if (show_table(table_.definition.name) != shown_) {
      throw TransientError{table_.definition.name.text() + " changed while it was being scanned"};
    }
    select(order.select(range, is_in_zone_),
           fmt::format(" LIMIT {} {} NOWAIT", rows_locked_at_once,
                       connection_->is_mariadb() ? "LOCK IN SHARE MODE" : "FOR SHARE"),
           chunk, [&](const Fields& row) {
             chunk.add(row);
             Key& key = range.after.emplace();
             for (const KeyPart& part : table_.key) key.emplace_back(row[part.column]);
           });
  }

  ServerLink link_;
  TableFilter filter_;
  Snapshots snapshots_;
  Connection* connection_ = nullptr;  // During `read`.
  std::optional<Coordinate> visible_to_;
  CatalogTable table_;
  JsonShapes shapes_;
  std::string shown_;
  bool is_in_zone_ = false;  // A virtual column depends on the time zone.
  SchemaPtr last_schema_;
};

}  // namespace

std::unique_ptr<Scanner> make_table_scanner(ServerLink link, TableFilter filter) {
  return std::make_unique<TableScanner>(std::move(link), std::move(filter));
}

}  // namespace tailrace::mysql
