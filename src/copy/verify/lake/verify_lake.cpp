#include "copy/verify/lake/verify_lake.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text/time_text.h"
#include "copy/verify/lake/record_shape.h"
#include "copy/verify/lake/source_history.h"
#include "copy/verify/verify.h"
#include "lake/table/table_rows.h"

// No false success: a table passes only if a snapshot has the rows that the source had between two
// transactions, after this check began. That is decided by the rows alone, whatever position the
// lake claims. The sum of the rows' hashes finds that instant.
//
// No false alarm: a feed commits whole transactions, so each snapshot that it makes once it has
// passed the start of the check is such a one. Until then the lake is waited for.
//
// A snapshot's position only spares that wait. The log from there is taken back from the source's
// rows, and what then differs is not lag. If that log is gone, foreign, too long or has a gap,
// nothing is concluded from it.
namespace tailrace::migrate {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_poll_gap = 100ms;
constexpr Duration longest_poll_gap = 2s;
// An idle table's position may be weeks old, and a running feed is quicker than reading all that.
constexpr Duration longest_look_back = 30s;
constexpr int most_reads = 10;

class LakeVerifier {
 public:
  LakeVerifier(const LakeCheck& check, const std::stop_token& stop)
      : check_{check}, stop_{stop}, catalog_{check.lake.open(stop)}, source_{check, stop} {}

  bool run() {
    require_some_table();
    source_.advance();
    for (const auto& [name, recorded] : source_.tables()) open_[name];
    const Deadline start = Steady::now();
    deadline_ = start + check_.settle;
    Deadline next_look = start;
    for (Backoff polls{first_poll_gap, longest_poll_gap};; sleep_for(polls.next(), stop_)) {
      const Deadline now = Steady::now();
      bool has_news = false;
      for (auto& [name, table] : open_) has_news |= load(name, table);
      // A source that is a replica may have to catch up with the lake.
      if (!has_news && now < std::min(next_look, deadline_)) continue;
      look(now >= deadline_);
      if (open_.empty()) return is_equal_;
      next_look = now + std::max<Duration>(now - start, 1s);
    }
  }

 private:
  // One that is not yet known to be equal or to differ.
  struct Table {
    // The lake's side. It holds while the view and the source's scan are the same.
    unsigned scan = 0;
    lake::TableView view;
    std::optional<Position> position;  // The view's, if the source's log has come that far.
    std::optional<Error> misfit;       // If set, no rows are compared.
    RowLog rows;

    bool is_compared = false;
    std::uint64_t late_rows = 0;  // The source's, by then.
    RowComparison::Totals totals;
    RowHash equal_at = 0;  // The source's drift.
    bool is_behind = false;
  };

  // A wrong URI is not worth a scan and a wait.
  void require_some_table() {
    for (const auto& [name, recorded] : source_.tables()) {
      if (catalog_->load(name)) return;
    }
    throw Error{fmt::format("the lake has none of these tables: there is no {}",
                            catalog_->place_of(source_.tables().begin()->first)),
                Fix{"give the URI that the feed has, once the feed has ended its first scan"}};
  }

  // True if it has changed. The rows are read at once, as a snapshot may soon expire.
  bool load(const TableName& name, Table& table) {
    const RecordedTable& recorded = source_.tables().at(name);
    if (!recorded.layout) {
      throw Error{name.text() + " has gone from the source during the check", Fix{"run it again"}};
    }
    std::exception_ptr failure;
    for (int reads = 0; reads < most_reads; ++reads) {
      const std::optional<lake::LoadedTable> loaded = catalog_->load(name);
      lake::TableView view = loaded ? lake::view_of(*loaded) : lake::TableView{};
      if (table.scan == recorded.scans && view.snapshot_id == table.view.snapshot_id &&
          view.layout.fields == table.view.layout.fields) {
        if (failure) break;
        return false;
      }
      table = {.scan = recorded.scans, .view = std::move(view)};
      table.misfit = misfit_in(name, table.view, *recorded.layout);
      try {
        if (!table.misfit) read(loaded.value(), table, *recorded.layout);
        table.position = logged_position(table.view.position);
        return true;
      } catch (const Error&) {
        failure = std::current_exception();
      }
    }
    std::rethrow_exception(failure);
  }

  std::optional<Position> logged_position(const std::string& text) try {
    if (text.empty()) return std::nullopt;
    const Position position = Position::parse(text);
    if (position.is_inside_transaction() || !source_.has_logged(position.coordinate)) return {};
    return position;
  } catch (const UsageError&) {
    return std::nullopt;
  }

  void look(bool is_last) {
    source_.advance();
    std::map<std::string, std::vector<TableName>> suspects;  // By their position.
    for (const TableName& name : open_names()) {
      Table& table = open_.at(name);
      RecordedTable& recorded = source_.tables().at(name);
      if (table.scan != recorded.scans) {
        deadline_ = Steady::now() + check_.settle;
        is_last = false;
        continue;
      }
      const bool is_news = !table.is_compared || table.late_rows != recorded.late_rows;
      table.is_compared = true;
      table.late_rows = recorded.late_rows;
      if (is_news && !table.misfit) {
        table.totals = comparison_of(name).run();
        table.equal_at = recorded.rows.drift() - table.totals.surplus;
      }
      if (!table.misfit && recorded.rows.has_had_drift(table.equal_at)) {
        close(name, table.totals.source_rows, 0);
      } else if (is_news && table.position) {
        suspects[table.position->text()].push_back(name);
      }
    }
    const Deadline give_up = Steady::now() + longest_look_back;
    for (const auto& [position, names] : suspects) {
      if (Steady::now() >= give_up) break;
      for (auto& [name, changes] : source_.changes_since(Position::parse(position), names, give_up))
        judge_at_position(name, changes.rows);
    }
    for (const TableName& name : open_names()) is_last ? give_up_on(name) : announce_wait(name);
  }

  [[nodiscard]] std::vector<TableName> open_names() const {
    std::vector<TableName> names;
    names.reserve(open_.size());
    for (const auto& [name, table] : open_) names.push_back(name);
    return names;
  }

  [[nodiscard]] std::optional<Error> misfit_in(const TableName& name, const lake::TableView& view,
                                               const lake::Layout& wanted) const {
    const std::string place = catalog_->place_of(name);
    if (!view.snapshot_id) {
      return Error{fmt::format("{}: {} {}", name.text(), place,
                               view.layout.fields.empty() ? "is not there" : "has no snapshot"),
                   Fix{"see that a feed has this table, and has ended its first scan"}};
    }
    const std::string cause = misfit_of(wanted, view.layout);
    if (cause.empty()) return std::nullopt;
    return Error{fmt::format("{}: {} {}", name.text(), place, cause),
                 Fix{"give --with the feed's query, exclude_columns and mask_columns; if you have, "
                     "run the feed with --rescan"}};
  }

  void read(const lake::LoadedTable& loaded, Table& table, const lake::Layout& wanted) {
    RecordHasher hasher{wanted, table.view.layout, source_.hmac()};
    lake::read_rows(loaded, [&](Bytes record) {
      if (stop_.stop_requested()) throw Stopped{};
      const auto [key, hash] = hasher.of(record);
      table.rows.state(key, hash);
    });
  }

  RowComparison comparison_of(const TableName& name) {
    RecordedTable& recorded = source_.tables().at(name);
    return {.lake = &open_.at(name).rows,
            .source = &recorded.rows,
            .has_key = !recorded.layout.value().key.empty()};
  }

  // `changes` lead from the snapshot's position to where it was compared.
  void judge_at_position(const TableName& name, RowLog& changes) {
    Table& table = open_.at(name);
    if (table.misfit) return fail(name, *table.misfit);
    // Any later instant will do too, as another server's position may by chance be one of this log.
    table.is_behind = changes.has_had_drift(changes.drift() - table.totals.surplus);
    if (table.is_behind) return;
    RowComparison comparison = comparison_of(name);
    comparison.undone = &changes;
    // A write that was not logged can make the sums disagree where the rows do not.
    table.is_behind = comparison.run().differences == 0;
    if (table.is_behind) return;
    report(name, comparison, false);
    log::info(
        "{}: that is not lag; if --with has all the feed's options, run the feed with --rescan",
        name.text());
  }

  void announce_wait(const TableName& name) const {
    const Table& table = open_.at(name);
    if (!table.is_compared || !log::is_first_time("verify waits for " + name.text())) return;
    const std::string state = table.misfit      ? table.misfit->what()
                              : table.is_behind ? name.text() + ": the lake is behind"
                                                : name.text() + ": the lake may be behind";
    log::info("{}; waiting up to {} for the feed", state, to_text(check_.settle));
  }

  void give_up_on(const TableName& name) {
    const Table& table = open_.at(name);
    if (table.misfit) return fail(name, *table.misfit);
    const bool is_behind = table.is_behind;
    const std::string since = table.view.position;
    report(name, comparison_of(name), !is_behind);
    const std::string cause =
        is_behind ? fmt::format("the lake is behind, at {}, and has not caught up", since)
                  : "the lake is behind or wrong, and has not become equal";
    log::write(
        log::Level::error,
        describe(Error{fmt::format("{}: {} in {}", name.text(), cause, to_text(check_.settle)),
                       Fix{fmt::format("see that the feed runs, or set --settle above its "
                                       "lag and its min_checkpoint_frequency{}",
                                       is_behind ? "" : "; or else run it with --rescan")}}));
  }

  // Where the lake's position is unknown, a row that is being written may only be behind.
  void report(const TableName& name, RowComparison comparison, bool doubts_written_rows) {
    const RecordedTable& recorded = source_.tables().at(name);
    comparison.report = [&](const RowDifference& row) {
      // Only an extra row's values are the lake's, which may lack a mask that it should have.
      const std::string key = row.kind == "extra"
                                  ? shown_key(recorded.layout.value(), row.key, recorded.masked)
                                  : shown_key(recorded.layout.value(), row.key);
      print_difference(name, doubts_written_rows && row.was_written ? "unsettled" : row.kind,
                       {.shown_key = key, .lacking = row.rows});
    };
    const RowComparison::Totals totals = comparison.run();
    is_equal_ = false;
    close(name, totals.source_rows, totals.differences);
  }

  void fail(const TableName& name, const Error& error) {
    log::write(log::Level::error, describe(error));
    is_equal_ = false;
    forget(name);
  }

  void close(const TableName& name, std::uint64_t rows, std::uint64_t differences) {
    log::info("{}: {} rows compared, {} differ", name.text(), rows, differences);
    forget(name);
  }

  void forget(const TableName& name) {
    source_.tables().erase(name);
    open_.erase(name);
  }

  const LakeCheck& check_;
  std::stop_token stop_;
  std::unique_ptr<lake::Catalog> catalog_;
  SourceHistory source_;
  std::map<TableName, Table> open_;
  Deadline deadline_;
  bool is_equal_ = true;
};

}  // namespace

bool verify_lake(const LakeCheck& check, const std::stop_token& stop) {
  return LakeVerifier{check, stop}.run();
}

}  // namespace tailrace::migrate
