#include "login/aws/metadata.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/net/uri_parameters.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "login/login_request.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::string_view, 3> container_hosts{"169.254.170.2", "169.254.170.23",
                                                          "fd00:ec2::23"};

bool is_switched_on(const char* variable) {
  const std::string value = lower_case(environment_variable(variable));
  if (value.empty() || value == "false" || value == "true") return value == "true";
  throw UsageError{fmt::format("{} is neither true nor false", variable), Fix{"correct it"}};
}

int small_number_in(const char* variable, int usual) {
  const std::string text = environment_variable(variable);
  const int number = text.empty() ? usual : parse_number<int>(text).value_or(0);
  if (number >= 1 && number <= 1000) return number;
  throw UsageError{fmt::format("{} is not valid", variable), Fix{"give a whole number from 1"}};
}

Credentials keys_in_json(const std::string& body, const std::string& origin) {
  const boost::json::object fields = json_object_in(body);
  return lent_keys([&](const char* name) { return string_at(fields, name); }, "Token", origin);
}

// Empty if the service has only version 1, or its answer cannot reach a container.
std::string session_of(LoginRequest request, const std::string& url, const std::stop_token& stop) {
  const bool needs_session = is_switched_on("AWS_EC2_METADATA_V1_DISABLED");
  request.http.method = "PUT";
  request.http.url = url + "/latest/api/token";
  request.http.headers["x-aws-ec2-metadata-token-ttl-seconds"] = "21600";
  HttpResponse response;
  try {
    response = request.send(stop);
  } catch (const TransientError&) {
    if (needs_session) throw;
    return "";
  }
  if (response.status == 200 && is_header_word(trim(response.body))) {
    return std::string{trim(response.body)};
  }
  if (needs_session) throw Error{request.refusal(response), request.fix};
  return "";
}

}  // namespace

std::optional<std::string> container_credentials_url() {
  constexpr const char* relative_name = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
  constexpr const char* full_name = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
  if (const std::string path = environment_variable(relative_name); !path.empty()) {
    // Without the slash it could lengthen the host.
    if (path.starts_with('/') && is_header_word(path)) return "http://169.254.170.2" + path;
    throw UsageError{fmt::format("{} is not a path", relative_name), Fix{"start it with /"}};
  }
  const std::string text = environment_variable(full_name);
  if (text.empty()) return std::nullopt;
  const auto [location, query] = cut(text, '?');
  const std::string url = checked_login_url(location, full_name);
  const std::string host = lower_case(parse_url(url, full_name).host);
  if (url.starts_with("http:") && !names_loopback(host) &&
      std::ranges::count(container_hosts, host) == 0) {
    throw UsageError{
        fmt::format("{} would have keys sent from another host without encryption", full_name),
        Fix{"use https://, or the address of loopback, ECS or EKS Pod Identity"}};
  }
  return query ? fmt::format("{}?{}", url, *query) : url;
}

Credentials ask_container_service(const std::string& url, const std::stop_token& stop) {
  LoginRequest request{
      .action = "get the keys of the container's role",
      .tries = 3,
      .fix = Fix{"check the task's or the pod's role, and the variables AWS_CONTAINER_*"}};
  request.http = {
      .method = "GET", .url = url, .timeout = 2s, .skips_proxy = url.starts_with("http:")};
  request.tls.ca_file = environment_variable("AWS_CA_BUNDLE");
  const std::string file = environment_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  const std::string token = file.empty() ? environment_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN")
                                         : read_token_file(file);
  if (!token.empty()) request.http.headers["authorization"] = token;
  request.secrets = {token};
  return keys_in_json(request.call(stop), "the container's role");
}

std::optional<std::string> instance_metadata_url() {
  if (is_switched_on("AWS_EC2_METADATA_DISABLED")) return std::nullopt;
  if (std::string url = url_in_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"); !url.empty()) {
    return url;
  }
  const std::string mode =
      lower_case(environment_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"));
  if (mode.empty() || mode == "ipv4") return "http://169.254.169.254";
  if (mode == "ipv6") return "http://[fd00:ec2::254]";
  throw UsageError{"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE is not valid", Fix{"use IPv4 or IPv6"}};
}

Credentials ask_instance_metadata(const std::string& url, const std::stop_token& stop) {
  LoginRequest request{
      .action = "find AWS keys in the environment or the shared files, nor get the instance's",
      .tries = small_number_in("AWS_METADATA_SERVICE_NUM_ATTEMPTS", 1),
      .fix = Fix{"give the instance a role, and for a container a metadata hop limit of 2; "
                 "elsewhere set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"}};
  request.http = {
      .method = "GET",
      .url = url + "/latest/meta-data/iam/security-credentials/",
      .timeout = std::chrono::seconds{small_number_in("AWS_METADATA_SERVICE_TIMEOUT", 1)},
      .skips_proxy = true};
  const std::string session = session_of(request, url, stop);
  if (!session.empty()) request.http.headers["x-aws-ec2-metadata-token"] = session;
  request.secrets = {session};
  const HttpResponse roles = request.send(stop);
  // The service wants a session, and the request for one may only have been slow.
  if (roles.status == 401) throw TransientError{request.refusal(roles), request.fix};
  if (roles.status != 200) throw Error{request.refusal(roles), request.fix};
  request.http.url += percent_encode(trim(cut(roles.body, '\n').before), "+=,@");
  Credentials keys = keys_in_json(request.call(stop), "the instance's role");
  // While AWS cannot renew an instance's keys, it goes on accepting the expired ones.
  const WallTime now = std::chrono::system_clock::now();
  if (keys.expiration <= now) keys.expiration = now + 10min;
  return keys;
}

}  // namespace tailrace
