#include "base/log.h"
#include "cli/commands.h"
#include "jobs/etcd/address.h"
#include "jobs/job_store.h"

namespace tailrace::cli {

ExitStatus move_jobs(const MoveJobsArguments& arguments, const std::stop_token& /*stop*/) {
  const std::string from = store_name(arguments.from);
  const std::string to = store_name(arguments.to);
  if (std::error_code ignored;
      !etcd::Address::is_url(from) && !std::filesystem::exists(from, ignored)) {
    throw UsageError{"there is no store " + from, Fix{"give what tailrace serve had as --store"}};
  }
  const std::unique_ptr<JobStore> old_store = open_store(arguments.from, arguments.external_io_dir);
  const std::size_t count =
      tailrace::move_jobs(*old_store, *open_store(arguments.to, arguments.external_io_dir));
  log::info("moved {} job{} from {} to {}", count, count == 1 ? "" : "s", from, to);
  return done;
}

}  // namespace tailrace::cli
