#pragma once

#include <atomic>
#include <mutex>

#include "server/guards.h"
#include "server/http/connection.h"
#include "server/net/listener.h"

namespace tailrace::migrate {

struct CopyReport {
  struct Table {
    std::string source;
    std::string target;
    std::string_view state;
    std::uint64_t rows = 0;  // Copied or compared, as the state has it.
    std::uint64_t estimated_rows = 0;
    std::optional<double> seconds_left;
    std::size_t differences = 0;
  };

  std::string source;
  std::string target;
  std::string_view stage = "starting";
  bool is_ready = false;
  std::optional<Error> refusal;  // Why this run will not cut over, however ready.
  double lag_seconds = 0;
  std::string error;
  std::vector<Table> tables;
};

// A copy's web page and its two routes, behind the guards of `serve`.
class CopySite {
 public:
  // Throws Error.
  explicit CopySite(const std::string& listen);

  void show(CopyReport report);
  // Whether the button has been pressed since the last call.
  [[nodiscard]] bool take_request() { return is_requested_.exchange(false); }

 private:
  void answer(http::Exchange& exchange);

  std::optional<Guards> guards_;
  std::mutex mutex_;
  CopyReport report_;
  std::atomic<bool> is_requested_ = false;
  http::Site site_;
  std::optional<net::Listener> listener_;
};

}  // namespace tailrace::migrate
