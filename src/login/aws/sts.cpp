#include "login/aws/sts.h"

#include <fmt/core.h>

#include <pugixml.hpp>

#include "login/aws/sigv4.h"
#include "login/login_request.h"

namespace tailrace {
namespace {

Form form_for(const char* action, const AwsRole& role) {
  return {{"Action", action},
          {"Version", "2011-06-15"},
          {"RoleArn", role.arn},
          {"RoleSessionName", role.session_name},
          {"DurationSeconds", role.duration_seconds}};
}

LoginRequest request_to(const Sts& sts, const AwsRole& role, Bytes form) {
  LoginRequest request{.action = fmt::format("assume the role {} at {}", role.arn, sts.url),
                       .tries = 3};
  request.http = {.method = "POST", .url = sts.url + "/", .body = form};
  request.http.headers["content-type"] = "application/x-www-form-urlencoded";
  request.http.timeout = std::chrono::seconds{5};
  request.tls.ca_file = environment_variable("AWS_CA_BUNDLE");
  return request;
}

Credentials keys_in_answer(const std::string& body, const AwsRole& role) {
  pugi::xml_document xml;
  xml.load_buffer(body.data(), body.size());
  const pugi::xml_node keys = xml.select_node("/*/*/Credentials").node();
  return lent_keys([&](const char* name) { return keys.child_value(name); }, "SessionToken",
                   "the role " + role.arn);
}

}  // namespace

Sts Sts::near(const std::string& region, const std::string& endpoint) {
  // Keys are valid in one partition only, and a store that is its own STS knows only its region.
  const std::string own = endpoint.empty() ? default_aws_region() : "";
  const bool fits = region.empty() || (aws_domain(own) == aws_domain(region) &&
                                       own.starts_with("us-gov") == region.starts_with("us-gov"));
  Sts sts{.region = !own.empty() && fits ? own : region};
  if (sts.region.empty()) sts.region = "us-east-1";
  sts.url = url_in_variable("AWS_ENDPOINT_URL_STS");
  if (sts.url.empty()) sts.url = endpoint;
  if (sts.url.empty()) sts.url = url_in_variable("AWS_ENDPOINT_URL");
  if (sts.url.empty())
    sts.url = fmt::format("https://sts.{}.{}", sts.region, aws_domain(sts.region));
  return sts;
}

Credentials Sts::assume_role(const AwsRole& role, const Credentials& caller,
                             const std::stop_token& stop) const {
  Form form = form_for("AssumeRole", role);
  form.emplace_back("ExternalId", role.external_id);
  const std::string body = encode_form(form);
  LoginRequest request = request_to(*this, role, body);
  request.secrets = {caller.secret, caller.session_token, caller.key_id};
  request.fix.text = fmt::format(
      "allow sts:AssumeRole to the key in {}, and check the role's trust policy and external id",
      caller.origin);
  sign_request(request.http, caller, {"sts", region}, std::chrono::system_clock::now());
  return keys_in_answer(request.call(stop), role);
}

Credentials Sts::assume_role_with_web_identity(const AwsRole& role, const std::string& token_file,
                                               const std::stop_token& stop) const {
  const std::string token = read_token_file(token_file);  // It rotates.
  Form form = form_for("AssumeRoleWithWebIdentity", role);
  form.emplace_back("WebIdentityToken", token);
  const std::string body = encode_form(form);
  LoginRequest request = request_to(*this, role, body);
  request.secrets = {token};
  request.fix.text = "check that the role's trust policy accepts the token in " + token_file;
  return keys_in_answer(request.call(stop), role);
}

}  // namespace tailrace
