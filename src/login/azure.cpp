#include "login/azure.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

AzureClient read_client_file(const std::string& path) {
  const Fix form{"give azure_tenant_id, azure_client_id and azure_client_secret in it, one a line"};
  std::map<std::string, std::string> values;
  try {
    for (const auto& entry : YAML::Load(read_typed_file(path))) {
      values[lower_case(entry.first.as<std::string>())] = entry.second.as<std::string>("");
    }
  } catch (const YAML::Exception&) {
    throw Error{path + " is not a YAML map", form};  // The parser's words may quote the secret.
  }
  AzureClient client{values["azure_tenant_id"], values["azure_client_id"],
                     values["azure_client_secret"]};
  if (client.tenant.empty() || client.id.empty() || client.secret.empty()) {
    throw Error{path + " leaves a setting out", form};
  }
  return client;
}

BearerToken ask_entra(const AzureLogin& login, const AzureClient& client,
                      const std::string& assertion_file, std::string_view origin,
                      const std::stop_token& stop) {
  if (client.tenant.empty() || client.id.empty() || !is_made_of(client.tenant, "-.")) {
    throw UsageError{fmt::format("{} lacks a valid AZURE_TENANT_ID or AZURE_CLIENT_ID", origin),
                     Fix{"copy both from the application's overview"}};
  }
  const std::string authority = url_in_variable("AZURE_AUTHORITY_HOST");
  const std::string resource = login.resource + (login.resource.ends_with('/') ? "" : "/");
  return fetch_oauth_token(
      {.token_url = fmt::format("{}/{}/oauth2/v2.0/token",
                                authority.empty() ? login.authority : authority, client.tenant),
       .id = client.id,
       .secret = client.secret,
       .assertion_file = assertion_file,
       .scope = resource + ".default",
       .if_refused = Fix{fmt::format("check the tenant, the client and its secret in {}", origin)}},
      stop);
}

BearerToken find_azure_token(const AzureLogin& login, const std::stop_token& stop) {
  if (login.client) return ask_entra(login, *login.client, "", "the sink URI", stop);
  const std::string file = environment_variable("COCKROACH_AZURE_APPLICATION_CREDENTIALS_FILE");
  if (!file.empty()) return ask_entra(login, read_client_file(file), "", file, stop);
  const AzureClient own{environment_variable("AZURE_TENANT_ID"),
                        environment_variable("AZURE_CLIENT_ID"),
                        environment_variable("AZURE_CLIENT_SECRET")};
  const std::string assertion_file =
      own.secret.empty() ? environment_variable("AZURE_FEDERATED_TOKEN_FILE") : "";
  if (own.secret.empty() && assertion_file.empty()) {
    return fetch_bearer_token(managed_identity_request(login.resource), stop);
  }
  return ask_entra(login, own, assertion_file, "the environment", stop);
}

}  // namespace

LoginRequest managed_identity_request(const std::string& resource) {
  LoginRequest request{
      .action = "get a token for this machine's managed identity",
      .http = HttpRequest{.method = "GET", .timeout = std::chrono::seconds{5}, .skips_proxy = true},
      .tries = 2,
      .fix = Fix{"give the machine an identity, and set AZURE_CLIENT_ID if it has several; or set "
                 "AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"}};
  const std::string query =
      encode_form({{"resource", resource}, {"client_id", environment_variable("AZURE_CLIENT_ID")}});
  // App Service and Container Apps have a service of their own.
  const std::string own_service = url_in_variable("IDENTITY_ENDPOINT");
  const std::string secret = environment_variable("IDENTITY_HEADER");
  if (!own_service.empty() && !secret.empty()) {
    request.http.url = own_service + "?api-version=2019-08-01&" + query;
    request.http.headers["x-identity-header"] = secret;
    request.secrets = {secret};
    return request;
  }
  const std::string host = url_in_variable("AZURE_POD_IDENTITY_AUTHORITY_HOST");
  request.http.url = (host.empty() ? "http://169.254.169.254" : host) +
                     "/metadata/identity/oauth2/token?api-version=2018-02-01&" + query;
  request.http.headers["metadata"] = "true";
  return request;
}

BearerTokens azure_tokens(const AzureLogin& login) {
  const AzureClient client = login.client.value_or(AzureClient{});
  return BearerTokens::shared(
      {"azure", login.client ? "specified" : "implicit", client.tenant, client.id, client.secret,
       login.authority, login.resource},
      [login](const std::stop_token& stop) { return find_azure_token(login, stop); });
}

}  // namespace tailrace
