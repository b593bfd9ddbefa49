#include "lake/sink/expiry.h"

#include <algorithm>

namespace tailrace::lake {
namespace {

// Counted from when a snapshot stopped being the current one. It is Iceberg's own default.
constexpr std::int64_t longest_kept_ms = std::int64_t{5} * 24 * 3600 * 1000;
constexpr std::size_t most_expired_at_once = 20;

// One spelling of each URI: engines differ in their schemes, and in the slashes after those.
std::string_view place_in(std::string_view uri) {
  if (!uri.starts_with('/')) uri.remove_prefix(uri.find(':') + 1);
  return uri.substr(std::min(uri.find_first_not_of('/'), uri.size()));
}

// The manifests that `next` no longer has, and the files that it says it has removed.
std::vector<std::string> dropped_between(Files& files, const std::vector<Manifest>& old,
                                         const std::vector<Manifest>& next) {
  std::vector<std::string> dropped;
  for (Manifest manifest : next) {
    if (std::ranges::count(old, manifest.path, &Manifest::path) != 0) continue;
    read_entries(files, manifest);
    for (const ManifestEntry& entry : manifest.entries) {
      if (!entry.is_live()) dropped.push_back(entry.file.path);
    }
  }
  for (const Manifest& manifest : old) {
    if (std::ranges::count(next, manifest.path, &Manifest::path) == 0)
      dropped.push_back(manifest.path);
  }
  return dropped;
}

}  // namespace

Expiry plan_expiry(const Metadata& table, std::uint64_t kept, std::int64_t now_ms) {
  const std::vector<const Snapshot*> history = table.history();
  if (!table.may_delete_files || history.empty()) return {};
  const auto is_pinned = [&](std::int64_t id) { return std::ranges::count(table.pinned, id) != 0; };
  Expiry expiry;
  std::size_t oldest = history.size() - 1;
  for (; oldest > 0 && expiry.manifest_lists.size() < most_expired_at_once; --oldest) {
    if (oldest + 1 < kept && now_ms - history[oldest - 1]->time_ms < longest_kept_ms) break;
    expiry.manifest_lists.push_back(history[oldest]->manifest_list);
    if (!is_pinned(history[oldest]->id)) expiry.snapshots.push_back(history[oldest]->id);
  }
  if (expiry.manifest_lists.empty()) return {};
  expiry.manifest_lists.push_back(history[oldest]->manifest_list);
  // Those that a rollback has left aside may share the files that now go.
  for (const auto& [id, snapshot] : table.snapshots) {
    if (snapshot.sequence < history[oldest]->sequence && !is_pinned(id) &&
        std::ranges::count(history, &snapshot) == 0)
      expiry.snapshots.push_back(id);
  }
  return expiry;
}

std::set<std::string> files_in(const Snapshot& snapshot, const Contents& contents) {
  std::set<std::string> uris{snapshot.manifest_list};
  for (const Contents::ManifestPtr& manifest : contents.manifests()) {
    uris.insert(manifest->path);
    for (const ManifestEntry& entry : manifest->entries) {
      if (entry.is_live()) uris.insert(entry.file.path);
    }
  }
  return uris;
}

void remove_expired(const std::shared_ptr<Files>& files, const Metadata& table,
                    const Contents& current) {
  const std::vector<std::string>& lists = table.progress.value().expired;
  if (lists.empty() || !table.may_delete_files || lineage_of(table) != Lineage::intact) return;
  std::set<std::string> needed = files_in(*table.find(table.current), current);
  for (const std::int64_t id : table.pinned) {
    const Snapshot* snapshot = table.find(id);
    if (snapshot == nullptr) continue;
    Contents pinned;
    pinned.load(files, snapshot);
    needed.merge(files_in(*snapshot, pinned));
  }
  const std::string own_folder = std::string{place_in(table.location)} + '/';
  // A list goes after all that it leads to, so that a second try finds what the first has left.
  for (std::size_t i = 0; i + 1 < lists.size(); ++i) {
    try {
      const std::vector<Manifest> old = read_manifest_list(*files, lists[i]);
      std::vector<std::string> dropped =
          dropped_between(*files, old, read_manifest_list(*files, lists[i + 1]));
      dropped.push_back(lists[i]);
      for (const std::string& uri : dropped) {
        // A file that someone has added from elsewhere is not the table's to remove.
        if (!needed.contains(uri) && place_in(uri).starts_with(own_folder) &&
            uri.find("/../") == std::string::npos)
          files->remove(uri);
      }
    } catch (const BadFile&) {  // NOLINT(bugprone-empty-catch): that has been done.
    }
  }
}

}  // namespace tailrace::lake
