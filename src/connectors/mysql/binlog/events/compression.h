#pragma once

#include <memory>
#include <optional>

#include "base/arena.h"
#include "base/buffer.h"

struct ZSTD_DCtx_s;

// The servers' compressed forms. Everything here throws DecodeError.
namespace tailrace::mysql::binlog {

// The compressed part of one of MariaDB's compressed events.
[[nodiscard]] Bytes inflate_mariadb(Bytes stored, Arena& arena);

// The stored form of a value in one of MariaDB's COMPRESSED columns.
[[nodiscard]] Bytes inflate_column(Bytes stored, Arena& arena);

// Unpacks MySQL's TRANSACTION_PAYLOAD events as a stream, so that only one inner event at a time
// is in memory.
class PayloadReader {
 public:
  // `body` must stay valid until `next` has given nothing.
  void open(Bytes body);

  // The next inner event, which has no checksum. The view is valid until the next call.
  [[nodiscard]] std::optional<Bytes> next();

 private:
  struct FreeContext {
    void operator()(ZSTD_DCtx_s* context) const;
  };

  // Adds to `event_` until it has `size` bytes or the payload ends.
  void fill(std::size_t size);

  std::unique_ptr<ZSTD_DCtx_s, FreeContext> context_;
  bool compressed_ = false;
  Bytes input_;
  std::uint64_t bytes_due_ = 0;  // Of the original size that the payload declares.
  Buffer event_;
};

}  // namespace tailrace::mysql::binlog
