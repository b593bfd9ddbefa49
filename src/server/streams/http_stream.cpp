#include "server/streams/http_stream.h"

#include <unordered_map>

#include "base/log.h"
#include "format/encoder.h"
#include "format/records/json_records.h"
#include "server/json.h"
#include "server/streams/schema_lines.h"

namespace tailrace {
namespace {

constexpr std::string_view event_stream = "text/event-stream; charset=utf-8";
constexpr std::string_view json_lines = "application/json; charset=utf-8";
constexpr std::string_view retry_soon = "retry: 1000\n";
constexpr Duration keep_alive_interval = std::chrono::seconds{10};
constexpr std::size_t max_plans = 2'000;
constexpr std::size_t kept_buffer_bytes = 256 << 10;

std::string comment(std::string_view text) { return ": " + json::Value{text}.line(); }

class HttpAudience final : public Audience {
 public:
  HttpAudience(http::Exchange& exchange, const StreamRequest& request)
      : exchange_{exchange}, request_{request} {}

  void write(const Change& row, const TransactionInfo& transaction, Follower& from) override {
    Plan& plan = plan_for(row.schema);
    const records::Head head{row, transaction};
    if (request_.has_schema_lines) add_schema_line(row.schema, head.is_wide());
    const std::size_t start = held_.size();
    try {
      if (request_.is_sse) {
        add_id(from.position());
        held_.append("data: ");
      }
      if (plan.records) {
        plan.records->append(held_, head, row.keyed_row());
      } else {
        plan.messages->append_value(held_, row, {});
      }
    } catch (...) {
      held_.truncate(start);
      throw;
    }
    held_.append(request_.is_sse ? Bytes{"\n\n"} : Bytes{"\n"});
  }

  [[nodiscard]] bool wants_schema_of(const TableName& table) const override {
    return request_.has_schema_lines && !schema_lines_.has_given(table);
  }
  void introduce(const SchemaPtr& schema) override { add_schema_line(schema, false); }
  void note_ddl(const TransactionInfo& transaction) override {
    schema_lines_.note_ddl(transaction);
  }

  void warn(std::string_view text) override {
    if (request_.is_sse) held_.append(comment(text));
  }

  [[nodiscard]] std::size_t held_bytes() const override { return held_.size(); }

  void send_held(const net::OnStall& on_stall) override {
    exchange_.send(held_.view(), on_stall);
    if (held_.size() > kept_buffer_bytes) held_ = {};
    held_.clear();
    last_sent_ = Steady::now();
  }

  // An id without data moves a browser's place. Without the first, one that started `now` would
  // start at another now after a cut; without later ones, that of a quiet table would be purged.
  Deadline attend(Follower& from) override {
    const Deadline now = Steady::now();
    const bool is_quiet = held_.empty() && now >= last_sent_ + keep_alive_interval;
    // A space begins the next line, where an empty line would trip up many readers.
    if (is_quiet) held_.append(request_.is_sse ? Bytes{":\n"} : Bytes{" "});
    if (request_.is_sse && (is_quiet || !has_id_)) {
      if (const std::string_view id = from.position(); !id.empty() && id != last_lone_id_) {
        last_lone_id_ = id;
        add_id(id);
        held_.append('\n');
      }
    }
    return (held_.empty() ? last_sent_ : now) + keep_alive_interval;
  }

  void end_with(const Error& error) {
    const std::string body = http::response_for(error).body;
    held_.append(request_.is_sse ? "event: failure\ndata: " + body + "\n" : body);
    send_held({});
  }

 private:
  struct Plan {
    SchemaPtr schema;  // Keeps its address from being used again.
    std::optional<records::JsonRecords> records;
    std::unique_ptr<RowEncoder> messages;
  };

  Plan& plan_for(const SchemaPtr& schema) {
    if (last_plan_ != nullptr && last_plan_->schema == schema) return *last_plan_;
    if (plans_.size() > max_plans) plans_.clear();
    last_plan_ = nullptr;
    Plan& plan = plans_[schema.get()];
    if (!plan.schema) {
      const std::string name = request_.shown_name(schema->name);
      if (request_.is_wrapped) {
        plan.messages = make_row_encoder(schema, name,
                                         {.diff = request_.subscription.options.before_images,
                                          .key_in_value = true,
                                          .topic_in_value = true});
      } else {
        plan.records.emplace(schema, records::Dialect::funnel, name);
      }
      plan.schema = schema;
    }
    return *(last_plan_ = &plan);
  }

  void add_id(std::string_view id) {
    held_.append("id: ");
    held_.append(id);
    held_.append('\n');
    has_id_ = true;
  }

  void add_schema_line(const SchemaPtr& schema, bool is_wide) {
    const auto line = schema_lines_.before(schema, is_wide, request_.shown_name(schema->name), 1);
    if (line) held_.append(request_.is_sse ? "data: " + *line + "\n\n" : *line + "\n");
  }

  http::Exchange& exchange_;
  const StreamRequest& request_;
  std::unordered_map<const TableSchema*, Plan> plans_;
  Plan* last_plan_ = nullptr;
  SchemaLines schema_lines_{records::Dialect::funnel};
  Buffer held_;
  Deadline last_sent_ = Steady::now();
  bool has_id_ = false;
  std::string last_lone_id_;
};

}  // namespace

void answer_stream(http::Exchange& exchange, const StreamSources& sources,
                   const StreamDefaults& defaults, const http::Headers& headers) try {
  const log::QuietRepeats quiet;
  const http::Request& asked = exchange.request();
  std::unique_ptr<Source> source =
      sources.open(asked.parameter("source").value_or("default"), asked.stop);
  const StreamRequest request{asked, defaults, source->default_database()};
  Follower follower{std::move(source), request.subscription, sources.streamable, asked.stop};

  http::Response start{.content_type = request.is_sse ? event_stream : json_lines,
                       .body = std::string{request.is_sse ? retry_soon : ""},
                       .headers = headers};
  start.headers.emplace_back("X-Accel-Buffering", "no");
  try {
    follower.open();
  } catch (const TransientError& error) {
    if (!request.is_sse) {
      throw http::Refusal{
          http::Status::unavailable, error.what(), error.fix(), {{"Retry-After", "1"}}};
    }
    start.body += comment(error.what());
  } catch (const Stopped&) {
    if (put_off_event_source(exchange, Error{"the server is stopping"}, headers)) return;
    throw;
  }
  exchange.begin_stream(start);

  HttpAudience audience{exchange, request};
  try {
    follower.run(audience);
  } catch (const Error& error) {
    log::warn("a stream has ended: {}", describe(error));
    audience.end_with(error);
    throw;
  }
} catch (const UnknownTable& error) {
  throw http::Refusal{http::Status::not_found, error.what(), error.fix()};
}

bool put_off_event_source(http::Exchange& exchange, const Error& why,
                          const http::Headers& headers) {
  const std::string_view accepted = exchange.request().header("accept").value_or("");
  if (accepted.find("text/event-stream") == std::string_view::npos) return false;
  exchange.respond({.content_type = event_stream,
                    .body = comment(why.what()).append(retry_soon).append("\n"),
                    .headers = headers});
  return true;
}

}  // namespace tailrace
