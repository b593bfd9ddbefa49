#include "server/http/connection.h"

#include <array>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/beast/http/string_body.hpp>
#include <ctime>

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/time_text.h"
#include "base/text/typed_text.h"

namespace tailrace::http {
namespace {

namespace beast = boost::beast::http;
using net::Admission;
using net::Channel;

constexpr std::size_t max_head_bytes = 32 << 10;
constexpr std::size_t max_header_count = 100;
constexpr std::size_t max_body_bytes = 2 << 20;  // The longest statement, with room for escapes.
// Bodies share one budget for what exceeds a small one, so ordinary requests always get through.
constexpr std::size_t small_body_bytes = 16 << 10;
constexpr std::size_t max_held_body_bytes = 32 << 20;
constexpr Duration longest_head_wait = std::chrono::seconds{5};
constexpr Duration longest_body_wait = std::chrono::seconds{5};
constexpr Duration longest_idle_wait = std::chrono::seconds{75};

Refusal malformed(std::string_view problem) {
  return {Status::bad_request, fmt::format("the request is malformed: {}", problem),
          Fix{"send HTTP/1.1, as curl and tailrace sql do"}};
}

Refusal oversized_head() {
  return {Status::headers_too_large,
          fmt::format("the request has over {} KiB of URL and headers, or over {} headers",
                      max_head_bytes >> 10, max_header_count),
          Fix{"send fewer or shorter ones"}};
}

Refusal refusal_for(const boost::system::error_code& error) {
  if (error == beast::error::header_limit) return oversized_head();
  if (error != beast::error::body_limit) return malformed(error.message());
  return {Status::content_too_large,
          fmt::format("the request's body is over {} MiB", max_body_bytes >> 20),
          Fix{"send fewer statements at a time"}};
}

std::string date_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%a, %d %b %Y %T GMT", gmtime_r(&now, &parts));
  return text.data();
}

struct Connection {
  Channel channel;
  Site& site;
  Admission admission;
  std::stop_token stop;
  std::string unparsed;

  // False at the deadline. Throws Stopped at the end of the input.
  bool receive(Deadline deadline) {
    std::array<char, 8 << 10> bytes;
    const std::optional<std::size_t> size = channel.read(bytes, deadline);
    if (!size) return false;
    if (*size == 0) throw Stopped{};
    unparsed.append(bytes.data(), *size);
    return true;
  }
};

class BeastExchange final : public Exchange {
 public:
  explicit BeastExchange(Connection& connection) : connection_{connection} {
    parser_.header_limit(max_head_bytes);
    parser_.body_limit(max_body_bytes);
  }
  ~BeastExchange() override { connection_.site.held_body_bytes -= held_bytes_; }

  // Returns whether the connection can take another request.
  bool run() {
    try {
      read_head();
      connection_.site.handler(*this);
      if (is_chunking_) connection_.channel.write("0\r\n\r\n");
      return keeps_alive_;
    } catch (const Error& error) {
      return fail(error);
    } catch (const Stopped&) {
      return fail(Refusal{Status::unavailable,
                          "the request was cut short: the server is stopping, or the client closed "
                          "its side of the connection",
                          Fix{"try again"}});
    } catch (const std::exception& error) {
      const Refusal bug{Status::internal_error, error.what(),
                        Fix{"this is a bug in tailrace: please report it"}};
      log::write(log::Level::error, describe(bug));
      return fail(bug);
    }
  }

  // A stream that has begun is left without its last chunk, which tells the client that it broke.
  bool fail(const Error& error) {
    if (has_answered_) return false;
    respond(response_for(error));
    return keeps_alive_;
  }

  const Request& request() const override { return request_; }

  std::string read_body() override {
    if (!parser_.is_done() && request_.header("expect") && !is_http_1_0()) {
      connection_.channel.write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    for (const Deadline deadline = Steady::now() + longest_body_wait; !parser_.is_done();) {
      parse_more(deadline);
      hold(parser_.get().body().size());
    }
    return std::move(parser_.get().body());
  }

  void respond(const Response& response) override {
    keeps_alive_ = is_well_formed_ && parser_.is_done() && parser_.keep_alive() && !is_http_1_0() &&
                   connection_.admission == Admission::admitted && !request_.stop.stop_requested();
    std::string bytes =
        head_of(response, fmt::format("Content-Length: {}\r\n", response.body.size()));
    if (request_.method != "HEAD") bytes += response.body;
    connection_.channel.write(bytes);
  }

  void begin_stream(const Response& start) override {
    is_chunking_ = !is_http_1_0();
    connection_.channel.write(head_of(start, is_chunking_ ? "Transfer-Encoding: chunked\r\n" : ""));
    if (request_.method == "HEAD") throw Stopped{};
    send(start.body, {});
  }

  void send(std::string_view bytes, const net::OnStall& on_stall) override {
    if (!offer(bytes)) connection_.channel.write({}, on_stall);
  }

  bool offer(std::string_view bytes) override {
    if (!is_chunking_ || bytes.empty()) return connection_.channel.offer({bytes});
    return connection_.channel.offer({fmt::format("{:x}\r\n", bytes.size()), bytes, "\r\n"});
  }

 private:
  [[nodiscard]] bool is_http_1_0() const { return parser_.get().version() == 10; }

  // Gives the parser what has arrived, and waits for more if the parser needs more.
  void parse_more(Deadline deadline) {
    std::string& unparsed = connection_.unparsed;
    if (!unparsed.empty()) {
      boost::system::error_code error;
      const std::size_t used = parser_.put(boost::asio::buffer(unparsed), error);
      unparsed.erase(0, used);
      parsed_bytes_ += used;
      if (!error) return;
      if (error != beast::error::need_more) throw refusal_for(error);
    }
    // The parser sets no limit on a chunk's extensions, or on trailers.
    if (unparsed.size() > max_head_bytes) throw oversized_head();
    if (!connection_.receive(deadline)) {
      throw Refusal{Status::request_timeout, "the request did not arrive in time",
                    Fix{fmt::format("send the headers within {}, and the body within {} more",
                                    to_text(longest_head_wait), to_text(longest_body_wait))}};
    }
  }

  void read_head() {
    const Deadline deadline = Steady::now() + longest_head_wait;
    while (!parser_.is_header_done()) parse_more(deadline);
    const auto& head = parser_.get();
    const auto header_count = static_cast<std::size_t>(std::distance(head.begin(), head.end()));
    if (parsed_bytes_ > max_head_bytes || header_count > max_header_count) throw oversized_head();

    const auto [path, query] = cut(head.target(), '?');
    request_ = {.method = head.method_string(),
                .path = std::string{path},
                .query = std::string{query.value_or("")},
                .admission = connection_.admission,
                .stop = connection_.stop};
    for (const auto& field : head) {
      const auto [entry, is_new] = request_.headers.try_emplace(lower_case(field.name_string()));
      entry->second.append(is_new ? "" : ", ").append(field.value());
    }
    check_head();
    is_well_formed_ = true;
  }

  void check_head() const {
    if (!request_.path.starts_with('/')) throw malformed("its target does not start with /");
    if (!request_.header("host") && !is_http_1_0()) throw malformed("it has no Host header");
    // Against request smuggling: a proxy and we must agree on where the body ends.
    if (const auto coding = request_.header("transfer-encoding");
        coding && (!equal_ignoring_case(*coding, "chunked") || request_.header("content-length"))) {
      throw malformed("its Transfer-Encoding is not chunked, or comes with a Content-Length");
    }
    if (parser_.content_length().value_or(0) > max_body_bytes) {
      throw refusal_for(beast::error::body_limit);
    }
    if (!equal_ignoring_case(request_.header("expect").value_or("100-continue"), "100-continue")) {
      throw Refusal{Status::expectation_failed, "the request expects more than 100-continue",
                    Fix{"leave out its Expect header"}};
    }
  }

  void hold(std::size_t body_bytes) {
    if (body_bytes <= small_body_bytes + held_bytes_) return;
    const std::size_t more = body_bytes - small_body_bytes - held_bytes_;
    held_bytes_ += more;
    if ((connection_.site.held_body_bytes += more) > max_held_body_bytes) {
      throw Refusal{Status::too_many_requests, "too many large requests are in progress",
                    Fix{"try again in a moment"}};
    }
  }

  std::string head_of(const Response& response, std::string_view framing) {
    has_answered_ = true;
    const auto code = static_cast<unsigned>(response.status);
    std::string head = fmt::format(
        "HTTP/1.1 {} {}\r\nDate: {}\r\nContent-Type: {}\r\n{}{}"
        "Cache-Control: no-cache, no-store\r\nX-Content-Type-Options: nosniff\r\n",
        code, std::string_view{beast::obsolete_reason(beast::int_to_status(code))}, date_now(),
        response.content_type, framing, keeps_alive_ ? "" : "Connection: close\r\n");
    for (const auto& [name, value] : response.headers) {
      head += fmt::format("{}: {}\r\n", name, value);
    }
    return head + "\r\n";
  }

  Connection& connection_;
  beast::request_parser<beast::string_body> parser_;
  Request request_;
  std::size_t parsed_bytes_ = 0;
  std::size_t held_bytes_ = 0;
  bool is_well_formed_ = false;
  bool has_answered_ = false;
  bool keeps_alive_ = false;
  bool is_chunking_ = false;
};

void serve_requests(Connection& connection) {
  const net::TlsContext& tls = connection.site.tls;
  if (tls && !connection.channel.start_tls(tls, Steady::now() + longest_head_wait)) {
    BeastExchange{connection}.fail(
        UsageError{"this port speaks TLS, and the request did not", Fix{"use https://"}});
    return;
  }
  while (BeastExchange{connection}.run()) {
    if (connection.unparsed.empty() && !connection.receive(Steady::now() + longest_idle_wait)) {
      return;
    }
  }
}

}  // namespace

void serve_connection(int socket, Site& site, Admission admission, const std::stop_token& stop) {
  Connection connection{Channel{socket}, site, admission, stop};
  try {
    serve_requests(connection);
    connection.channel.finish();
  } catch (const Stopped&) {
    // The client has gone.
  } catch (const std::exception& error) {
    log::warn("dropped an HTTP connection: {}", error.what());
  }
}

}  // namespace tailrace::http
