#include "connectors/mysql/source/log/log_reader.h"

#include <fmt/core.h>

#include <utility>

#include "change/gap.h"

namespace tailrace::mysql {
namespace {

// So that the caller gets a turn while a huge transaction comes in.
constexpr int max_events_per_step = 1024;

}  // namespace

LogReader::LogReader(Log& log, Start start, binlog::ReadOptions options, std::stop_token stop)
    : log_{log}, start_{std::move(start)}, options_{std::move(options)}, stop_{std::move(stop)} {
  const Coordinate& resume = start_.decoder.position.coordinate;
  if (start_.stamp &&
      (resume.mode() != CoordinateMode::file || resume.file().file != start_.stamp->file)) {
    start_.stamp.reset();
  }
  open();
  while (!decoder_->file_stamp() && advance(Deadline::max()).state != Stream::Step::State::ended) {
  }
}

void LogReader::open() {
  binlog::DecoderStart start = start_.decoder;
  Coordinate from = start.position.reread_from();
  if (from.mode() == CoordinateMode::file &&
      (!can_dump_from(from.file()) || (start_.find_gtids && !start.gtids))) {
    from.file().offset = binlog::first_event_offset;
  }
  std::unique_ptr<EventSource> events = log_.open(from, start_.follow);
  if (from.mode() == CoordinateMode::gtid) {
    start.gtids = events->skips_by_gtid() ? std::optional{from.gtids()} : std::nullopt;
  }
  decoder_ = std::make_unique<binlog::Decoder>(std::move(start), options_);
  events_ = std::move(events);
}

// The decoder goes on, as it may hold XA transactions that were prepared in the archive.
void LogReader::rejoin() {
  const Coordinate from = decoder_->leave_files();
  std::unique_ptr<EventSource> events = log_.open(from, start_.follow);
  if (events->is_partial() && std::exchange(archive_end_, from) == from) {
    throw GapError{GapError::Kind::purged,
                   fmt::format("the archive ends at {}, and what follows has been purged from the "
                               "server; the earliest coordinate left there is {}",
                               from.text(), log_.files().front().begin().text()),
                   Fix{"add the files in between to the archive"}};
  }
  read_from(std::move(events));
}

void LogReader::take_over() {
  const std::optional<binlog::FileStamp> stamp = decoder_->file_stamp();
  const FileCoordinate from = decoder_->leave_dump();
  if (!start_.stamp && stamp && stamp->file == from.file) start_.stamp = stamp;
  try {
    read_from(log_.open(Coordinate{from}, start_.follow));
  } catch (const GapError& gap) {
    if (start_.decoder.position.coordinate.mode() == CoordinateMode::file) throw;
    throw TransientError{gap.what()};  // A stream from its GTIDs may not need that file.
  }
}

void LogReader::read_from(std::unique_ptr<EventSource> events) {
  const std::lock_guard lock{events_mutex_};
  events_.swap(events);
}

Stream::Step LogReader::advance(Deadline deadline) {
  using enum Stream::Step::State;
  for (int i = 0; i < max_events_per_step; ++i) {
    if (stop_.stop_requested()) throw Stopped{};
    const Stream::Step step = events_->feed(*decoder_, deadline);
    if (start_.stamp) check_stamp();
    if (step.state == ended && events_->is_partial()) {
      rejoin();
      return {};
    }
    if (step.state == ended && events_->hands_over()) {
      take_over();
      return {};
    }
    if (step.state != busy || !decoder_->in_group()) return step;
  }
  return {};
}

void LogReader::wake() {
  const std::lock_guard lock{events_mutex_};
  events_->wake();
}

void LogReader::check_stamp() {
  const auto& found = decoder_->file_stamp();
  if (!start_.stamp || !found || found->file != start_.stamp->file) return;
  if (found != start_.stamp) {
    const auto describe = [](const binlog::FileStamp& stamp) {
      return fmt::format("by server id {} at {}", stamp.server_id,
                         to_text(WallTime{std::chrono::seconds{stamp.created}}));
    };
    throw GapError{
        GapError::Kind::foreign_log,
        fmt::format("this is a different server, or its binlog was reset: {} was begun "
                    "{}, but the position is in one begun {}",
                    found->file, describe(*found), describe(*start_.stamp)),
        Fix{"a file coordinate holds only on the server that wrote it; connect to that one"}};
  }
  start_.stamp.reset();
}

std::optional<binlog::FileStamp> LogReader::stamp() const {
  return start_.stamp ? start_.stamp : decoder_->file_stamp();
}

bool has_changes(Log& log, const std::vector<TableName>& tables, bool ignores_case,
                 const Coordinate& from, const FileCoordinate& to, const std::stop_token& stop) {
  TableFilter filter{.ignore_case = ignores_case};
  for (const TableName& table : tables) {
    filter.tables.push_back(
        {NamePattern::exactly(table.database), NamePattern::exactly(table.table)});
  }
  LogReader reader{log, {.decoder = {{from}}}, {.filter = filter}, stop};
  while (!reader.decoder().has_reached(Coordinate{to})) {
    const Stream::Step step = reader.advance(Deadline::max());
    // A dump by GTID ends with no word of what it has passed over.
    if (step.state == Stream::Step::State::ended) return from.mode() == CoordinateMode::file;
    if (step.transaction == nullptr) continue;
    // Rows that this reader cannot name come as a notice.
    while (const Change* change = step.transaction->next()) {
      if (change->kind != Change::Kind::notice ||
          (change->notice->table && !change->notice->is_inferred))
        return true;
      if (change->notice->kind == Notice::Kind::rows_unlogged && step.transaction->info().two_phase)
        return true;
    }
  }
  return false;
}

}  // namespace tailrace::mysql
