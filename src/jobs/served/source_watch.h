#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "jobs/served/connections.h"

namespace tailrace::served {

// Asks each source now and then whether it is up and how long it keeps its log, so that reports
// never have to wait for a source. Safe from any thread.
class SourceWatch {
 public:
  explicit SourceWatch(const Connections& connections);

  [[nodiscard]] std::vector<SourceReport> reports() const;
  void refresh();

 private:
  void watch(const std::stop_token& stop);
  [[nodiscard]] SourceReport probe(const std::string& name, const std::stop_token& stop) const;

  const Connections& connections_;
  mutable std::mutex mutex_;
  std::condition_variable_any asked_;
  bool is_asked_ = false;
  std::map<std::string, SourceReport> reports_;
  std::jthread thread_;
};

}  // namespace tailrace::served
