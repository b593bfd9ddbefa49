#include "jobs/job_store.h"

#include <fmt/core.h>

#include <random>

#include "base/text/typed_text.h"
#include "jobs/etcd/etcd_store.h"
#include "jobs/membership.h"
#include "jobs/sqlite/sqlite_store.h"

namespace tailrace {

std::unique_ptr<Membership> JobStore::enrol(const std::string& /*name*/) { return nullptr; }

std::uint64_t random_job_id() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>{1, (std::uint64_t{1} << 53) - 1}(random);
}

Error same_identity(const Job& restored) {
  return Error{fmt::format("the store already has a job like job {}", restored.id),
               Fix{"move the jobs to a new store"}};
}

std::string store_name(const std::string& location) {
  if (etcd::Address::is_url(location)) return etcd::Address::parse(location).name();
  // Taken for a file name, a mistyped URL would start a server that is in no cluster.
  const bool is_typo = location.starts_with("etcd:") || location.starts_with("etcds:");
  if (!is_typo && !may_hold_secret(location)) return location;
  throw UsageError{"the store is a URL, but not etcd's",
                   Fix{"give a file's path, or etcd://host:2379"}};
}

std::unique_ptr<JobStore> open_store(const std::string& location,
                                     const std::filesystem::path& external_io_dir) {
  if (etcd::Address::is_url(location))
    return open_etcd_store(etcd::Address::parse(location), external_io_dir);
  return open_sqlite_store(store_name(location));
}

}  // namespace tailrace
