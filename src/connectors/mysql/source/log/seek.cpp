#include "connectors/mysql/source/log/seek.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <tuple>

#include "change/gap.h"
#include "change/position/numbering.h"
#include "connectors/mysql/source/log/log_reader.h"

namespace tailrace::mysql {
namespace {

LogReader read_from(Log& log, const LogFile& file, const std::stop_token& stop) {
  return {log, {.decoder = {{Coordinate{file.begin()}}}}, {.rows = false}, stop};
}

WallTime created(Log& log, const LogFile& file, const std::stop_token& stop) {
  const auto stamp = read_from(log, file, stop).stamp();
  return WallTime{std::chrono::seconds{stamp ? stamp->created : 0}};
}

// XA transactions that are unsettled there are left out in GTID mode, which is not being tracked.
Position position_in(CoordinateMode mode, const binlog::Decoder& decoder) {
  if (mode == CoordinateMode::file) return decoder.position();
  return {Coordinate{decoder.gtids().value_or(GtidSet{})}};
}

std::optional<GtidSet> read_to_gtids(LogReader& reader) {
  while (!reader.decoder().gtids() &&
         reader.advance(Deadline::max()).state != Stream::Step::State::ended) {
  }
  return reader.decoder().gtids();
}

// MariaDB stamps a statement that commits by itself with its start, and logs nothing of its end.
// The statement may have waited for a lock for any time. Only groups that end in SQL say how long
// they took.
bool may_have_waited(const TransactionInfo& info) {
  return info.commit_time_precision >= std::chrono::seconds{1} && info.xid;
}

struct Found {
  std::optional<Position> position;  // Nothing if the file has no such transaction.
  Position end;
  // How many of the last transactions before the file may also have committed after the time.
  std::size_t earlier = 0;
};

// A transaction that had committed by `time` proves the same of all those logged before it. Those
// that began before `time` and committed after it each held a session, so they are among the last
// `sessions` to have begun before it.
Found read_until(Log& log, const LogFile& file, WallTime time, std::size_t sessions,
                 CoordinateMode mode, const std::stop_token& stop) {
  LogReader reader = read_from(log, file, stop);
  std::deque<Position> doubtful;
  bool has_proof = false;
  std::size_t begun_before = 0;
  for (bool done = false; !done;) {
    const Stream::Step step = reader.advance(Deadline::max());
    done = step.state == Stream::Step::State::ended;
    if (step.transaction == nullptr) continue;
    const TransactionInfo& info = step.transaction->info();
    done = info.commit_time + info.commit_time_precision > time;
    if (!done && (sessions == 0 || !may_have_waited(info))) {
      doubtful.clear();
      has_proof = true;
      continue;
    }
    step.transaction->put_back();
    doubtful.push_back(position_in(mode, reader.decoder()));
    if (!done && ++begun_before > sessions && doubtful.size() > sessions) doubtful.pop_front();
  }
  return {doubtful.empty() ? std::nullopt : std::optional{doubtful.front()},
          position_in(mode, reader.decoder()),
          has_proof ? 0 : sessions - std::min(sessions, begun_before)};
}

// Whether a reader that has got to where `decoder` is can no longer meet `number`.
bool is_past(const binlog::Decoder& decoder, const MariadbGtid& number) {
  if (decoder.flavor() == Flavor::mysql && number.domain == anonymous_domain) {
    return sequence_at(decoder.coordinate()) > number.sequence;
  }
  return contains_number(decoder.gtids().value_or(GtidSet{}), number);
}

struct Numbered {
  std::optional<Position> exact;
  std::optional<Position> first_not_lower;
  std::optional<Position> end;  // If the number is the next to come.
};

// Sequences need not rise: MariaDB's may fall with a change of server, and MySQL's interleave.
Numbered read_to_number(Log& log, const LogFile& file, const MariadbGtid& wanted,
                        CoordinateMode mode, const std::stop_token& stop) {
  Numbered found;
  LogReader reader = read_from(log, file, stop);
  for (Stream::Step step; step.state != Stream::Step::State::ended;) {
    step = reader.advance(Deadline::max());
    if (step.transaction == nullptr) continue;
    const MariadbGtid number = number_of(step.transaction->info());
    if (number.domain != wanted.domain || number.sequence < wanted.sequence) continue;
    const bool is_exact =
        reader.decoder().flavor() == Flavor::mariadb
            ? number == wanted
            : number.sequence == wanted.sequence || number.domain == anonymous_domain;
    if (!is_exact && found.first_not_lower) continue;
    step.transaction->put_back();
    (is_exact ? found.exact : found.first_not_lower) = position_in(mode, reader.decoder());
    if (is_exact) return found;
  }
  if (wanted.sequence == 1 || is_past(reader.decoder(), {wanted.domain, 0, wanted.sequence - 1})) {
    found.end = position_in(mode, reader.decoder());
  }
  return found;
}

}  // namespace

Position seek_number(Log& log, const StartingWith& start, CoordinateMode mode,
                     const std::stop_token& stop) {
  const MariadbGtid& wanted = start.number;
  const std::vector<LogFile> files = log.files();
  const auto later = std::ranges::partition_point(files, [&](const LogFile& file) {
    LogReader reader = read_from(log, file, stop);
    read_to_gtids(reader);
    return !is_past(reader.decoder(), wanted);
  });
  if (later == files.begin()) {
    throw GapError{GapError::Kind::purged,
                   fmt::format("{} has been purged, or is not from this server; the earliest "
                               "coordinate left is {}",
                               to_text(wanted), files.front().begin().text()),
                   Fix{"leave out the GTID to start there, without the changes in between"}};
  }

  Numbered found = read_to_number(log, *(later - 1), wanted, mode, stop);
  if (!found.exact && (found.first_not_lower || !found.end) && later - 1 != files.begin()) {
    found = read_to_number(log, files.front(), wanted, mode, stop);
  }
  for (const std::optional<Position>& position : {found.exact, found.first_not_lower, found.end}) {
    if (position) return *position;
  }
  throw GapError{GapError::Kind::foreign_log,
                 fmt::format("{} is ahead of the binlog, or not from it", to_text(wanted)),
                 Fix{"give the domain, server_id and sequence of a record from this server"}};
}

Position seek_time(Log& log, WallTime time, CoordinateMode mode, const std::stop_token& stop,
                   std::size_t sessions) {
  const std::vector<LogFile> files = log.files();
  // Files are stamped to the second, so one stamped with `time`'s may have begun after it.
  const WallTime second = std::chrono::floor<std::chrono::seconds>(time);
  const auto later = std::ranges::partition_point(
      files, [&](const LogFile& file) { return created(log, file, stop) < second; });
  std::optional<Position> start;
  for (auto file = later; file != files.begin() && (!start || sessions != 0);) {
    Found found = read_until(log, *--file, time, sessions, mode, stop);
    if (found.position || !start) start = found.position.value_or(found.end);
    sessions = found.earlier;
  }
  if (start) return *start;

  const LogFile& first = files.front();
  if (const WallTime begun = created(log, first, stop);
      first.begin().file_number() > 1 && begun > time) {
    throw GapError{GapError::Kind::purged,
                   fmt::format("the binlog of {} has been purged; the earliest coordinate left is "
                               "{}, from {}",
                               to_text(time), first.begin().text(), to_text(begun)),
                   Fix{"start there (earliest), or at a later time"}};
  }
  const Found found = read_until(log, first, time, sessions, mode, stop);
  return found.position.value_or(found.end);
}

Position seek_around(Log& log, const FileCoordinate& coordinate, CoordinateMode mode,
                     const std::stop_token& stop) {
  std::ignore = log.open(Coordinate{coordinate}, false);  // For its errors.
  LogReader reader = read_from(log, {coordinate.file}, stop);
  Stream::Step step;
  while (step.state != Stream::Step::State::ended &&
         reader.decoder().streamed().coordinate() < coordinate) {
    step = reader.advance(Deadline::max());
  }
  if (step.transaction != nullptr && reader.decoder().coordinate() > coordinate)
    step.transaction->put_back();
  return position_in(mode, reader.decoder());
}

Position seek_earliest(Log& log, CoordinateMode mode, const std::stop_token& stop) {
  const LogFile first = log.files().front();
  if (mode == CoordinateMode::file) return {Coordinate{first.begin()}};
  LogReader reader = read_from(log, first, stop);
  return {Coordinate{read_to_gtids(reader).value_or(GtidSet{})}};
}

std::optional<GtidSet> gtids_before(Log& log, const FileCoordinate& coordinate,
                                    const std::stop_token& stop) try {
  LogReader reader{
      log, {.decoder = {{Coordinate{coordinate}}}, .find_gtids = true}, {.rows = false}, stop};
  return read_to_gtids(reader);
} catch (const GapError&) {
  return std::nullopt;  // A start after damage is the way past it.
}

}  // namespace tailrace::mysql
