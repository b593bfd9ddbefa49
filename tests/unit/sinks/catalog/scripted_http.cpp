#include "sinks/catalog/scripted_http.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <utility>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {

ScriptedHttp::ScriptedHttp()
    : listener_{File::adopt(::socket(AF_INET, SOCK_STREAM, 0), "a socket")} {
  sockaddr_in local{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof local;
  auto* generic = reinterpret_cast<sockaddr*>(&local);
  EXPECT_EQ(::bind(listener_.descriptor(), generic, size), 0);
  ::listen(listener_.descriptor(), SOMAXCONN);
  ::getsockname(listener_.descriptor(), generic, &size);
  address = fmt::format("127.0.0.1:{}", ntohs(local.sin_port));
  acceptor_ = std::jthread{[this] { accept_all(); }};
}

ScriptedHttp::~ScriptedHttp() {
  ::shutdown(listener_.descriptor(), SHUT_RDWR);
  acceptor_.join();
  for (const Step& step : script_) ADD_FAILURE() << "never asked: " << step.line;
}

void ScriptedHttp::expect(std::string line, int status, std::string body) {
  const std::lock_guard lock{mutex_};
  script_.push_back({std::move(line), status, std::move(body)});
}

ScriptedHttp::Request ScriptedHttp::last(std::size_t skipped) {
  const std::lock_guard lock{mutex_};
  return requests_.at(requests_.size() - 1 - skipped);
}

void ScriptedHttp::accept_all() {
  std::deque<File> connections;
  std::vector<std::jthread> threads;
  for (int accepted = 0; (accepted = ::accept(listener_.descriptor(), nullptr, nullptr)) >= 0;) {
    const File& connection = connections.emplace_back(File::adopt(accepted, "a connection"));
    threads.emplace_back([this, &connection] { serve(connection); });
  }
  for (const File& connection : connections) ::shutdown(connection.descriptor(), SHUT_RDWR);
}

void ScriptedHttp::serve(const File& connection) {
  const int descriptor = connection.descriptor();
  for (;;) {
    std::string head;
    for (char c = 0; !head.ends_with("\r\n\r\n"); head += c) {
      if (::recv(descriptor, &c, 1, 0) != 1) return;
    }
    Request request;
    for (const std::string_view line : split(head, '\n')) {
      const Cut header = tailrace::cut(line, ':');
      request.headers[lower_case(header.before)] = trim(header.after.value_or(""));
    }
    request.body.resize(parse_number<std::size_t>(request.headers["content-length"]).value_or(0));
    if (!request.body.empty()) {
      ::recv(descriptor, request.body.data(), request.body.size(), MSG_WAITALL);
    }
    const Step step = next_step(head.substr(0, head.find(" HTTP/")), std::move(request));
    if (step.status == cut) break;
    const std::string answer = fmt::format("HTTP/1.1 {} X\r\ncontent-length: {}\r\n\r\n{}",
                                           step.status, step.body.size(), step.body);
    ::send(descriptor, answer.data(), answer.size(), MSG_NOSIGNAL);
  }
  ::shutdown(descriptor, SHUT_RDWR);
}

ScriptedHttp::Step ScriptedHttp::next_step(const std::string& line, Request request) {
  const std::lock_guard lock{mutex_};
  requests_.push_back(std::move(request));
  if (script_.empty() || script_.front().line != line) {
    ADD_FAILURE() << "not expected: " << line;
    return {line, 400, ""};
  }
  Step step = std::move(script_.front());
  script_.pop_front();
  return step;
}

}  // namespace tailrace
