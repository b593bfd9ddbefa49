#include "connectors/storage/azure/azure_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/digest.h"
#include "base/error.h"
#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/storage/remote/store_client.h"
#include "connectors/storage/storage_settings.h"

namespace tailrace {
namespace {

struct AzureCloud {
  std::string_view name;
  std::string_view domain;
  std::string_view authority;
};

constexpr std::array azure_clouds{
    AzureCloud{"azurepubliccloud", "core.windows.net", "login.microsoftonline.com"},
    AzureCloud{"azurechinacloud", "core.chinacloudapi.cn", "login.chinacloudapi.cn"},
    AzureCloud{"azureusgovernmentcloud", "core.usgovcloudapi.net", "login.microsoftonline.us"},
};

bool is_azure_name(std::string_view name, std::string_view punctuation, std::size_t most_bytes) {
  return name.size() >= 3 && name.size() <= most_bytes && is_made_of(name, punctuation) &&
         name == lower_case(name);
}

std::string container_of(const Url& url) {
  if (!is_azure_name(url.host, "-", 63) || url.port || !url.user.empty() || url.password) {
    throw_wrong_parameter(
        "the container",
        fmt::format("write {}://container/prefix, with 3 to 63 small letters, digits and hyphens; "
                    "the account goes in AZURE_ACCOUNT_NAME",
                    url.scheme));
  }
  return url.host;
}

// Azure would store these under other names.
std::string blob_prefix_of(const Url& url) {
  std::string prefix = prefix_of(url.path);
  if (prefix.find('\\') != std::string::npos || prefix.find("./") != std::string::npos) {
    throw_wrong_parameter("the prefix", "leave out backslashes, and dots at a folder's end");
  }
  return prefix;
}

std::string take_account(Url& url) {
  std::string account = url.take("AZURE_ACCOUNT_NAME").value_or("");
  if (account.empty()) {
    throw UsageError{"the sink URI names no storage account", Fix{"add AZURE_ACCOUNT_NAME"}};
  }
  if (!is_azure_name(account, "", 24)) {
    throw_wrong_parameter("AZURE_ACCOUNT_NAME", "use 3 to 24 small letters and digits");
  }
  return account;
}

const AzureCloud& take_cloud(Url& url) {
  const std::string name = lower_case(url.take("AZURE_ENVIRONMENT").value_or("azurepubliccloud"));
  const auto* cloud = std::ranges::find(azure_clouds, name, &AzureCloud::name);
  if (cloud != azure_clouds.end()) return *cloud;
  throw_wrong_parameter(
      "AZURE_ENVIRONMENT",
      fmt::format("{}use AZUREPUBLICCLOUD, AZURECHINACLOUD or AZUREUSGOVERNMENTCLOUD",
                  name == "azuregermancloud" ? "that cloud has closed; " : ""));
}

std::string decoded_key(std::string text) {
  // Tools that encode forms turn the `+` of base64 into a space.
  std::ranges::replace(text, ' ', '+');
  std::string key = from_base64(text).value_or("");
  if (key.empty()) {
    throw_wrong_parameter("AZURE_ACCOUNT_KEY", "give it in base64, as the portal shows it");
  }
  return key;
}

void check_client(const AzureClient& client) {
  if (client.tenant.empty() || client.id.empty() || client.secret.empty()) {
    throw UsageError{"AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET need each other",
                     Fix{"put all three in the sink URI"}};
  }
  if (!is_made_of(client.tenant, "-.") || client.tenant.starts_with('.')) {
    throw_wrong_parameter("AZURE_TENANT_ID", "give the tenant's id or its domain");
  }
}

void take_azure_login(Url& url, AzureSettings& settings) {
  const bool is_implicit = take_implicit_auth(url);
  const std::string key = url.take("AZURE_ACCOUNT_KEY").value_or("");
  AzureClient client;
  client.tenant = url.take("AZURE_TENANT_ID").value_or("");
  client.id = url.take("AZURE_CLIENT_ID").value_or("");
  client.secret = url.take("AZURE_CLIENT_SECRET").value_or("");
  const bool has_client = !(client.tenant + client.id + client.secret).empty();
  const int logins = int{is_implicit} + int{!key.empty()} + int{has_client};
  if (logins != 1) {
    throw UsageError{
        logins == 0 ? "the sink URI has no credentials" : "the sink URI has more than one login",
        Fix{"give one of: AZURE_ACCOUNT_KEY; AZURE_TENANT_ID, AZURE_CLIENT_ID and "
            "AZURE_CLIENT_SECRET; or AUTH=implicit, to use this machine's identity"}};
  }
  if (!key.empty()) settings.key = decoded_key(key);
  if (!has_client) return;
  check_client(client);
  settings.login.client = client;
}

void take_azure_endpoint(Url& url, const AzureCloud& cloud, AzureSettings& settings) {
  const std::string usual = fmt::format("https://{}.blob.{}", settings.account, cloud.domain);
  Url endpoint = parse_endpoint(url.take("AZURE_ENDPOINT").value_or(usual), "AZURE_ENDPOINT");
  settings.endpoint = endpoint.scheme + "://" + without_scheme(endpoint);
  settings.is_microsofts = settings.endpoint == usual;
  const bool is_here = names_loopback(endpoint.host);
  if (settings.key.empty() && endpoint.scheme == "http" && !is_here) {
    throw UsageError{
        "AZURE_ENDPOINT in the sink URI is plain HTTP, on which anyone could read "
        "and use the login's token",
        Fix{"use https://"}};
  }
  if (endpoint.host == "127.0.0.1" || endpoint.host == "::1") endpoint.host = "localhost";
  settings.service = without_scheme(endpoint);
}

}  // namespace

AzureSettings take_azure_settings(Url& url) {
  std::vector<std::string> known{"AUTH",
                                 "AZURE_ACCOUNT_NAME",
                                 "AZURE_TENANT_ID",
                                 "AZURE_CLIENT_ID",
                                 "AZURE_ENVIRONMENT",
                                 "AZURE_ENDPOINT"};
  known.insert(known.end(), azure_secret_parameters.begin(), azure_secret_parameters.end());
  known.insert(known.end(), storage_parameters.begin(), storage_parameters.end());
  refuse_unknown_parameters(url, known, "Azure");

  AzureSettings settings;
  settings.container = container_of(url);
  settings.prefix = blob_prefix_of(url);
  settings.account = take_account(url);
  const AzureCloud& cloud = take_cloud(url);
  settings.login.authority = fmt::format("https://{}", cloud.authority);
  take_azure_login(url, settings);
  take_azure_endpoint(url, cloud, settings);
  return settings;
}

}  // namespace tailrace
