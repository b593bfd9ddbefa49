#pragma once

#include <memory>

#include "jobs/etcd/address.h"
#include "jobs/job_store.h"

namespace tailrace {

// Throws TransientError while etcd is not available, as any call of the store may, and Error for a
// store of a newer format. Jobs keep files in `external_io_dir`, if it is given. docs/cluster.md
// describes it.
[[nodiscard]] std::unique_ptr<JobStore> open_etcd_store(
    etcd::Address address, const std::filesystem::path& external_io_dir = {});

}  // namespace tailrace
