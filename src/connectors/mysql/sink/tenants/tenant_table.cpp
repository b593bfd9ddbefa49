#include "connectors/mysql/sink/tenants/tenant_table.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/progress_table.h"

namespace tailrace::mysql {

void ensure_tenant_table(Connection& target) {
  ensure_own_table(target, "tenants",
                   "(name VARBINARY(600), job_id BIGINT UNSIGNED, predicate BINARY(64) NOT NULL, "
                   "is_cut_over BOOL NOT NULL, PRIMARY KEY (name, job_id), KEY (job_id))");
}

void record_tenant(Connection& target, std::uint64_t job_id, const TableName& table,
                   const std::string& predicate) {
  target.execute(fmt::format("REPLACE INTO tailrace.tenants VALUES ({}, {}, '{}', FALSE)",
                             listed_name(table), job_id, sha256_hex(predicate)));
}

void record_tenant_cutover(Connection& target, std::uint64_t job_id) {
  target.execute(
      fmt::format("UPDATE tailrace.tenants own JOIN tailrace.tenants alike USING (name, predicate) "
                  "SET alike.is_cut_over = TRUE WHERE own.job_id = {}",
                  job_id));
}

std::vector<TenantJob> tenant_jobs(Connection& target, const TableName& table,
                                   const std::string& predicate) {
  std::vector<TenantJob> jobs;
  if (open_table(target, {"tailrace", "tenants"}) != Access::granted) return jobs;
  for (const auto& row : target.query(fmt::format(
           "SELECT job_id, predicate = '{}', is_cut_over FROM tailrace.tenants WHERE name = {}",
           sha256_hex(predicate), listed_name(table)))) {
    jobs.push_back({parse_number<std::uint64_t>(row[0]).value(), row[1] == "1", row[2] == "1"});
  }
  return jobs;
}

}  // namespace tailrace::mysql
