#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "connectors/mysql/source/log/log.h"

namespace tailrace::mysql {

// Runs a Decoder over a Log. As Stream for threads and failures.
class LogReader {
 public:
  struct Start {
    binlog::DecoderStart decoder;
    // The file of a file position as it was when that position was taken.
    std::optional<binlog::FileStamp> stamp;
    // Read the position's file from its head if need be, to learn the GTIDs so far.
    bool find_gtids = false;
    bool follow = false;
  };

  // Returns once the log has accepted the start.
  LogReader(Log& log, Start start, binlog::ReadOptions options, std::stop_token stop);

  Stream::Step advance(Deadline deadline);
  void wake();

  [[nodiscard]] const binlog::Decoder& decoder() const { return *decoder_; }
  // The stamp of the position's file, or of the file before it.
  [[nodiscard]] std::optional<binlog::FileStamp> stamp() const;

 private:
  void open();
  void rejoin();
  void take_over();
  void read_from(std::unique_ptr<EventSource> events);
  void check_stamp();

  Log& log_;
  Start start_;
  binlog::ReadOptions options_;
  std::stop_token stop_;
  std::unique_ptr<binlog::Decoder> decoder_;
  std::optional<Coordinate> archive_end_;
  std::mutex events_mutex_;  // Lets `wake` run while `events_` is replaced.
  std::unique_ptr<EventSource> events_;
};

// Whether the log has rows of the table, or a statement that names it, between the two.
[[nodiscard]] bool has_changes(Log& log, const std::vector<TableName>& tables, bool ignores_case,
                               const Coordinate& from, const FileCoordinate& to,
                               const std::stop_token& stop);

}  // namespace tailrace::mysql
