#include "compat/connect/connect_api.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/net/http_client.h"
#include "base/net/url.h"
#include "base/settings/settings.h"

namespace tailrace::migrate {

bool is_connector_live(const std::string& connect_url, const std::string& connector,
                       const std::stop_token& stop) {
  Url url = parse_url(connect_url, "--connect-url");
  if (url.path.ends_with('/')) url.path.pop_back();
  const std::string name = url.endpoints.front().text();
  HttpHeaders headers;
  if (url.password) headers["authorization"] = "Basic " + to_base64(url.user + ":" + *url.password);
  HttpClient client{stop};
  const auto get = [&](const std::string& path, bool may_be_missing) {
    const Fix fix{"check --connect-url, and that Connect is up"};
    HttpResponse response;
    try {
      response =
          client.send({.method = "GET",
                       .url = url.scheme + "://" + name + percent_encode(url.path, "/") + path,
                       .headers = headers});
    } catch (const HttpUnreachable& error) {
      throw ConnectUnreachable{fmt::format("cannot ask Connect at {}: {}", name, error.what()),
                               fix};
    } catch (const Error& error) {
      throw Error{fmt::format("cannot ask Connect at {}: {}", name, error.what()), fix};
    }
    if (response.status == 200 || (response.status == 404 && may_be_missing)) return response;
    throw Error{fmt::format("Connect at {} answers {}", name, response.status), fix};
  };
  std::ignore = get("/connectors", false);  // Any web server would say 404 to the next.
  const HttpResponse status = get("/connectors/" + percent_encode(connector) + "/status", true);
  if (status.status == 404) return false;
  Settings answer{status.body, "Connect's answer"};
  std::optional<Settings> state = answer.take_group("connector");
  return !state || state->take_text("state") != "STOPPED" || answer.discard("tasks");
}

}  // namespace tailrace::migrate
