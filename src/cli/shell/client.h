#pragma once

#include <string>
#include <string_view>

#include "jobs/service.h"

namespace tailrace::shell {

// Runs statements on a `tailrace serve`, as Service::execute does inside the server.
class Client {
 public:
  // `token` and `ca_file` may be empty. Throws UsageError for a malformed URL.
  Client(std::string_view url, std::string token, std::string ca_file);

  [[nodiscard]] const std::string& url() const { return url_; }

  // Throws the server's refusal as Error. `stream.flush()` is called at least once a second, even
  // before `begin`, and what `stream` throws ends the statement.
  Result execute(std::string_view sql, Session& session, RowStream& stream) const;

 private:
  std::string url_;
  std::string token_;
  std::string ca_file_;
};

}  // namespace tailrace::shell
