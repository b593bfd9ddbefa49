#include "connectors/mysql/source/log/log.h"

#include <fmt/core.h>

#include <algorithm>

#include "change/gap.h"

namespace tailrace::mysql {

Fix purged_fix() {
  return {
      "start there (earliest) and do without the changes in between, or read them from archived "
      "binlog files"};
}

void require_within(const std::vector<LogFile>& files, const FileCoordinate& coordinate,
                    const std::string& owner) {
  const auto file = std::ranges::find(files, coordinate.file, &LogFile::name);
  if (file != files.end() && coordinate.offset >= binlog::first_event_offset &&
      coordinate.offset <= file->size) {
    return;
  }
  const FileCoordinate earliest = files.front().begin();
  if (file == files.end() && base_name(coordinate.file) == base_name(earliest.file) &&
      coordinate < earliest) {
    throw GapError{GapError::Kind::purged,
                   fmt::format("{} has been purged from {}; the earliest coordinate left is {}",
                               coordinate.text(), owner, earliest.text()),
                   purged_fix()};
  }
  const FileCoordinate end{files.back().name, files.back().size};
  throw GapError{
      GapError::Kind::foreign_log,
      fmt::format("{} is {} the binlog of {}, which runs from {} to {}", coordinate.text(),
                  coordinate > end ? "ahead of" : "not in", owner, earliest.text(), end.text()),
      Fix{"check that the coordinate is from this server, and that its binlog has not "
          "been reset or cut short by a crash"}};
}

}  // namespace tailrace::mysql
