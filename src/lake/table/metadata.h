#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lake/catalog/catalog.h"
#include "lake/table/layout.h"

namespace tailrace::lake {

struct Snapshot {
  std::int64_t id = 0;
  std::optional<std::int64_t> parent;
  std::int64_t sequence = 0;
  std::int64_t time_ms = 0;
  std::string operation;
  std::string manifest_list;
};

// What a feed keeps in the table's properties, with each snapshot that it makes. A snapshot's own
// summary would be lost when another engine expires it. docs/iceberg.md has the format.
struct Progress {
  static constexpr const char* property = "tailrace.progress";

  std::uint64_t job = 0;
  std::uint64_t batch = 0;  // Counts the commits that have changed rows.
  std::uint64_t round = 0;  // Counts all commits.
  std::string step;         // The last that was published.
  std::int64_t snapshot = 0;
  std::int64_t sequence = 0;
  std::vector<int> key;
  int last_id = 0;  // Files may have a column that came and went in one batch, and so in no schema.
  std::string layout;  // As `digest_of` gives it.
  std::string position;
  // The manifest lists of the snapshots that this commit has expired, oldest first, and of the
  // next.
  std::vector<std::string> expired;

  [[nodiscard]] std::string text() const;
};

[[nodiscard]] std::string digest_of(const Layout& layout);

// The parts of a table's metadata that we use.
struct Metadata {
  // Throws Error for a table that is malformed, partitioned or of another format.
  explicit Metadata(const LoadedTable& table);

  [[nodiscard]] const Snapshot* find(std::optional<std::int64_t> id) const;
  // The current snapshot and those before it, newest first, as far as they are still there.
  [[nodiscard]] std::vector<const Snapshot*> history() const;

  std::string uuid;
  std::string location;  // Without a last slash.
  int spec_id = 0;
  int last_column_id = 0;
  int last_used_id = 0;  // By any schema or file.
  std::int64_t last_sequence = 0;
  std::int64_t last_updated_ms = 0;
  bool may_delete_files = true;

  int schema_id = 0;
  std::map<int, boost::json::object> schemas;
  std::optional<Layout> layout;  // Unset if a column has a type that we do not write.

  std::optional<std::int64_t> current;
  std::map<std::int64_t, Snapshot> snapshots;
  std::vector<std::int64_t> pinned;  // By tags and other branches.
  std::optional<Progress> progress;
};

// What has become of the rows since a feed's last commit.
enum class Lineage {
  intact,   // They are as the feed left them, although they may have been compacted.
  unknown,  // Snapshots in between have been expired.
  written,
  rolled_back,
  altered,
};

// Only for a table that has `progress`.
[[nodiscard]] Lineage lineage_of(const Metadata& table);

}  // namespace tailrace::lake
