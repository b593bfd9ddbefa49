#include "server/http/exchange.h"

#include "base/url.h"
#include "server/json.h"

namespace tailrace::http {

std::optional<std::string_view> Request::header(std::string_view name) const {
  const auto found = headers.find(name);
  if (found == headers.end()) return std::nullopt;
  return found->second;
}

std::optional<std::string> Request::parameter(std::string_view name) const {
  std::string url = "http://server/?";
  for (const char c : query) url += c == '+' ? std::string_view{"%20"} : std::string_view{&c, 1};
  try {
    return parse_url(url, "the request's URL").take(name);
  } catch (const UsageError& error) {
    throw Refusal{Status::bad_request, error.what(),
                  Fix{"give each parameter once, as name=value, percent-encoded"}};
  }
}

Response response_for(const Error& error) {
  Response response{
      .status = Status::unprocessable,
      .body = json::Object{{"error", error.what()}, {"fix", error.fix().text}}.line()};
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) {
    response.status = refusal->status;
    response.headers = refusal->headers;
  } else if (dynamic_cast<const UsageError*>(&error) != nullptr) {
    response.status = Status::bad_request;
  }
  return response;
}

}  // namespace tailrace::http
