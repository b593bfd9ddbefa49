#pragma once

#include <atomic>

#include "copy/copy_status.h"
#include "server/guards.h"
#include "server/http/connection.h"
#include "server/net/listener.h"

namespace tailrace::migrate {

// A copy's web page and its two routes, behind the guards of `serve`.
class CopySite {
 public:
  // `status` outlives it. Throws Error.
  CopySite(const std::string& listen, CopyStatus& status);
  // If someone is watching, goes on answering for a moment, so that they learn how the copy ended.
  ~CopySite();

 private:
  void answer(http::Exchange& exchange);
  void note_watcher();

  CopyStatus& status_;
  std::optional<Guards> guards_;
  std::atomic<Deadline> watched_until_;
  http::Site site_;
  std::optional<net::Listener> listener_;
};

}  // namespace tailrace::migrate
