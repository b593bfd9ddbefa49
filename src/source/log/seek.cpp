#include "source/log/seek.h"

#include <fmt/core.h>

#include <algorithm>

#include "change/gap.h"
#include "source/log/log_reader.h"

namespace tailrace {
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

Position read_until(Log& log, const LogFile& file, WallTime time, CoordinateMode mode,
                    const std::stop_token& stop) {
  LogReader reader = read_from(log, file, stop);
  for (;;) {
    const Stream::Step step = reader.advance(Deadline::max());
    if (step.transaction != nullptr) {
      const TransactionInfo& info = step.transaction->info();
      if (info.commit_time + info.commit_time_precision <= time) continue;
      step.transaction->put_back();
    } else if (step.state != Stream::Step::State::ended) {
      continue;
    }
    return position_in(mode, reader.decoder());
  }
}

}  // namespace

Position seek_time(Log& log, WallTime time, CoordinateMode mode, const std::stop_token& stop) {
  const std::vector<LogFile> files = log.files();
  // Files are stamped to the second, so one stamped with `time`'s may have begun after it.
  const WallTime second = std::chrono::floor<std::chrono::seconds>(time);
  const auto later = std::ranges::partition_point(
      files, [&](const LogFile& file) { return created(log, file, stop) < second; });
  if (later != files.begin()) return read_until(log, *(later - 1), time, mode, stop);

  const LogFile& first = files.front();
  if (const WallTime begun = created(log, first, stop);
      first.begin().file_number() > 1 && begun > time) {
    throw GapError{GapError::Kind::purged,
                   fmt::format("the binlog of {} has been purged; the earliest coordinate left is "
                               "{}, from {}",
                               to_text(time), first.begin().text(), to_text(begun)),
                   Fix{"start there (earliest), or at a later time"}};
  }
  return read_until(log, first, time, mode, stop);
}

Position seek_earliest(Log& log, CoordinateMode mode, const std::stop_token& stop) {
  const LogFile first = log.files().front();
  if (mode == CoordinateMode::file) return {Coordinate{first.begin()}};
  LogReader reader = read_from(log, first, stop);
  while (!reader.decoder().gtids() &&
         reader.advance(Deadline::max()).state != Stream::Step::State::ended) {
  }
  return position_in(mode, reader.decoder());
}

}  // namespace tailrace
