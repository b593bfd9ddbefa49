#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "connectors/mysql/binlog/decoder.h"
#include "feed/stream.h"

namespace tailrace::mysql {

// One pass over a binlog's events.
class EventSource {
 public:
  virtual ~EventSource() = default;

  // Gives `decoder` the next event, if one comes by the deadline.
  virtual Stream::Step feed(binlog::Decoder& decoder, Deadline deadline) = 0;
  // As Stream::wake.
  virtual void wake() {}

  // Whether, opened at a GTID set, it leaves out exactly that set, as a server does.
  [[nodiscard]] virtual bool skips_by_gtid() const { return false; }
  // Whether its end is not the log's: opening the log again from there gives more.
  [[nodiscard]] virtual bool is_partial() const { return false; }
  // Whether it may end anywhere, for the log to be opened again at the file coordinate of the last
  // boundary, in either coordinate mode.
  [[nodiscard]] virtual bool hands_over() const { return false; }
};

struct LogFile {
  std::string name;
  std::uint64_t size = 0;

  [[nodiscard]] FileCoordinate begin() const { return {name, binlog::first_event_offset}; }
};

// A binlog: a server's, or files on disk.
class Log {
 public:
  virtual ~Log() = default;

  // Oldest first; never empty.
  [[nodiscard]] virtual std::vector<LogFile> files() = 0;

  // Events from `from`, or from some earlier boundary. Unless `follow`, they stop at today's end.
  // Throws GapError where the log does not hold that coordinate.
  [[nodiscard]] virtual std::unique_ptr<EventSource> open(const Coordinate& from, bool follow) = 0;
};

// A dump request has only 32 bits for the offset.
[[nodiscard]] inline bool can_dump_from(const FileCoordinate& coordinate) {
  return coordinate.offset <= UINT32_MAX;
}

// For an error that has named the earliest coordinate left.
[[nodiscard]] Fix purged_fix();

// Throws GapError unless `coordinate` lies within `files`. `owner` names the log in the message.
void require_within(const std::vector<LogFile>& files, const FileCoordinate& coordinate,
                    const std::string& owner);

// `binlog` for `binlog.000042`.
[[nodiscard]] inline std::string_view base_name(std::string_view file) {
  return file.substr(0, file.rfind('.'));
}

}  // namespace tailrace::mysql
