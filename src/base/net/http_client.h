#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "base/bytes.h"
#include "base/error.h"
#include "base/workers/wait.h"

namespace tailrace {

// Names are in lower case.
using HttpHeaders = std::map<std::string, std::string, std::less<>>;

// Takes the body of a 200 as it comes, whatever its size. What a call throws, `send` throws.
class HttpReceiver {
 public:
  virtual ~HttpReceiver() = default;

  virtual void receive(Bytes bytes) = 0;
  // After what has arrived, after a signal, and otherwise once a second.
  virtual void tick() = 0;
};

// No connection was made, so nothing was sent.
class HttpUnreachable : public TransientError {
 public:
  using TransientError::TransientError;
};

class HttpUntrusted : public Error {
 public:
  using Error::Error;
};

// Certificates and keys are PEM text.
struct TlsSettings {
  std::string ca_file;  // Either of these two replaces the system's authorities.
  std::string ca;
  std::string certificate;
  std::string key;
  bool skips_verification = false;
};

struct HttpRequest {
  std::string method;
  std::string url;  // Sent as it is, so already percent-encoded.
  HttpHeaders headers;
  Bytes body;
  // How long connecting may take, and how long no byte may move after that.
  Duration timeout = std::chrono::seconds{30};
  // With a receiver, `timeout` is only for connecting.
  HttpReceiver* receiver = nullptr;
  bool wants_body = true;
  bool only_connects = false;  // Nothing is sent, and the status is 0.
  bool skips_proxy = false;    // A metadata service is on this machine's own link.
  std::size_t max_answer_bytes = 4 << 20;
};

struct HttpResponse {
  int status = 0;
  HttpHeaders headers;
  std::string body;
  // More than 1 if a kept connection died and the request went out again on a new one. The
  // server may have acted on each.
  int times_sent = 0;
};

// Sends one request at a time, keeping the connection between them. Follows no redirect, since
// that would hand credentials to whoever it names. A proxy from the environment is never used for
// loopback. Used from one thread.
class HttpClient {
 public:
  // After a stop, requests that keep moving still finish, so that a last commit can.
  static constexpr std::chrono::seconds silence_after_stop{2};

  explicit HttpClient(std::stop_token stop, TlsSettings tls = {});

  // Returns an answer of any status. Throws TransientError if none came, Error for an untrusted
  // certificate, an outsized answer or a line break in a header, and Stopped. No error quotes the
  // path, a header's value or a body.
  [[nodiscard]] HttpResponse send(const HttpRequest& request);

 private:
  std::stop_token stop_;
  TlsSettings tls_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

// The wait that a Retry-After header asks for, in seconds or as a date. Zero without one.
[[nodiscard]] Duration retry_after(const HttpResponse& response);

}  // namespace tailrace
