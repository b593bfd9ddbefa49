#include "server/streams/http_stream.h"

#include "base/log.h"
#include "server/streams/stream_text.h"

namespace tailrace {
namespace {

constexpr std::string_view event_stream = "text/event-stream; charset=utf-8";
constexpr std::string_view json_lines = "application/json; charset=utf-8";
constexpr std::string_view retry_soon = "retry: 1000\n";
// Fewer clients gain too little from sharing a stream to be worth its thread.
constexpr long least_sharing_clients = 4;
constexpr Duration time_between_tries_to_join = std::chrono::milliseconds{200};

class Client final : public StreamText {
 public:
  Client(http::Exchange& exchange, const StreamRequest& request, HttpStreams& streams)
      : StreamText{request}, exchange_{exchange}, request_{request}, sources_{streams.sources} {
    // Schema lines differ from client to client, so such clients cannot share.
    if (!request.has_schema_lines) group_ = streams.groups.of(request);
  }

 private:
  void transmit(Bytes bytes, const net::OnStall& on_stall) override {
    exchange_.send(bytes, on_stall);
  }

  void between_transactions(Follower& from, bool is_idle) override {
    if (!is_idle || group_.use_count() < least_sharing_clients || Steady::now() < next_try_) return;
    // Positions for each table have no order, so a shared stream could not tell who is ahead of it.
    if (!from.position().table_positions.empty()) return;
    group_->subscribe(exchange_, from, request_, sources_);
    next_try_ = Steady::now() + time_between_tries_to_join;
  }

  http::Exchange& exchange_;
  const StreamRequest& request_;
  const StreamSources& sources_;
  std::shared_ptr<SharingGroup> group_;
  Deadline next_try_;
};

}  // namespace

void answer_stream(http::Exchange& exchange, HttpStreams& streams,
                   const http::Headers& headers) try {
  const log::QuietRepeats quiet;
  const http::Request& asked = exchange.request();
  std::unique_ptr<Source> source = streams.sources.open(source_of(asked), asked.stop);
  const StreamRequest request{asked, streams.defaults, source->default_database()};
  Follower follower{std::move(source), request.subscription, streams.sources.streamable,
                    asked.stop};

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
    start.body += sse_comment(error.what());
  } catch (const Stopped&) {
    if (ask_event_source_to_retry(exchange, Error{"the server is stopping"}, headers)) return;
    throw;
  }
  exchange.begin_stream(start);

  Client client{exchange, request, streams};
  try {
    follower.run(client);
  } catch (const Error& error) {
    log::warn("a stream has ended: {}", describe(error));
    client.add_failure(error);
    client.send_held({});
    throw;
  }
} catch (const UnknownTable& error) {
  throw http::Refusal{http::Status::not_found, error.what(), error.fix()};
}

bool ask_event_source_to_retry(http::Exchange& exchange, const Error& why,
                               const http::Headers& headers) {
  const std::string_view accepted = exchange.request().header("accept").value_or("");
  if (accepted.find("text/event-stream") == std::string_view::npos) return false;
  exchange.respond({.content_type = event_stream,
                    .body = sse_comment(why.what()).append(retry_soon).append("\n"),
                    .headers = headers});
  return true;
}

}  // namespace tailrace
