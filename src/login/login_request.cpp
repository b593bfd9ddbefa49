#include "login/login_request.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <cstdlib>
#include <pugixml.hpp>

#include "base/net/uri_parameters.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

std::string words_in(const std::string& body) {
  pugi::xml_document xml;
  xml.load_buffer(body.data(), body.size());
  const pugi::xml_node error = xml.document_element().child("Error");  // STS's.
  if (!error) return error_words(json_object_in(body));
  return fmt::format("{}: {}", error.child_value("Code"), error.child_value("Message"));
}

bool may_pass(const HttpResponse& response) {
  const int status = response.status;
  // Azure's metadata service says 410 while it is updated, and STS says 400 for these two.
  if (status != 400) return status >= 500 || status == 408 || status == 410 || status == 429;
  const std::string words = words_in(response.body);
  return words.starts_with("Throttling") || words.starts_with("IDPCommunicationError");
}

}  // namespace

HttpResponse LoginRequest::send(const std::stop_token& stop) const {
  using namespace std::chrono_literals;
  const auto failure = [&](const Error& error) {
    return fmt::format("cannot {}: {}", action, error.what());
  };
  HttpClient client{stop, tls};
  Backoff backoff{100ms, 1s};
  for (int tried = 1;; ++tried) {
    std::string cause;
    try {
      HttpResponse response = client.send(http);
      if (!may_pass(response)) return response;
      cause = refusal(response);
    } catch (const TransientError& error) {
      cause = failure(error);
    } catch (const Error& error) {
      throw Error{failure(error), fix};
    }
    if (tried >= tries) throw TransientError{cause, fix};
    sleep_for(backoff.next(), stop);
  }
}

std::string LoginRequest::call(const std::stop_token& stop) const {
  HttpResponse response = send(stop);
  if (response.status / 100 != 2) throw Error{refusal(response), fix};
  return std::move(response.body);
}

std::string LoginRequest::refusal(const HttpResponse& response) const {
  std::vector<std::string> spellings = secrets;
  for (const std::string& secret : secrets) spellings.push_back(percent_encode(secret));
  const std::string words = fit_to_show(words_in(response.body), spellings);
  return fmt::format("cannot {}: HTTP status {}{}{}", action, response.status,
                     words.empty() ? "" : ": ", words);
}

std::string encode_form(const Form& form) {
  std::vector<std::string> fields;
  for (const auto& [name, value] : form) {
    if (!value.empty()) fields.push_back(name + "=" + percent_encode(value));
  }
  return join(fields, "&");
}

boost::json::object json_object_in(std::string_view text) {
  boost::json::error_code ignored;
  boost::json::value value = boost::json::parse(text, ignored);
  return value.is_object() ? std::move(value.get_object()) : boost::json::object{};
}

std::string string_at(const boost::json::object& in, std::string_view name) {
  const boost::json::value* value = in.if_contains(name);
  return value != nullptr && value->is_string() ? std::string{value->get_string()} : "";
}

std::string error_words(const boost::json::object& body) {
  const boost::json::value* error = body.if_contains("error");
  const auto& in = error != nullptr && error->is_object() ? error->get_object() : body;
  std::vector<std::string> parts;
  for (const char* name : {"type", "error", "Code", "message", "error_description", "Message"}) {
    parts.push_back(string_at(in, name));
  }
  std::erase(parts, "");
  return join(parts, ": ");
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : std::string{trim(value)};
}

std::string read_token_file(const std::string& path) {
  std::string token{trim_typed(read_typed_file(path))};
  // A platform that rewrites the file in place leaves it empty for a moment.
  if (token.empty()) throw TransientError{path + " is empty", Fix{"put the token in it"}};
  return token;
}

std::string checked_login_url(std::string_view text, std::string_view role) {
  const Url url = parse_url(text, role);
  if ((url.scheme != "http" && url.scheme != "https") || url.host.empty() || !url.user.empty() ||
      url.password || !url.parameters.empty()) {
    throw UsageError{fmt::format("{} is not valid", role),
                     Fix{"write it like https://host/path, with no login or query"}};
  }
  return url.scheme + "://" + without_scheme(url);
}

std::string url_in_variable(const char* name) {
  const std::string text = environment_variable(name);
  std::string url = text.empty() ? "" : checked_login_url(text, name);
  while (url.ends_with('/')) url.pop_back();
  return url;
}

}  // namespace tailrace
