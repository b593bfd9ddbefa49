#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/io/file.h"

namespace tailrace {

// An HTTP server on loopback that gives the answers of a script, in order. A request that the
// script does not expect fails the test, and so does an answer that is left over.
class ScriptedHttp {
 public:
  static constexpr int cut = 0;  // As a status: the connection is closed instead.

  struct Request {
    std::map<std::string, std::string> headers;  // Names in lower case.
    std::string body;
  };

  ScriptedHttp();
  ~ScriptedHttp();

  // `line` is like `GET /path?query`.
  void expect(std::string line, int status, std::string body = "");
  [[nodiscard]] Request last(std::size_t skipped = 0);

  std::string address;  // The host and the port.

 private:
  struct Step {
    std::string line;
    int status;
    std::string body;
  };

  void accept_all();
  void serve(const File& connection);
  Step next_step(const std::string& line, Request request);

  File listener_;
  std::mutex mutex_;
  std::deque<Step> script_;
  std::vector<Request> requests_;
  std::jthread acceptor_;
};

}  // namespace tailrace
