#pragma once

#include <string>
#include <vector>

#include "base/net/url.h"
#include "login/azure.h"

namespace tailrace {

struct AzureSettings {
  std::string account;
  std::string container;
  std::string prefix;          // Empty, or ending in a slash.
  std::string endpoint;        // The account's, like `https://shop.blob.core.windows.net`.
  std::string service;         // The same for each spelling of the endpoint.
  bool is_microsofts = false;  // Requests surely go to Azure, encrypted.
  std::string key;             // The account's, decoded. Without one, `login` counts.
  AzureLogin login;

  [[nodiscard]] bool is_implicit() const { return key.empty() && !login.client; }
};

inline const std::vector<std::string> azure_secret_parameters{"AZURE_ACCOUNT_KEY",
                                                              "AZURE_CLIENT_SECRET"};

// Takes Azure's parameters out of `url`, leaving those of every storage sink. Throws UsageError,
// which quotes no value, for those that are wrong or unknown.
[[nodiscard]] AzureSettings take_azure_settings(Url& url);

}  // namespace tailrace
