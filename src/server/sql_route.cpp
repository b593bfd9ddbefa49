#include <boost/json/parse.hpp>

#include "base/text/typed_text.h"
#include "server/json.h"
#include "server/routes.h"

namespace tailrace {
namespace {

constexpr std::size_t max_request_depth = 8;
constexpr std::size_t stream_block_bytes = 64 << 10;
constexpr Duration keep_alive_interval = std::chrono::seconds{5};

struct SqlRequest {
  std::string sql;
  Session session;
};

[[noreturn]] void refuse_body(const std::string& problem) {
  throw UsageError{"the request's body " + problem,
                   Fix{R"(send {"sql": "SHOW JOBS"}, with "database": "name" if you like)"}};
}

std::optional<std::string> text_member(const boost::json::object& object, const std::string& name) {
  const boost::json::value* member = object.if_contains(name);
  if (member == nullptr || member->is_null()) return std::nullopt;
  if (!member->is_string()) refuse_body("has a member " + name + " that is not a string");
  return std::string{member->get_string()};
}

SqlRequest parse_request(std::string_view body) {
  boost::json::parse_options options;
  options.max_depth = max_request_depth;
  boost::json::error_code error;
  const boost::json::value document = boost::json::parse(trim_typed(body), error, {}, options);
  if (error) refuse_body("is not JSON that we can read: " + error.message());
  if (!document.is_object()) refuse_body("is not a JSON object");
  std::optional<std::string> sql = text_member(document.get_object(), "sql");
  if (!sql) refuse_body("has no member sql");
  return {std::move(*sql), {text_member(document.get_object(), "database").value_or("")}};
}

class LineStream final : public RowStream {
 public:
  explicit LineStream(http::Exchange& exchange) : exchange_{exchange} {}

  [[nodiscard]] bool has_begun() const { return has_begun_; }

  void begin(const std::vector<std::string>& columns) override {
    has_begun_ = true;
    exchange_.begin_stream({.content_type = "application/x-ndjson",
                            .body = json::Object{{"columns", columns}}.line(),
                            .headers = {{"X-Accel-Buffering", "no"}}});
    last_sent_ = Steady::now();
  }

  void write(const Cells& row) override {
    held_ += json::Object{{"row", row}}.line();
    if (held_.size() >= stream_block_bytes) send_held();
  }

  void flush() override {
    if (exchange_.request().stop.stop_requested()) throw Stopped{};
    if (!has_begun_) return;
    if (held_.empty() && Steady::now() - last_sent_ >= keep_alive_interval) held_ = "\n";
    if (!held_.empty()) send_held();
  }

  void end_with(const Error& error) {
    held_ += http::response_for(error).body;
    send_held();
  }

  // After a failed send, more bytes could land in the middle of a line.
  void send_held() {
    if (std::exchange(is_broken_, true)) throw Stopped{};
    exchange_.send(std::exchange(held_, {}), {});
    is_broken_ = false;
    last_sent_ = Steady::now();
  }

 private:
  http::Exchange& exchange_;
  std::string held_;
  Steady::time_point last_sent_;
  bool has_begun_ = false;
  bool is_broken_ = false;
};

json::Object to_json(const Result& result, const Session& session) {
  return {{"columns", result.columns},
          {"rows", result.rows},
          {"tag", result.tag},
          {"notices", result.notices},
          {"database", session.database}};
}

}  // namespace

void answer_sql(Service& service, http::Exchange& exchange) {
  SqlRequest request = parse_request(exchange.read_body());
  const std::stop_token& stop = exchange.request().stop;
  LineStream stream{exchange};
  try {
    const Result result = service.execute(request.sql, request.session, stream, stop);
    if (!stream.has_begun()) {
      return exchange.respond({.body = to_json(result, request.session).line()});
    }
    if (stop.stop_requested()) throw Stopped{};
    stream.send_held();
  } catch (const Error& error) {
    if (!stream.has_begun()) throw;
    stream.end_with(error);
  } catch (const Stopped&) {
    if (!stream.has_begun()) throw;
    stream.end_with(
        Error{"the server is stopping", Fix{"run the statement again once it is back"}});
  }
}

}  // namespace tailrace
