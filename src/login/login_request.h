#pragma once

#include <boost/json/object.hpp>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/net/http_client.h"

// What the clients of token services and metadata services share.
namespace tailrace {

struct LoginRequest {
  std::string action;  // For messages: it follows "cannot".
  HttpRequest http;
  TlsSettings tls;
  int tries = 1;
  std::vector<std::string> secrets;  // Taken out of what the server says.
  Fix fix;

  // Tries again after silence, throttling and a server's error, and then throws TransientError.
  // Returns any other answer. Throws Error for an untrusted certificate, and Stopped.
  [[nodiscard]] HttpResponse send(const std::stop_token& stop) const;
  // The same, but an answer that is not a success is an Error.
  [[nodiscard]] std::string call(const std::stop_token& stop) const;
  // The cause for an error, with the server's own words if they are in JSON or in AWS's XML.
  [[nodiscard]] std::string refusal(const HttpResponse& response) const;
};

using Form = std::vector<std::pair<std::string, std::string>>;

// Leaves out the fields that are empty.
[[nodiscard]] std::string encode_form(const Form& form);

// Empty if `text` is not a JSON object; and unless that member is a string.
[[nodiscard]] boost::json::object json_object_in(std::string_view text);
[[nodiscard]] std::string string_at(const boost::json::object& in, std::string_view name);
// What an error says, in OAuth2's form, Iceberg's or Amazon's. It may repeat a secret.
[[nodiscard]] std::string error_words(const boost::json::object& body);

// Empty if it is not set.
[[nodiscard]] std::string environment_variable(const char* name);

// A token that a platform keeps in a file. Throws Error, which quotes none of it.
[[nodiscard]] std::string read_token_file(const std::string& path);

// `text` in one spelling. Throws UsageError unless it is a plain http:// or https:// URL. `role`
// reads like "token_url in the sink URI".
[[nodiscard]] std::string checked_login_url(std::string_view text, std::string_view role);
// The same for a variable, without a last slash. Empty if it is not set.
[[nodiscard]] std::string url_in_variable(const char* name);

}  // namespace tailrace
