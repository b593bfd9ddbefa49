#pragma once

#include <optional>
#include <string>

#include "login/oauth.h"

namespace tailrace {

// An application of Microsoft Entra ID.
struct AzureClient {
  std::string tenant;
  std::string id;
  std::string secret;
};

struct AzureLogin {
  // Without one, the first of: the file COCKROACH_AZURE_APPLICATION_CREDENTIALS_FILE; the variables
  // AZURE_TENANT_ID and AZURE_CLIENT_ID, with AZURE_CLIENT_SECRET or AZURE_FEDERATED_TOKEN_FILE;
  // and the machine's managed identity.
  std::optional<AzureClient> client;
  std::string authority = "https://login.microsoftonline.com";  // AZURE_AUTHORITY_HOST outranks it.
  std::string resource = "https://storage.azure.com/";
};

// As `oauth_tokens`.
[[nodiscard]] BearerTokens azure_tokens(const AzureLogin& login);

// Sends nothing, so that tests can check the default address. Throws UsageError.
[[nodiscard]] LoginRequest managed_identity_request(const std::string& resource);

}  // namespace tailrace
