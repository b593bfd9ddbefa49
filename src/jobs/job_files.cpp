// The files that jobs keep outside their store.
#include <set>

#include "base/text/text.h"
#include "jobs/job_store.h"
#include "jobs/served/job_record.h"

namespace tailrace {
namespace {

std::set<std::uint64_t> jobs_with_files(const std::filesystem::path& folder) {
  std::set<std::uint64_t> ids;
  std::error_code error;
  for (std::filesystem::directory_iterator at{folder, error}, end; at != end; at.increment(error)) {
    if (const auto id = parse_number<std::uint64_t>(at->path().filename().string()))
      ids.insert(*id);
  }
  return ids;
}

bool may_need_files(const Job& job) {
  if (job.definition.served.empty()) return true;
  const served::JobRecord record = served::JobRecord::parse(job.definition.served);
  return !served::has_ended(record.status) || served::is_unsettled(record);
}

}  // namespace

std::filesystem::path JobStore::folder_of(std::uint64_t job_id) const {
  const std::filesystem::path all = files_folder();
  return all.empty() ? all : all / std::to_string(job_id);
}

void JobStore::remove_files(std::uint64_t job_id) {
  std::error_code ignored;
  std::filesystem::remove_all(folder_of(job_id), ignored);
}

// The folder is listed first: a job is stored before it makes files, so no new one is taken for
// gone.
void JobStore::remove_stray_files() {
  std::set<std::uint64_t> stray = jobs_with_files(files_folder());
  if (stray.empty()) return;
  for (const Job& job : jobs()) {
    if (may_need_files(job)) stray.erase(job.id);
  }
  for (const std::uint64_t id : stray) remove_files(id);
}

}  // namespace tailrace
