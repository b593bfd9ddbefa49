#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "server/net/channel.h"

// HTTP as a handler sees it.
namespace tailrace::http {

enum class Status {
  ok = 200,
  found = 302,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  request_timeout = 408,
  gone = 410,
  content_too_large = 413,
  expectation_failed = 417,
  unprocessable = 422,
  too_many_requests = 429,
  headers_too_large = 431,
  internal_error = 500,
  unavailable = 503,
};

// Sent as they are, so a value never comes from a client.
using Headers = std::vector<std::pair<std::string_view, std::string>>;

// An error that is answered with this status and these headers.
class Refusal : public Error {
 public:
  Refusal(Status with_status, const std::string& cause, Fix fix, Headers with_headers = {})
      : Error{cause, std::move(fix)}, status{with_status}, headers{std::move(with_headers)} {}

  Status status;
  Headers headers;
};

struct Request {
  std::string method;
  std::string path;  // Both as sent, not decoded.
  std::string query;
  // Names are in lower case. The values of a repeated header are joined with commas.
  std::map<std::string, std::string, std::less<>> headers;
  net::Admission admission = net::Admission::admitted;
  std::stop_token stop;  // The client has left, or the server is stopping.

  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;
  // Decoded, in the order given. Both throw Refusal for a malformed query.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> parameters() const;
  [[nodiscard]] std::optional<std::string> parameter(std::string_view name) const;
};

struct Response {
  Status status = Status::ok;
  std::string_view content_type = "application/json";
  std::string body;
  Headers headers;
};

// `{"error": cause, "fix": fix}`, with the status that suits the error's class.
[[nodiscard]] Response response_for(const Error& error);

// One request and its answer, which is one `respond` or one `begin_stream`. Used from one thread.
// Every call may block, and throws Stopped once the client cannot be reached.
class Exchange {
 public:
  virtual ~Exchange() = default;

  [[nodiscard]] virtual const Request& request() const = 0;
  // Call it at most once. A body that is not read costs no memory. Throws Refusal.
  [[nodiscard]] virtual std::string read_body() = 0;

  virtual void respond(const Response& response) = 0;
  // The body goes on with each `send`, and ends when the handler returns.
  virtual void begin_stream(const Response& start) = 0;
  virtual void send(std::string_view bytes, const net::OnStall& on_stall) = 0;
  // Never waits or throws Stopped. If it returns false, some bytes are left for the next `send`.
  [[nodiscard]] virtual bool offer(std::string_view bytes) = 0;
};

// Called from many threads at once. What it throws before it answers becomes the answer.
using Handler = std::function<void(Exchange&)>;

}  // namespace tailrace::http
