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

void require_place(const std::vector<LogFile>& files, const FileCoordinate& place,
                   const std::string& owner) {
  const auto file = std::ranges::find(files, place.file, &LogFile::name);
  if (file != files.end() && place.offset >= binlog::first_event_offset &&
      place.offset <= file->size) {
    return;
  }
  const FileCoordinate earliest = files.front().begin();
  if (file == files.end() && base_name(place.file) == base_name(earliest.file) &&
      place < earliest) {
    throw GapError{GapError::Kind::purged,
                   fmt::format("{} has been purged from {}; the earliest coordinate left is {}",
                               place.text(), owner, earliest.text()),
                   purged_fix()};
  }
  const FileCoordinate end{files.back().name, files.back().size};
  throw GapError{
      GapError::Kind::foreign_log,
      fmt::format("{} is {} the binlog of {}, which runs from {} to {}", place.text(),
                  place > end ? "ahead of" : "not in", owner, earliest.text(), end.text()),
      Fix{"check that the coordinate is from this server, and that its binlog has not "
          "been reset or cut short by a crash"}};
}

}  // namespace tailrace::mysql
