#include "server/http/exchange.h"

#include <fmt/core.h>

#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/gap.h"
#include "server/json.h"

namespace tailrace::http {
namespace {

std::string form_decoded(std::string_view text) {
  std::string url = "http://server/?value=";
  for (const char c : text) url += c == '+' ? std::string_view{"%20"} : std::string_view{&c, 1};
  try {
    return parse_url(url, "the request's URL").take("value").value_or("");
  } catch (const UsageError& error) {
    throw Refusal{Status::bad_request, error.what(), error.fix()};
  }
}

}  // namespace

std::optional<std::string_view> Request::header(std::string_view name) const {
  const auto found = headers.find(name);
  if (found == headers.end()) return std::nullopt;
  return found->second;
}

std::vector<std::pair<std::string, std::string>> Request::parameters() const {
  std::vector<std::pair<std::string, std::string>> all;
  for (const std::string_view parameter : split(query, '&')) {
    if (parameter.empty()) continue;
    const auto [name, value] = cut(parameter, '=');
    all.emplace_back(form_decoded(name), form_decoded(value.value_or("")));
  }
  return all;
}

std::optional<std::string> Request::parameter(std::string_view name) const {
  std::optional<std::string> found;
  for (auto& [each, value] : parameters()) {
    if (each != name) continue;
    if (found && found != value) {
      throw Refusal{Status::bad_request, fmt::format("the request's URL gives {} twice", name),
                    Fix{"give it once"}};
    }
    found = std::move(value);
  }
  return found;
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
  } else if (const auto* gap = dynamic_cast<const GapError*>(&error);
             gap != nullptr && gap->kind() == GapError::Kind::purged) {
    response.status = Status::gone;
  }
  return response;
}

}  // namespace tailrace::http
