#include <fmt/core.h>

#include "base/crash_point.h"
#include "connectors/webhook/request_pool.h"

namespace tailrace {
namespace {

// Whatever the limits say, so that memory stays bounded.
constexpr std::size_t largest_batch_bytes = 16 << 20;
// Refused rows tend to come together, and each refused batch costs a new run.
constexpr std::uint64_t lone_messages_after_refusal = 100;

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

  void send(const Message& message) override try {
    ++uncommitted_;
    if (!options_.lone_messages || *options_.lone_messages == 0) return add(message);
    send_alone(message);
  } catch (const BodyRefused& refusal) {
    look_for_cause(refusal);
  }

  // While a request is in flight, the next batch may as well grow.
  Deadline poll() override try {
    const bool is_busy = requests_.is_any_in_flight();
    if (Steady::now() >= due_) {
      if (!is_busy || limits().frequency != Duration{}) send_open();
      due_ = Steady::now() + std::chrono::milliseconds{5};
    }
    return open_.keys.empty() ? Deadline::max() : due_;
  } catch (const BodyRefused& refusal) {
    look_for_cause(refusal);
  }

  // `resolved` follows the checkpoint, so that no replay can come after it.
  void commit_messages(const Commit& commit, Bytes resolved) override try {
    drain();
    uncommitted_ = 0;
    crash_point("before-checkpoint");
    checkpoints_->save_checkpoint(commit.checkpoint, "");
    crash_point("after-checkpoint");
    if (resolved.empty()) return;
    requests_.send({.body = std::string{resolved}});
    requests_.drain();
  } catch (const BodyRefused& refusal) {
    look_for_cause(refusal);
  }

 private:
  [[nodiscard]] const FlushLimits& limits() const { return options_.flush; }
  [[nodiscard]] bool is_json() const { return shape().format == "json"; }

  void add(const Message& message) {
    const bool goes_alone = !message.is_row && !options_.is_serial;
    if (goes_alone) drain();
    if (message.header_line != header_line_) {
      send_open();
      header_line_ = message.header_line;
    }
    append(message);
    note_keys(message);
    if (goes_alone) {
      drain();
    } else if (is_full() || (limits().frequency != Duration{} && Steady::now() >= due_)) {
      send_open();
    }
  }

  void append(const Message& message) {
    const bool is_first = open_messages_++ == 0;
    if (is_first) {
      due_ = Steady::now() + limits().frequency;
      open_.body = header_line_;
    }
    if (is_json()) open_.body += is_first ? R"({"payload":[)" : ",";
    open_.body += message.value;
    if (!is_json()) open_.body += '\n';
  }

  [[nodiscard]] Request take_open() {
    if (is_json()) open_.body += fmt::format(R"(],"length":{}}})", open_messages_);
    open_messages_ = 0;
    return std::exchange(open_, {});
  }

  // A refused request does not say which of its messages is at fault. The next run sends them
  // again, each alone.
  [[noreturn]] void look_for_cause(const BodyRefused& refusal) const {
    if (!options_.lone_messages || uncommitted_ == 0) throw Error{refusal.what(), refusal.fix()};
    *options_.lone_messages = uncommitted_;
    throw TransientError{fmt::format("{}, so the messages since the last commit will go one by one",
                                     refusal.what())};
  }

  void send_alone(const Message& message) try {
    header_line_ = message.header_line;
    append(message);
    requests_.send_alone(take_open().body);
    --*options_.lone_messages;
  } catch (const BodyRefused& refusal) {
    if (!message.is_row) throw Error{refusal.what(), refusal.fix()};
    *options_.lone_messages = std::max(*options_.lone_messages, lone_messages_after_refusal);
    throw RowRefused{refusal.what(), refusal.fix()};
  }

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
    if (!open_.keys.empty()) requests_.send(take_open());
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
  std::uint64_t uncommitted_ = 0;  // Messages.
  std::string header_line_;
  Deadline due_;
};

}  // namespace

std::unique_ptr<Sink> make_webhook_sink(const Receiver& receiver, const WebhookOptions& options,
                                        const std::stop_token& stop) {
  return std::make_unique<WebhookSink>(receiver, options, stop);
}

}  // namespace tailrace
