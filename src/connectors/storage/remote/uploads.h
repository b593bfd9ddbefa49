#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/bytes.h"
#include "base/error.h"
#include "connectors/storage/remote/store_client.h"

namespace tailrace {

// Someone has aborted the upload, or it has expired.
class UploadRemoved : public TransientError {
 public:
  using TransientError::TransientError;
};

// How a kind of store takes a file in parts, out of sight, and then shows it. Safe from any thread.
class Uploads {
 public:
  // The least that S3 allows in any part but the last.
  static constexpr std::size_t part_bytes = 5 << 20;

  struct Completion {
    StoreReply reply;
    // The store has no such upload, or the name is taken. Either may be from an earlier completion.
    bool is_spent = false;
  };

  virtual ~Uploads() = default;

  // Returns the upload's id.
  [[nodiscard]] virtual std::string begin(const std::string& key) = 0;
  // Parts count from 0, and may be sent in any order. Returns a receipt.
  [[nodiscard]] virtual std::string send_part(const std::string& key, const std::string& id,
                                              std::size_t number, Bytes bytes) = 0;
  [[nodiscard]] virtual std::string ticket_of(const std::string& id,
                                              std::span<const std::string> receipts) const = 0;
  // Shows the file, unless there is one of that name.
  [[nodiscard]] virtual Completion complete(const std::string& key, const std::string& ticket) = 0;

  // For a file that goes in one request.
  [[nodiscard]] virtual HttpHeaders object_headers(const std::string& key) const = 0;
};

}  // namespace tailrace
