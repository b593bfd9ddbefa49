#include "lake/catalog/rest/vended_stores.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "connectors/storage/s3/s3_store.h"
#include "lake/catalog/members.h"

namespace tailrace::lake {
namespace {

namespace json = boost::json;

constexpr const char* key_id_setting = "s3.access-key-id";

// Iceberg's settings, and the parameters of a sink URI that mean the same. The first counts.
constexpr std::pair<const char*, const char*> vended_parameters[] = {
    {"s3.endpoint", "AWS_ENDPOINT"},
    {"s3.path-style-access", "AWS_USE_PATH_STYLE"},
    {"s3.region", "AWS_REGION"},
    {"client.region", "AWS_REGION"},
};

json::object overlaid(json::object below, const json::object& above) {
  for (const auto& [name, value] : above) below[name] = value;
  return below;
}

// Settings should be strings, but some catalogs send flags and numbers.
std::string setting_of(const json::object& settings, std::string_view name) {
  const json::value* value = member::find(settings, name);
  if (value == nullptr) return "";
  if (value->is_bool()) return value->get_bool() ? "true" : "false";
  if (value->is_int64()) return std::to_string(value->get_int64());
  return value->is_string() ? std::string{value->get_string()} : "";
}

Credentials credentials_in(const json::object& grant) {
  Credentials credentials{.key_id = setting_of(grant, key_id_setting),
                          .secret = setting_of(grant, "s3.secret-access-key"),
                          .session_token = setting_of(grant, "s3.session-token"),
                          .origin = "the catalog's credentials for the table"};
  check_credentials(credentials);
  using std::chrono::milliseconds;
  const auto end = parse_number<std::int64_t>(setting_of(grant, "s3.session-token-expires-at-ms"));
  if (end && *end > 0 && milliseconds{*end} < duration_cast<milliseconds>(Duration::max())) {
    credentials.expiration = WallTime{milliseconds{*end}};
  }
  return credentials;
}

void add_encryption(const json::object& grant, Url& url) {
  const std::string type = lower_case(setting_of(grant, "s3.sse.type"));
  if (type.empty() || type == "none" || url.parameters.contains("AWS_SERVER_ENC_MODE")) return;
  const bool is_dual = type == "dsse-kms";
  url.parameters["AWS_SERVER_ENC_MODE"] = type == "s3" ? "AES256"
                                          : is_dual    ? "aws:kms:dsse"
                                                       : "aws:" + type;
  if (type == "kms" || is_dual)
    url.parameters["AWS_SERVER_KMS_ID"] = setting_of(grant, "s3.sse.key");
}

std::string plain_prefix(std::string prefix) {
  if (prefix.starts_with("s3a") || prefix.starts_with("s3n")) prefix.erase(2, 1);
  return prefix;
}

}  // namespace

VendedStores::VendedStores(const RestSettings& settings, StoreFinder own,
                           std::function<void()> reload, std::stop_token stop)
    : settings_{settings},
      own_{std::move(own)},
      reload_{std::move(reload)},
      stop_{std::move(stop)} {}

void VendedStores::learn(const json::object& catalog_config, const json::object& answer) {
  const json::object config = overlaid(catalog_config, member::object(answer, "config"));
  signs_remotely_ = equal_ignoring_case(setting_of(config, "s3.remote-signing-enabled"), "true");
  grants_.clear();
  if (!settings_.wants_vending) return;
  if (!setting_of(config, key_id_setting).empty()) grants_[""] = config;
  // A grant is whole in itself: another's token or expiry must not go with its keys.
  json::object shared = config;
  shared.erase("s3.session-token");
  shared.erase("s3.session-token-expires-at-ms");
  for (const json::value& item : member::objects(answer, "storage-credentials")) {
    const json::object& own = member::object(item.get_object(), "config");
    if (setting_of(own, key_id_setting).empty()) continue;
    grants_[plain_prefix(member::text(item.get_object(), "prefix"))] = overlaid(shared, own);
  }
}

std::shared_ptr<ObjectStore> VendedStores::find(const FileUri& file) {
  if (file.scheme != "s3") return own_(file);
  const std::string uri = file.text();
  const auto* grant = grant_for(uri);
  if (grant == nullptr && signs_remotely_ && !settings_.has_aws_login) {
    throw Error{fmt::format("the catalog offers only remote signing for {}, which tailrace does "
                            "not support",
                            uri),
                Fix{"have it vend credentials, or put AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY "
                    "in the sink URI"}};
  }
  if (grant == nullptr) return own_(file);
  std::shared_ptr<ObjectStore>& store = stores_[{grant->first, file.bucket}];
  if (!store) {
    S3Settings s3 = settings_for(file.bucket, grant->second);
    s3.renew_keys = [this, uri](const std::stop_token&) { return renewed(uri); };
    store = make_s3_store(s3, stop_);
  }
  return store;
}

const VendedStores::Grants::value_type* VendedStores::grant_for(const std::string& uri) const {
  // A prefix sorts before all that it begins.
  const auto found = std::find_if(grants_.rbegin(), grants_.rend(),
                                  [&](const auto& grant) { return uri.starts_with(grant.first); });
  return found == grants_.rend() ? nullptr : &*found;
}

S3Settings VendedStores::settings_for(const std::string& bucket, const json::object& grant) const {
  const Credentials credentials = credentials_in(grant);
  Url url{.scheme = "s3", .host = bucket, .parameters = settings_.s3.parameters};
  const bool has_own_endpoint = url.parameters.contains("AWS_ENDPOINT");
  for (const auto& [setting, parameter] : vended_parameters) {
    const std::string value = setting_of(grant, setting);
    if (!value.empty()) url.parameters.try_emplace(parameter, value);
  }
  add_encryption(grant, url);
  url.parameters.erase("AUTH");
  url.parameters.erase("ASSUME_ROLE");
  url.parameters["AWS_ACCESS_KEY_ID"] = credentials.key_id;
  url.parameters["AWS_SECRET_ACCESS_KEY"] = credentials.secret;
  S3Settings s3;
  try {
    s3 = take_s3_settings(url, {});
  } catch (const UsageError& error) {
    throw Error{fmt::format("cannot use the catalog's settings for the bucket {}, taken as "
                            "parameters: {}",
                            bucket, error.what()),
                Fix{"correct them in the catalog, or give that parameter in the sink URI"}};
  }
  s3.login.keys = credentials;
  if (s3.endpoint.starts_with("http:") && settings_.url.starts_with("https:") &&
      !has_own_endpoint) {
    throw Error{
        fmt::format("the catalog would have its credentials and the rows sent to {} "
                    "without encryption",
                    s3.endpoint),
        Fix{fmt::format("to allow that, put AWS_ENDPOINT={} in the sink URI", s3.endpoint)}};
  }
  return s3;
}

Credentials VendedStores::renewed(const std::string& uri) {
  reload_();
  const auto* grant = grant_for(uri);
  if (grant != nullptr) return credentials_in(grant->second);
  throw Error{fmt::format("the catalog no longer gives credentials for {}", uri),
              Fix{"check that the table is there, and that the login may still write to it"}};
}

}  // namespace tailrace::lake
