#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "connectors/storage/remote/uploads.h"
#include "connectors/storage/s3/s3_client.h"

namespace tailrace {

// S3's multipart uploads. A ticket is the upload's id and its parts' ETags, in hex, with spaces
// between them.
class S3Uploads final : public Uploads {
 public:
  explicit S3Uploads(S3Client& client) : client_{client} {}

  [[nodiscard]] std::string begin(const std::string& key) override;
  [[nodiscard]] std::string send_part(const std::string& key, const std::string& id,
                                      std::size_t number, Bytes bytes) override;
  [[nodiscard]] std::string ticket_of(const std::string& id,
                                      std::span<const std::string> receipts) const override;
  [[nodiscard]] Completion complete(const std::string& key, const std::string& ticket) override;
  [[nodiscard]] HttpHeaders object_headers(const std::string& key) const override {
    return client_.new_object_headers(key);
  }

  // Sends a write with If-None-Match. Where that is refused, it looks for the object first and
  // writes without, which is safe only for a name that no other writer can have. The reply then has
  // status 412 if the object is there.
  [[nodiscard]] StoreReply send_for_own_name(StoreRequest request);

  // Asks for the first thousand unfinished uploads.
  [[nodiscard]] static StoreRequest listing(const std::string& prefix);
  void abort(const std::string& key, const std::string& id);
  // Returns whether there were any.
  bool abort_all(const std::string& key, std::string_view kept_id = {});

 private:
  S3Client& client_;
  std::atomic<bool> takes_conditions_ = true;
};

}  // namespace tailrace
