#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "connectors/storage/object_store.h"
#include "connectors/storage/remote/transfer_pool.h"
#include "connectors/storage/remote/uploads.h"

namespace tailrace {

// Cuts a file into parts, and has a pool send those side by side.
class PartedUpload final : public Upload {
 public:
  // What the tasks of one file share. It may outlive the Upload.
  class Parts {
   public:
    Parts(Uploads& uploads, TransferPool& pool, std::string key)
        : uploads_{uploads}, pool_{pool}, key_{std::move(key)} {}

    // Once the last part is posted: waits for all. From any thread.
    [[nodiscard]] std::string ticket();

   private:
    friend PartedUpload;

    void send(std::size_t number, Bytes bytes);
    [[nodiscard]] std::string id();

    Uploads& uploads_;
    TransferPool& pool_;
    std::string key_;

    std::mutex beginning_;
    std::optional<std::string> id_;

    // Under the pool's lock.
    std::vector<std::string> receipts_;
    std::size_t unsent_ = 0;
  };

  // `uploads` and `pool` outlive it. It makes no request until it has a part.
  PartedUpload(Uploads& uploads, TransferPool& pool, std::string key);

  void append(Bytes bytes) override;
  void finish() override;
  [[nodiscard]] std::string ticket() override { return parts_->ticket(); }

  [[nodiscard]] std::shared_ptr<Parts> parts() const { return parts_; }
  [[nodiscard]] bool has_posted() const { return posted_ > 0; }
  // What has not been posted yet.
  [[nodiscard]] std::shared_ptr<Buffer> take_rest();

 private:
  void post_part();

  std::shared_ptr<Parts> parts_;
  std::size_t posted_ = 0;
  Buffer part_;
};

}  // namespace tailrace
