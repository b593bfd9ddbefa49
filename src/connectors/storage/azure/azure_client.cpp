#include "connectors/storage/azure/azure_client.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <ctime>
#include <utility>

#include "base/digest.h"

namespace tailrace {
namespace {

constexpr const char* blob_api_version = "2021-08-06";

std::string role_fix(const AzureSettings& settings) {
  return fmt::format(
      "give the login the role Storage Blob Data Contributor on the container {}, and let this "
      "machine through the account's firewall",
      settings.container);
}

StoreClient::Site site_of(const AzureSettings& settings) {
  return {.url = settings.endpoint + "/" + settings.container,
          .place = "azure-blob://" + settings.container,
          .prefix = settings.prefix,
          .owner_header = "x-ms-meta-tailracejob",
          .if_unreachable = fmt::format("check that Azure Blob answers at {} (AZURE_ACCOUNT_NAME, "
                                        "AZURE_ENVIRONMENT and AZURE_ENDPOINT choose it)",
                                        settings.endpoint),
          .if_untrusted = ", and that this machine trusts its certificate",
          .if_unreadable = role_fix(settings)};
}

// What Shared Key signs ("Authorize with Shared Key" in Azure Storage's REST reference), a line
// each:
//
//   the method
//   the values of eleven standard headers; a length of 0 is left empty
//   name:value of each x-ms- header, by name
//   /account, and the URL's path as it is sent
//   name:value of each parameter, by name, and not encoded
std::string text_to_sign(const HttpRequest& http, const StoreRequest& request,
                         const std::string& account) {
  HttpHeaders headers = http.headers;
  if (!http.body.empty()) headers["content-length"] = std::to_string(http.body.size());
  std::string text = http.method + "\n";
  for (const char* name :
       {"content-encoding", "content-language", "content-length", "content-md5", "content-type",
        "date", "if-modified-since", "if-match", "if-none-match", "if-unmodified-since", "range"}) {
    text += headers[name] + "\n";
  }
  for (const auto& [name, value] : headers) {
    if (name.starts_with("x-ms-")) text += fmt::format("{}:{}\n", name, value);
  }
  const std::size_t path = http.url.find('/', http.url.find("://") + 3);
  text += "/" + account + http.url.substr(path, http.url.find('?') - path);
  for (const auto& [name, value] : request.query) text += fmt::format("\n{}:{}", name, value);
  return text;
}

}  // namespace

AzureBlobClient::AzureBlobClient(AzureSettings settings, const std::stop_token& stop,
                                 Transport transport)
    : StoreClient{site_of(settings), stop, std::move(transport)}, settings_{std::move(settings)} {
  if (settings_.key.empty()) tokens_ = azure_tokens(settings_.login);
}

HttpHeaders AzureBlobClient::new_blob_headers(const std::string& key) const {
  HttpHeaders headers = owner_headers();
  headers["x-ms-blob-content-type"] = content_type_of(key);
  return headers;
}

StoreClient::Login AzureBlobClient::sign(HttpRequest& http, const StoreRequest& request) {
  // A container's own URL has no slash at its end.
  if (request.key.empty()) http.url.erase(http.url.find("/?"), 1);
  http.headers["x-ms-version"] = blob_api_version;
  http.headers["x-ms-date"] =
      fmt::format("{:%a, %d %b %Y %T} GMT", fmt::gmtime(std::time(nullptr)));
  Login login;
  if (tokens_) {
    const BearerToken token = tokens_->current(stop());
    http.headers["authorization"] = "Bearer " + token.text;
    login.secrets = {token.text};
    login.renew = [this, tokens = *tokens_, token] { return tokens.renew(token, stop()); };
  } else {
    const std::string signature =
        to_base64(Hmac{settings_.key}.of(text_to_sign(http, request, settings_.account)));
    http.headers["authorization"] = fmt::format("SharedKey {}:{}", settings_.account, signature);
    login.secrets = {to_base64(settings_.key), signature};
    login.renew = [] { return false; };
  }
  return login;
}

StoreClient::Verdict AzureBlobClient::judge(const StoreRequest& /*request*/,
                                            const StoreReply& reply) const {
  if (reply.is({"Md5Mismatch", "InternalError", "ServerBusy", "OperationTimedOut"})) {
    return Verdict::passing;
  }
  const bool is_wrong_login = reply.http.status == 401 || reply.http.status == 403;
  return is_wrong_login ? Verdict::wrong_login : Verdict::final;
}

Fix AzureBlobClient::fix_for(const StoreReply& reply, const Login& /*login*/) const {
  if (reply.is({"ContainerNotFound", "ContainerBeingDeleted"})) {
    return {fmt::format("create the container {}, or correct its name", settings_.container)};
  }
  if (reply.is({"KeyBasedAuthenticationNotPermitted"})) {
    return {"this account takes no keys, so log in with a client secret or AUTH=implicit"};
  }
  if (reply.http.status == 403 && !tokens_) {
    return {
        "check AZURE_ACCOUNT_NAME and AZURE_ACCOUNT_KEY in the sink URI, this machine's clock, and "
        "the account's firewall"};
  }
  if (reply.http.status == 401 || reply.is({"AuthenticationFailed"})) {
    return {fmt::format("log in to the tenant that has the account {}", settings_.account)};
  }
  if (reply.http.status == 403) return {role_fix(settings_)};
  return {
      fmt::format("check that {} is the account's Blob service, and is well", settings_.endpoint)};
}

}  // namespace tailrace
