#include "jobs/etcd/gateway.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/io/file.h"

namespace tailrace::etcd {
namespace {

using namespace std::chrono_literals;

constexpr Duration election_time = 3s;
constexpr Duration pause_between_rounds = 100ms;
constexpr std::size_t max_idle_connections = 16;

// The member does not know our token: it has expired, or another member gave it.
class LoginNeeded : public Error {
 public:
  using Error::Error;
};

std::string pem_in(const std::string& path) {
  if (path.empty()) return "";
  const File file{path, O_RDONLY};
  std::string text(file.size(), '\0');
  text.resize(file.read_at(0, text.data(), text.size()));
  return text;
}

// etcd 3.4 gives several of these one status code, so they are told apart by their text.
[[noreturn]] void throw_refusal(const std::string& words) {
  const auto says = [&](std::string_view part) { return words.find(part) != std::string::npos; };
  const Fix login{"give the URL a user whose role may read and write the prefix, and its password"};
  if (says("invalid auth token") || says("user name is empty") || says("auth store is old")) {
    throw LoginNeeded{words, login};
  }
  if (says("authentication") || says("permission denied")) throw Error{words, login};
  if (says("CommonName")) {
    throw Error{words, Fix{"with a login, use a client certificate that has no common name"}};
  }
  if (says("too large") || says("larger than max")) {
    throw Error{words, Fix{"raise etcd's --max-request-bytes, or give the job fewer tables"}};
  }
  if (says("space exceeded")) {
    throw TransientError{words, Fix{"compact and defragment etcd, disarm its alarm, and run it "
                                    "with --auto-compaction-retention=5m"}};
  }
  throw TransientError{words};
}

// A stream's errors come wrapped in `error`. Other errors have only `message` since etcd 3.6.
[[noreturn]] void throw_error_in(const Gateway::Message& message, std::string otherwise) {
  const boost::json::value* wrapped = message.if_contains("error");
  const boost::json::value* words =
      (wrapped != nullptr && wrapped->is_object() ? wrapped->get_object() : message)
          .if_contains("message");
  if (words == nullptr) words = wrapped;
  throw_refusal(words != nullptr && words->is_string() ? words->get_string().c_str()
                                                       : std::move(otherwise));
}

// The messages of a stream come wrapped.
Gateway::Message message_in(Bytes text) {
  boost::json::error_code malformed;
  boost::json::value parsed = boost::json::parse(text, malformed);
  if (malformed || !parsed.is_object()) {
    if (text.starts_with("CommonName")) throw_refusal("it refuses a certificate's CommonName");
    throw TransientError{"its answer is not etcd's",
                         Fix{"give etcd's client port, with etcds:// if it uses TLS; in etcd 3.4's "
                             "--config-file, set enable-grpc-gateway: true"}};
  }
  Gateway::Message& message = parsed.get_object();
  if (message.contains("error")) throw_error_in(message, "error");
  boost::json::value* result = message.if_contains("result");
  return std::move(result != nullptr && result->is_object() ? result->get_object() : message);
}

class MessageLines final : public HttpReceiver {
 public:
  MessageLines(const std::function<void(const Gateway::Message&)>& take,
               const std::function<void()>& check)
      : take_{take}, check_{check} {}

  void receive(Bytes bytes) override {
    for (std::size_t end = 0; (end = bytes.find('\n')) != Bytes::npos;) {
      line_ += bytes.substr(0, end);
      bytes.remove_prefix(end + 1);
      end_line();
    }
    line_ += bytes;
  }
  void tick() override { check_(); }

  void end_line() {
    if (!line_.empty()) take_(message_in(std::exchange(line_, {})));
  }

 private:
  const std::function<void(const Gateway::Message&)>& take_;
  const std::function<void()>& check_;
  std::string line_;
};

}  // namespace

Gateway::Gateway(Address address)
    : address_{std::move(address)},
      tls_{.ca = pem_in(address_.ca_file),
           .certificate = pem_in(address_.certificate_file),
           .key = pem_in(address_.key_file)} {}

Gateway::Message Gateway::call(std::string_view path, const Message& request, Duration timeout) {
  const std::string body = boost::json::serialize(request);
  const Deadline last_round = Steady::now() + election_time;
  for (std::size_t tries = 1;; ++tries) {
    const std::size_t turn = turn_;
    const Deadline deadline = Steady::now() + timeout;
    std::optional<Message> answer;
    // Time out only at the second late check: an answer may have come while we were frozen.
    const auto check = [&, was_late = false]() mutable {
      if (std::exchange(was_late, Steady::now() > deadline) && !answer) {
        throw TransientError{"no answer in time"};
      }
    };
    try {
      exchange(path, body, {turn, [&](const Message& message) { answer = message; }, check});
      if (answer) return std::move(*answer);
      throw TransientError{"an empty answer"};
    } catch (const TransientError& error) {
      try_next_member(turn);
      if (tries % address_.endpoints.size() != 0) continue;
      if (Steady::now() > last_round) {
        throw TransientError{
            fmt::format("the store {} is not available: {}", address_.name(), error.what()),
            error.fix().text.empty() ? Fix{"check that most of etcd's members are up and in reach"}
                                     : error.fix()};
      }
      sleep_for(pause_between_rounds, {});
    } catch (const HttpUntrusted& error) {
      throw Error{fmt::format("the store {} is not trusted: {}", address_.name(), error.what()),
                  Fix{"give ssl-ca=FILE, and hosts that etcd's certificates name"}};
    } catch (const Error& error) {
      throw Error{fmt::format("the store {} refuses: {}", address_.name(), error.what()),
                  error.fix()};
    }
  }
}

void Gateway::follow(std::string_view path, const Message& request, const std::stop_token& stop,
                     const std::function<void(const Message&)>& take) {
  const std::size_t turn = turn_;
  const auto check = [&] {
    if (stop.stop_requested()) throw Stopped{};
    if (turn_ != turn) throw TransientError{"its member does not answer"};
  };
  exchange(path, boost::json::serialize(request), {turn, take, check});
  throw TransientError{"its member has ended the stream"};
}

// When several calls fail at the same member, only the first advances the turn.
void Gateway::try_next_member(std::size_t turn) { turn_.compare_exchange_strong(turn, turn + 1); }

void Gateway::exchange(std::string_view path, const std::string& body, const Exchange& how) {
  std::unique_lock lock{mutex_};
  const std::string token = token_;
  lock.unlock();
  if (address_.user.empty()) return post(path, body, "", how);
  try {
    if (!token.empty()) return post(path, body, token, how);
  } catch (const LoginNeeded&) {  // NOLINT(bugprone-empty-catch): once more, with a new token.
  }
  try {
    post(path, body, log_in(how), how);
  } catch (const LoginNeeded& error) {
    throw TransientError{error.what()};  // The users have just been changed.
  }
}

std::string Gateway::log_in(const Exchange& how) {
  std::string token;
  const auto take = [&](const Message& answer) { token = answer.at("token").as_string(); };
  const Message login{{"name", address_.user}, {"password", address_.password}};
  post("auth/authenticate", boost::json::serialize(login), "", {how.turn, take, how.check});
  const std::lock_guard lock{mutex_};
  return token_ = token;
}

void Gateway::post(std::string_view path, const std::string& body, const std::string& token,
                   const Exchange& how) {
  std::unique_lock lock{mutex_};
  if (idle_.empty()) idle_.push_back(std::make_unique<HttpClient>(std::stop_token{}, tls_));
  std::unique_ptr<HttpClient> client = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();

  const Endpoint& member = address_.endpoints[how.turn % address_.endpoints.size()];
  MessageLines lines{how.take, how.check};
  HttpRequest request{
      .method = "POST",
      .url =
          fmt::format("http{}://{}/v3/{}", address_.is_encrypted ? "s" : "", member.text(), path),
      // A member that is cut off from its leader then says so, and ends its watches.
      .headers = {{"grpc-metadata-hasleader", "true"}},
      .body = body,
      .receiver = &lines};
  if (!token.empty()) request.headers["authorization"] = token;
  const HttpResponse response = client->send(request);
  if (response.status != 200) {
    throw_error_in(message_in(response.body), fmt::format("HTTP status {}", response.status));
  }
  lines.end_line();
  lock.lock();
  if (idle_.size() < max_idle_connections) idle_.push_back(std::move(client));
}

}  // namespace tailrace::etcd
