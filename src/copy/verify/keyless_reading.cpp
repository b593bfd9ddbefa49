#include <future>

#include "base/digest.h"
#include "base/log.h"
#include "base/text/text.h"
#include "connectors/mysql/source/scan/barrier.h"
#include "connectors/mysql/source/server_link.h"
#include "copy/verify/keyless_pair.h"
#include "feed/checkpoint/checkpoint.h"

// A row without a key cannot be looked up, and if its twins keep coming it is never still. So both
// tables are counted as of one position:
//
//   1. The copy is read in a snapshot. A feed commits its checkpoint with its rows, so the same
//      snapshot tells the position P that they are at.
//   2. The source is read as a scan reads it, at a known coordinate S that is no earlier.
//   3. The log's changes from P to S count for the copy.
//
// On a busy source, no instant with a known coordinate may come. Its snapshot then lies between S
// and a later coordinate, and the rows that the log changes in between are left for another look.
namespace tailrace::migrate {
namespace {

constexpr Duration longest_wait_for_boundary = std::chrono::seconds{3};
constexpr Duration wait_between_snapshots = std::chrono::milliseconds{20};
// A search for an instant that fails takes a second, which a copy would count towards its pause.
constexpr Duration wait_between_searches = std::chrono::minutes{1};

Error altered_meanwhile(const TableName& table) {
  return Error{table.text() + " was altered or dropped while it was compared",
               Fix{"run this again"}};
}

}  // namespace

KeylessPair::Match KeylessPair::read_both(bool with_stopped, const UseRow& use) {
  std::optional<mysql::ReadTransaction> snapshot;
  FeedPositions fed_to;
  const auto is_inside = [](const std::optional<SourceCheckpoint>& at) {
    return at && at->position.is_inside_transaction();
  };
  for (const Deadline give_up = Steady::now() + longest_wait_for_boundary;;) {
    snapshot.reset();
    snapshot.emplace(sides_.target(), mysql::ReadTransaction::View::of_its_start);
    fed_to = feed_positions(with_stopped);
    if (std::ranges::none_of(fed_to, is_inside) || Steady::now() >= give_up) break;
    sleep_for(wait_between_snapshots, sides_.stop());
  }
  Match match = fed_to.empty() ? Match::unfed : Match::uncertain;
  sides_.use_reader([&](Source& reader, const std::stop_token& stop) {
    auto pending =
        std::async(std::launch::async, [&] { return read_source(reader, stop, !fed_to.empty()); });
    read(false, target_.all_rows(),
         [&](const SchemaPtr& schema, Row row) { visit(use, schema, row, false, 0, 1); });
    snapshot.reset();
    const std::unique_ptr<Chunk> chunk = pending.get();
    const std::optional<Window> window = chunk ? read_chunk(*chunk, use) : read_busy_source(use);
    if (window && fed_to.size() == 1 && fed_to[0] && !is_inside(fed_to[0]) &&
        read_log(reader, *fed_to[0], *window, use)) {
      match = Match::exact;
    }
  });
  return match;
}

KeylessPair::FeedPositions KeylessPair::feed_positions(bool with_stopped) const {
  FeedPositions positions;
  if (!feeds_) return positions;
  for (const mysql::Progress& progress : feeds_(with_stopped)) {
    Checkpoint state = Checkpoint::parse(progress.checkpoint);
    if (!state.source || state.topics.find(name().text()) == state.topics.end()) continue;
    for (const auto& [number, scan] : state.scans) {
      if (scan.table == name()) state.source.reset();
    }
    positions.push_back(std::move(state.source));
  }
  return positions;
}

// Null if the source is too busy. Without a feed there is no position to match, and so no need to
// find an instant between writes.
std::unique_ptr<Chunk> KeylessPair::read_source(Source& reader, const std::stop_token& stop,
                                                bool is_fed) {
  if (is_fed && Steady::now() < search_again_at_) return nullptr;
  ChunkRequest request{.table = name(), .is_snapshot = true};
  if (is_fed) request.visible_to = reader.now().value().log_end;
  std::unique_ptr<Chunk> chunk = reader.scanner(filter_, stop)->read(request, [](const auto&) {});
  if (!chunk->needs_snapshot) return chunk;
  search_again_at_ = Steady::now() + wait_between_searches;
  return nullptr;
}

std::optional<KeylessPair::Window> KeylessPair::read_chunk(Chunk& chunk, const UseRow& use) const {
  if (!chunk.schema || !has_known_columns(*chunk.schema)) throw altered_meanwhile(name());
  while (const std::optional<Row> row = chunk.next()) visit_given(use, chunk.schema, *row, 1, 0);
  return Window{chunk.read_by.log_end, chunk.read_by.log_end};
}

// Nothing if the rows may lack a change from before the window.
std::optional<KeylessPair::Window> KeylessPair::read_busy_source(const UseRow& use) {
  mysql::Connection& source = sides_.source();
  const FileCoordinate from = mysql::log_end(source);
  const bool is_visible = has_transactions()
                              ? mysql::await_visibility(source, from, sides_.stop())
                              : mysql::await_idle_table(source, name(), sides_.stop());
  const mysql::ReadTransaction snapshot{source, mysql::ReadTransaction::View::of_its_start};
  std::optional<FileCoordinate> to;
  if (has_transactions()) to = mysql::log_end(source);
  read(true, source_.all_rows(), [&](const SchemaPtr& schema, Row row) {
    // Without transactions, the SELECT has fixed its rows by the time that the first comes.
    if (!to) to = mysql::log_end(source);
    visit(use, schema, row, true, 1, 0);
  });
  if (!is_visible) return std::nullopt;
  return Window{Coordinate{from}, Coordinate{to ? *to : mysql::log_end(source)}};
}

// False if the log does not have every change, or this user may not read it.
bool KeylessPair::read_log(Source& reader, const SourceCheckpoint& from, const Window& window,
                           const UseRow& use) const try {
  if (from.position.coordinate == window.to) return true;
  bool is_whole = true;
  const std::unique_ptr<Stream> stream =
      reader.stream(from, {.filter = filter_, .before_images = true, .cascades = true});
  while (Transaction* transaction = stream->next_until(window.to)) {
    const int weight = window.from.has_reached(transaction->info().end()) ? 1 : 0;
    while (const Change* change = transaction->next()) {
      using enum Change::Kind;
      if (change->kind == notice || !has_known_columns(*change->schema)) {
        is_whole = false;
        continue;
      }
      if (change->kind != insert) visit_given(use, change->schema, change->before, 0, -weight);
      if (change->kind != remove) visit_given(use, change->schema, change->after, 0, weight);
    }
  }
  return is_whole;
} catch (const TransientError&) {
  throw;
} catch (const Error& error) {
  if (log::is_first_time("keyless log"))
    log::warn("{} is compared without the changes on their way: {}", name().text(), error.what());
  return false;
}

bool KeylessPair::has_known_columns(const TableSchema& schema) const {
  return std::ranges::equal(schema.columns, source_.description().schema.columns,
                            equal_ignoring_case, &Column::name, &Column::name);
}

void KeylessPair::visit_given(const UseRow& use, const SchemaPtr& schema, Row row, int on_source,
                              int on_target) const {
  const std::optional<bool> is_own = tenant_.has(schema, row);
  if (!is_own) throw altered_meanwhile(name());
  if (!*is_own) return;
  source_.pass_on(schema, row, [&](const SchemaPtr& as, Row values) {
    visit(use, as, values, true, on_source, on_target);
  });
}

void KeylessPair::visit(const UseRow& use, const SchemaPtr& schema, Row row, bool is_from_source,
                        int on_source, int on_target) const {
  if (!is_compared(is_from_source, row)) return;
  text_.clear();
  append_values(text_, is_from_source, *schema, row);
  use({sha256_hex(text_.view()), text_.size(), is_from_source, on_source, on_target, schema, row});
}

}  // namespace tailrace::migrate
