#include <fmt/core.h>

#include "base/crash_point.h"
#include "connectors/webhook/request_pool.h"

namespace tailrace {
namespace {

// Whatever the limits say, so that memory stays bounded.
constexpr std::size_t largest_batch_bytes = 16 << 20;

class WebhookSink final : public MessageSink {
 public:
  WebhookSink(Receiver receiver, WebhookOptions options, const std::stop_token& stop)
      : MessageSink{options.shape, Keys::for_order},
        receiver_{std::move(receiver)},
        options_{std::move(options)},
        stop_{stop},
        requests_{receiver_, options_, stop} {}

  // A request would be taken for a delivery, so the probe only connects.
  void probe() override try {
    std::ignore = HttpClient{stop_, receiver_.tls}.send({.method = "GET",
                                                         .url = receiver_.url,
                                                         .timeout = options_.client_timeout,
                                                         .only_connects = true});
  } catch (const Error& error) {
    throw Error{
        fmt::format("cannot connect to the webhook at {}: {}", receiver_.name, error.what()),
        Fix{"check its address and that it is up; give a private authority as ca_cert"}};
  }

  void recover(const SinkRun& run) override {
    set_job(run);
    checkpoints_ = run.store;
  }

  void send(const Message& message) override {
    const bool goes_alone = !message.is_row && !options_.is_serial;
    if (goes_alone) drain();
    if (message.header_line != header_line_) {
      send_open();
      header_line_ = message.header_line;
    }
    const bool is_first = open_messages_++ == 0;
    if (is_first) {
      due_ = Steady::now() + limits().frequency;
      open_.body = header_line_;
    }
    if (is_json()) open_.body += is_first ? R"({"payload":[)" : ",";
    open_.body += message.value;
    if (!is_json()) open_.body += '\n';
    note_keys(message);
    if (goes_alone) {
      drain();
    } else if (is_full() || (limits().frequency != Duration{} && Steady::now() >= due_)) {
      send_open();
    }
  }

  // While a request is in flight, the next batch may as well grow.
  Deadline poll() override {
    const bool is_busy = requests_.is_any_in_flight();
    if (Steady::now() >= due_) {
      if (!is_busy || limits().frequency != Duration{}) send_open();
      due_ = Steady::now() + std::chrono::milliseconds{5};
    }
    return open_.keys.empty() ? Deadline::max() : due_;
  }

  // `resolved` follows the checkpoint, so that no replay can come after it.
  void commit_messages(const Commit& commit, Bytes resolved) override {
    drain();
    crash_point("before-checkpoint");
    checkpoints_->save_checkpoint(commit.checkpoint, "");
    crash_point("after-checkpoint");
    if (resolved.empty()) return;
    requests_.send({.body = std::string{resolved}});
    requests_.drain();
  }

 private:
  [[nodiscard]] const FlushLimits& limits() const { return options_.flush; }
  [[nodiscard]] bool is_json() const { return shape().format == "json"; }

  // Under `key_column` the value still has the primary key, so a message keeps its order in both.
  void note_keys(const Message& message) {
    if (options_.is_serial) return open_.keys.assign(1, 0);
    const std::hash<Bytes> hash;
    open_.keys.push_back(hash(message.topic) * 31 + hash(message.key));
    if (!message.primary_key.empty())
      open_.keys.push_back(hash(message.topic) * 37 + hash(message.primary_key));
  }

  [[nodiscard]] bool is_full() const {
    const auto reaches = [](std::size_t size, std::uint64_t limit) {
      return limit != 0 && size >= limit;
    };
    return reaches(open_messages_, limits().messages) ||
           reaches(open_.body.size(), limits().bytes) || open_.body.size() >= largest_batch_bytes;
  }

  void send_open() {
    if (open_.keys.empty()) return;
    if (is_json()) open_.body += fmt::format(R"(],"length":{}}})", open_messages_);
    open_messages_ = 0;
    requests_.send(std::exchange(open_, {}));
  }

  void drain() {
    send_open();
    requests_.drain();
  }

  Receiver receiver_;
  WebhookOptions options_;
  std::stop_token stop_;
  RequestPool requests_;
  CheckpointStore* checkpoints_ = nullptr;
  Request open_;
  std::size_t open_messages_ = 0;
  std::string header_line_;
  Deadline due_;
};

}  // namespace

std::unique_ptr<Sink> make_webhook_sink(const Receiver& receiver, const WebhookOptions& options,
                                        const std::stop_token& stop) {
  return std::make_unique<WebhookSink>(receiver, options, stop);
}

}  // namespace tailrace
