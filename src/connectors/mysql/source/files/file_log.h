#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "connectors/mysql/source/log/log.h"
#include "feed/source.h"

namespace tailrace::mysql {

// Where a server's own binlog takes over from an archive.
struct FirstOnServer {
  LogFile file;
  GtidSet earlier;  // All the GTIDs before it.
};

// A binlog file, or a folder of one server's binlog files, as they were when this was made.
class FileLog final : public Log {
 public:
  // Throws Error if there are none.
  explicit FileLog(const std::filesystem::path& path);

  std::vector<LogFile> files() override { return files_; }
  std::unique_ptr<EventSource> open(const Coordinate& from, bool follow) override;

  // Makes this the part of a server's log that comes before `first_on_server`. False if that
  // leaves no files.
  bool end_before(const FirstOnServer& first_on_server);

 private:
  std::filesystem::path path_;
  std::filesystem::path folder_;
  std::vector<LogFile> files_;
  std::optional<FirstOnServer> first_on_server_;
};

// Binlog files as a Source: one with no catalog, no tables to scan, and an end.
[[nodiscard]] std::unique_ptr<Source> open_files_source(const std::filesystem::path& path,
                                                        const SourceOptions& options);

}  // namespace tailrace::mysql
