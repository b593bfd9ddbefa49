#pragma once

#include <string>
#include <vector>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"

// The table `tailrace.tenants` on a target says which rows of a shared table each job writes. Names
// are the target's, and `predicate` is as in tenant_rows.h.
namespace tailrace::mysql {

struct TenantJob {
  std::uint64_t job_id = 0;
  bool has_same_predicate = false;
  bool is_cut_over = false;
};

void ensure_tenant_table(Connection& target);
void record_tenant(Connection& target, std::uint64_t job_id, const TableName& table,
                   const std::string& predicate);
// The application has taken over the job's rows, whichever other jobs have written them too.
void record_tenant_cutover(Connection& target, std::uint64_t job_id);

// None if this user may not see them.
[[nodiscard]] std::vector<TenantJob> tenant_jobs(Connection& target, const TableName& table,
                                                 const std::string& predicate);

}  // namespace tailrace::mysql
