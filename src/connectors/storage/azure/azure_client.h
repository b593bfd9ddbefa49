#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "connectors/storage/azure/azure_settings.h"
#include "connectors/storage/remote/store_client.h"

namespace tailrace {

// Signs the requests for one container, and knows what Azure's errors mean.
class AzureBlobClient final : public StoreClient {
 public:
  AzureBlobClient(AzureSettings settings, const std::stop_token& stop, Transport transport);

  [[nodiscard]] HttpHeaders new_blob_headers(const std::string& key) const;

 private:
  [[nodiscard]] Login sign(HttpRequest& http, const StoreRequest& request) override;
  [[nodiscard]] Verdict judge(const StoreRequest& request, const StoreReply& reply) const override;
  [[nodiscard]] Fix fix_for(const StoreReply& reply, const Login& login) const override;

  AzureSettings settings_;
  std::optional<BearerTokens> tokens_;  // Unless there is an account key.
};

}  // namespace tailrace
