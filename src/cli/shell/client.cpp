#include "cli/shell/client.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/error.h"
#include "base/net/http_client.h"
#include "base/net/url.h"
#include "base/text/typed_text.h"

namespace tailrace::shell {
namespace {

namespace json = boost::json;

// A line holds a whole row, and Boost.JSON takes no longer string.
constexpr std::size_t max_line_bytes = std::size_t{2} << 30;

constexpr const char* url_fix =
    "give --url or TAILRACE_URL the address that `tailrace serve` logs, such as "
    "http://127.0.0.1:8080";

// An answer in a form that no tailrace gives.
struct NotTailrace {};
// An error that the server sent, as opposed to one on the way there.
struct ServerError {
  Error error;
};

std::string base_url(std::string_view typed) {
  const std::string text{trim_typed(typed)};
  // A mistyped scheme must not become a host, with its secrets in a path that messages show.
  const bool has_scheme = text.find("//") != std::string::npos;
  const Url url = parse_url(has_scheme ? text : "http://" + text, "the server's URL");
  if ((url.scheme != "http" && url.scheme != "https") || url.host.empty()) {
    throw UsageError{"the server's URL does not start with http:// or https:// and a host",
                     Fix{url_fix}};
  }
  if (!url.user.empty() || url.password || !url.parameters.empty()) {
    throw UsageError{"the server's URL has a user, a password or parameters",
                     Fix{"leave them out; a token goes into TAILRACE_TOKEN"}};
  }
  std::string_view path = url.path;
  for (const std::string_view ending : {"/", "/ui"}) {
    if (path.ends_with(ending)) path.remove_suffix(ending.size());
  }
  return fmt::format("{}://{}{}", url.scheme, Endpoint{url.host, url.port}.text(),
                     percent_encode(path, "/"));
}

const json::array& array_of(const json::value& value) {
  if (!value.is_array()) throw NotTailrace{};
  return value.get_array();
}

std::string text_of(const json::value& value) {
  if (value.is_null()) return "";
  if (!value.is_string()) throw NotTailrace{};
  return std::string{value.get_string()};
}

std::vector<std::string> texts_of(const json::value& value) {
  std::vector<std::string> texts;
  for (const json::value& element : array_of(value)) texts.push_back(text_of(element));
  return texts;
}

Cell cell_of(const json::value& value) {
  if (value.is_null()) return {};
  if (value.is_int64()) return value.get_int64();
  if (value.is_double()) return value.get_double();
  return text_of(value);
}

// Throws ServerError if the answer holds an error.
json::object parse_answer(std::string_view text) {
  json::error_code error;
  json::value value = json::parse(text, error);
  if (!value.is_object()) throw NotTailrace{};
  json::object& object = value.get_object();
  if (object.contains("error")) {
    const std::string cause = text_of(object["error"]);
    throw ServerError{Error{cause, Fix{text_of(object["fix"])}}};
  }
  return std::move(object);
}

// An answer is one line with a whole result, or a line of columns and then a line for each row.
class AnswerReader final : public HttpReceiver {
 public:
  AnswerReader(Session& session, RowStream& stream) : session_{session}, stream_{stream} {}

  void receive(Bytes bytes) override {
    while (!bytes.empty()) {
      const auto [part, rest] = cut(bytes, '\n');
      if (line_.size() + part.size() > max_line_bytes) throw NotTailrace{};
      line_ += part;
      if (!rest) break;
      take_line();
      bytes = *rest;
    }
  }

  void tick() override { stream_.flush(); }

  Result finish() && {
    take_line();
    if (!has_answer_) throw NotTailrace{};
    return std::move(result_);
  }

 private:
  void take_line() {
    if (line_.empty()) return;
    json::object object = parse_answer(std::exchange(line_, {}));
    if (std::exchange(has_answer_, true)) return stream_.write(row_of(object["row"]));
    const std::vector<std::string> columns = texts_of(object["columns"]);
    column_count_ = columns.size();
    if (!object.contains("rows")) return stream_.begin(columns);
    result_.columns = columns;
    result_.tag = text_of(object["tag"]);
    result_.notices = texts_of(object["notices"]);
    for (const json::value& row : array_of(object["rows"])) result_.rows.push_back(row_of(row));
    session_.database = text_of(object["database"]);
  }

  [[nodiscard]] Cells row_of(const json::value& value) const {
    Cells cells;
    for (const json::value& element : array_of(value)) cells.push_back(cell_of(element));
    if (cells.size() != column_count_) throw NotTailrace{};
    return cells;
  }

  Session& session_;
  RowStream& stream_;
  std::string line_;
  bool has_answer_ = false;
  std::size_t column_count_ = 0;
  Result result_;
};

}  // namespace

Client::Client(std::string_view url, std::string token, std::string ca_file)
    : url_{base_url(url)}, token_{std::move(token)}, ca_file_{std::move(ca_file)} {}

Result Client::execute(std::string_view sql, Session& session, RowStream& stream) const {
  const std::string body =
      json::serialize(json::object{{"sql", sql}, {"database", session.database}});
  AnswerReader reader{session, stream};
  HttpRequest request{.method = "POST",
                      .url = url_ + "/api/v1/sql",
                      .headers = {{"content-type", "application/json"}},
                      .body = body,
                      .receiver = &reader};
  if (!token_.empty()) request.headers["authorization"] = "Bearer " + token_;
  int status = 200;
  try {
    // A new connection each time: if a reused one has died, a statement could be sent twice.
    const HttpResponse response = HttpClient{{}, {.ca_file = ca_file_}}.send(request);
    status = response.status;
    if (status == 200) return std::move(reader).finish();
    parse_answer(response.body);
    throw NotTailrace{};
  } catch (const NotTailrace&) {
    throw Error{fmt::format("{} does not answer as tailrace does (HTTP status {})", url_, status),
                Fix{url_fix}};
  } catch (const ServerError& refusal) {
    if (status != 401) throw refusal.error;
    throw Error{fmt::format("{} {}", url_, token_.empty() ? "needs a token" : "refuses the token"),
                Fix{"set TAILRACE_TOKEN to the one that the server was started with"}};
  } catch (const HttpUnreachable& error) {
    throw Error{fmt::format("no server answers at {}: {}", url_, error.what()),
                Fix{fmt::format("start `tailrace serve`, or {}", url_fix)}};
  } catch (const TransientError& error) {
    throw Error{fmt::format("the connection to {} was lost: {}", url_, error.what()),
                Fix{"see the server's log, and whether it wants https://; SHOW JOBS tells whether "
                    "a statement took effect"}};
  } catch (const HttpUntrusted& error) {
    throw Error{fmt::format("cannot trust {}: {}", url_, error.what()),
                Fix{"give --ca-cert the PEM certificate of whoever signed the server's, and use a "
                    "host name that it lists"}};
  }
}

}  // namespace tailrace::shell
