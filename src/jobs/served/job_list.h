#pragma once

#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "jobs/served/job.h"

namespace tailrace::served {

// A store's served jobs. Starts those that were running, and samples them. Safe from any thread.
class JobList {
 public:
  JobList(JobStore& store, const Connections& connections);
  ~JobList();

  // Checks the feed against its source and its sink, and starts it. A failure leaves no job.
  [[nodiscard]] std::uint64_t create(const Changefeed& feed, const std::string& sink_uri,
                                     const std::string& source_name, Source& source,
                                     const std::stop_token& stop);

  // Oldest first.
  [[nodiscard]] std::vector<std::shared_ptr<ServedJob>> all() const;
  [[nodiscard]] std::shared_ptr<ServedJob> find(std::uint64_t id) const;
  // Throws UsageError if there is none.
  [[nodiscard]] std::shared_ptr<ServedJob> get(std::uint64_t id) const;

 private:
  void add(const Job& stored);
  void check_room_for(const Changefeed& feed) const;
  void keep_house(const std::stop_token& stop);
  void forget_old_jobs();

  JobStore& store_;
  const Connections& connections_;
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<ServedJob>> jobs_;
  std::jthread housekeeper_;
};

}  // namespace tailrace::served
