#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "lake/table/contents.h"

// Old snapshots leave the table with one of our commits, and their files go after it.
namespace tailrace::lake {

struct Expiry {
  std::vector<std::int64_t> snapshots;
  std::vector<std::string> manifest_lists;  // For Progress::expired.
};

// For a commit at `now_ms`, after which at most `kept` snapshots of the main branch are to be left.
[[nodiscard]] Expiry plan_expiry(const Metadata& table, std::uint64_t kept, std::int64_t now_ms);

// Removes the files that only the snapshots in the table's Progress::expired had. May be repeated.
void remove_expired(const std::shared_ptr<Files>& files, const Metadata& table,
                    const Contents& current);

// All that a snapshot with those contents needs.
[[nodiscard]] std::set<std::string> files_in(const Snapshot& snapshot, const Contents& contents);

}  // namespace tailrace::lake
