#pragma once

#include <string>

#include "connectors/storage/azure/azure_client.h"
#include "connectors/storage/remote/uploads.h"

namespace tailrace {

// Uploads as the uncommitted blocks of a block blob, which no reader sees. A block's id is the
// upload's and its number, and a ticket is the upload's id, a space and the count of its blocks.
//
// A commit takes only uncommitted blocks, and drops all others of that name, so it works once.
// Nothing aborts an upload: deleting the blob would take a published file too. Azure drops the
// blocks a week after the last was put.
class AzureBlocks final : public Uploads {
 public:
  explicit AzureBlocks(AzureBlobClient& client) : client_{client} {}

  [[nodiscard]] std::string begin(const std::string& key) override;
  [[nodiscard]] std::string send_part(const std::string& key, const std::string& id,
                                      std::size_t number, Bytes bytes) override;
  [[nodiscard]] std::string ticket_of(const std::string& id,
                                      std::span<const std::string> receipts) const override;
  [[nodiscard]] Completion complete(const std::string& key, const std::string& ticket) override;
  [[nodiscard]] HttpHeaders object_headers(const std::string& key) const override;

 private:
  AzureBlobClient& client_;
};

// The blob is there, and is locked or archived, so it takes no more blocks.
class BlobSealed : public Error {
 public:
  using Error::Error;
};

}  // namespace tailrace
