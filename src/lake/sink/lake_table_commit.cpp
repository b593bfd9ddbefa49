// How an Edit becomes a snapshot.
#include <algorithm>
#include <boost/json.hpp>
#include <chrono>

#include "base/crash_point.h"
#include "base/text/text.h"
#include "connectors/storage/file_names.h"
#include "lake/sink/expiry.h"
#include "lake/sink/lake_table.h"

namespace tailrace::lake {
namespace {

namespace json = boost::json;

// Smaller manifests are merged into each new one, so that a query has few to open.
constexpr std::ptrdiff_t full_manifest_files = 256;

// Files and rows, by what a snapshot does with them.
struct Tally {
  std::uint64_t data_files = 0, records = 0, delete_files = 0, deletes = 0, bytes = 0;

  void add(const ContentFile& file) {
    const bool is_data = file.content == ContentFile::Content::data;
    ++(is_data ? data_files : delete_files);
    (is_data ? records : deletes) += file.rows;
    bytes += file.bytes;
  }
};

json::object summary_of(const Edit& edit, const std::vector<Contents::ManifestPtr>& manifests,
                        std::int64_t snapshot_id, const Progress& progress) {
  Tally added;
  Tally removed;
  Tally total;
  for (const Contents::ManifestPtr& manifest : manifests) {
    for (const ManifestEntry& entry : manifest->entries) {
      if (entry.is_live()) total.add(entry.file);
      if (entry.snapshot_id == snapshot_id) (entry.is_live() ? added : removed).add(entry.file);
    }
  }
  const bool removes_rows = added.delete_files + removed.data_files != 0;
  json::object summary{{"operation", edit.step.empty()       ? "replace"
                                     : !removes_rows         ? "append"
                                     : added.data_files == 0 ? "delete"
                                                             : "overwrite"}};
  const std::pair<const char*, std::uint64_t> counters[] = {
      {"added-data-files", added.data_files},
      {"added-records", added.records},
      {"added-delete-files", added.delete_files},
      {"added-position-deletes", added.deletes},
      {"added-files-size", added.bytes},
      {"deleted-data-files", removed.data_files},
      {"deleted-records", removed.records},
      {"removed-delete-files", removed.delete_files},
      {"removed-position-deletes", removed.deletes},
      {"removed-files-size", removed.bytes},
      {"total-data-files", total.data_files},
      {"total-records", total.records},
      {"total-delete-files", total.delete_files},
      {"total-position-deletes", total.deletes},
      {"total-equality-deletes", 0},
      {"total-files-size", total.bytes},
      {"tailrace.job", progress.job},
      {"tailrace.batch", progress.batch}};
  for (const auto& [name, count] : counters) {
    if (count != 0 || std::string_view{name}.starts_with("total"))
      summary[name] = std::to_string(count);
  }
  if (!progress.position.empty()) summary["tailrace.position"] = progress.position;
  return summary;
}

// A catalog gives a schema that it has had before its old id, and so must we.
json::object schema_for(const Layout& layout, const Metadata& table, json::array& updates) {
  const auto is_it = [&, wanted = layout.schema()](const json::object& schema) {
    try {
      const json::value* key = schema.if_contains("identifier-field-ids");
      const std::vector<int> ids =
          key ? json::value_to<std::vector<int>>(*key) : std::vector<int>{};
      const bool has_key = wanted.contains("identifier-field-ids");
      return (has_key ? std::ranges::is_permutation(ids, layout.key) : ids.empty()) &&
             Layout::parse(schema, layout.key, 0).schema() == wanted;
    } catch (const DecodeError&) {
      return false;
    }
  };
  if (is_it(table.schemas.at(table.schema_id))) return table.schemas.at(table.schema_id);
  for (const auto& [id, schema] : table.schemas) {
    if (!is_it(schema)) continue;
    updates.push_back(json::object{{"action", "set-current-schema"}, {"schema-id", id}});
    return schema;
  }
  json::object schema = layout.schema();
  schema["schema-id"] = table.schemas.rbegin()->first + 1;
  updates.push_back(
      json::object{{"action", "add-schema"},
                   {"schema", schema},
                   {"last-column-id", std::max(layout.last_id, table.last_column_id)}});
  updates.push_back(json::object{{"action", "set-current-schema"}, {"schema-id", -1}});
  return schema;
}

json::array requirements_of(const Metadata& table) {
  return {
      json::object{{"type", "assert-table-uuid"}, {"uuid", table.uuid}},
      json::object{{"type", "assert-ref-snapshot-id"},
                   {"ref", "main"},
                   {"snapshot-id", table.current ? json::value(*table.current) : nullptr}},
      json::object{{"type", "assert-current-schema-id"}, {"current-schema-id", table.schema_id}},
      json::object{{"type", "assert-last-assigned-field-id"},
                   {"last-assigned-field-id", table.last_column_id}}};
}

Snapshot next_snapshot(const Metadata& table) {
  const auto now =
      std::chrono::time_point_cast<std::chrono::milliseconds>(std::chrono::system_clock::now());
  // Engines refuse a history whose times go back.
  return {.id = static_cast<std::int64_t>(
              parse_number<std::uint64_t>(random_id(), 16).value() >> 1 | 1),
          .parent = table.current,
          .sequence = table.last_sequence + 1,
          .time_ms = std::max(now.time_since_epoch().count(), table.last_updated_ms + 1)};
}

Progress next_progress(const Metadata& table, const Edit& edit, const Snapshot& snapshot,
                       std::uint64_t job) {
  Progress progress = table.progress.value_or(Progress{});
  progress.job = job;
  ++progress.round;
  progress.snapshot = snapshot.id;
  progress.sequence = snapshot.sequence;
  progress.key = edit.layout.key;
  progress.last_id = std::max(edit.layout.last_id, table.last_used_id);
  progress.layout = digest_of(edit.layout);
  if (edit.step.empty()) return progress;
  ++progress.batch;
  progress.step = edit.step;
  progress.position = edit.position;
  return progress;
}

}  // namespace

std::vector<Contents::ManifestPtr> LakeTable::write_manifests(const Edit& edit,
                                                              const Snapshot& snapshot,
                                                              const json::object& schema) {
  using enum ManifestEntry::Status;
  const auto is_removed = [&](const ManifestEntry& entry) {
    return entry.is_live() && edit.removed.contains(entry.file.path);
  };
  std::vector<Contents::ManifestPtr> manifests;
  for (const bool has_deletes : {false, true}) {
    Manifest next{.spec_id = metadata().spec_id,
                  .has_deletes = has_deletes,
                  .sequence = snapshot.sequence,
                  .snapshot_id = snapshot.id};
    for (const ContentFile& file : edit.added) {
      if ((file.content != ContentFile::Content::data) == has_deletes)
        next.entries.push_back({added, snapshot.id, snapshot.sequence, snapshot.sequence, file});
    }
    const bool adds = !next.entries.empty();
    for (const Contents::ManifestPtr& old : contents_.manifests()) {
      if (old->has_deletes != has_deletes) continue;
      const auto live = std::ranges::count_if(old->entries, &ManifestEntry::is_live);
      if (live != 0 && (!adds || live >= full_manifest_files) &&
          std::ranges::none_of(old->entries, is_removed)) {
        manifests.push_back(old);
        continue;
      }
      for (const ManifestEntry& entry : old->entries) {
        if (!entry.is_live()) continue;
        ManifestEntry& carried = next.entries.emplace_back(entry);
        carried.status = is_removed(entry) ? deleted : existing;
        if (carried.status == deleted) carried.snapshot_id = snapshot.id;
      }
    }
    if (next.entries.empty()) continue;
    const std::string bytes = manifest_file(next, schema);
    next.path = write_metadata_file("-m0.avro", bytes);
    next.bytes = bytes.size();
    manifests.push_back(std::make_shared<const Manifest>(std::move(next)));
  }
  return manifests;
}

bool LakeTable::commit(const Edit& edit) {
  const Metadata& table = metadata();
  json::array updates;
  const json::object schema = schema_for(edit.layout, table, updates);
  Snapshot snapshot = next_snapshot(table);
  std::vector<Contents::ManifestPtr> manifests = write_manifests(edit, snapshot, schema);
  std::vector<const Manifest*> listed;
  listed.reserve(manifests.size());
  for (const Contents::ManifestPtr& manifest : manifests) listed.push_back(manifest.get());
  snapshot.manifest_list =
      write_metadata_file(".avro", manifest_list_file(listed, snapshot.id, snapshot.sequence));

  const Expiry expiry = run_.options.has_upkeep
                            ? plan_expiry(table, run_.options.kept_snapshots, snapshot.time_ms)
                            : Expiry{};
  Progress progress = next_progress(table, edit, snapshot, run_.job);
  progress.expired = expiry.manifest_lists;
  json::object record{{"snapshot-id", snapshot.id},
                      {"sequence-number", snapshot.sequence},
                      {"timestamp-ms", snapshot.time_ms},
                      {"manifest-list", snapshot.manifest_list},
                      {"schema-id", schema.at("schema-id")},
                      {"summary", summary_of(edit, manifests, snapshot.id, progress)}};
  if (snapshot.parent) record["parent-snapshot-id"] = *snapshot.parent;
  updates.push_back(json::object{{"action", "add-snapshot"}, {"snapshot", std::move(record)}});
  updates.push_back(json::object{{"action", "set-snapshot-ref"},
                                 {"ref-name", "main"},
                                 {"type", "branch"},
                                 {"snapshot-id", snapshot.id}});
  updates.push_back(json::object{{"action", "set-properties"},
                                 {"updates", json::object{{Progress::property, progress.text()}}}});
  // Some catalogs take only one in each update.
  for (const std::int64_t id : expiry.snapshots)
    updates.push_back(
        json::object{{"action", "remove-snapshots"}, {"snapshot-ids", json::array{id}}});

  files().sync();
  crash_point(edit.step.empty() ? "during-compaction" : "before-commit");
  std::optional<LoadedTable> committed =
      run_.catalog->commit(loaded_, requirements_of(table), updates);
  if (!committed) return false;
  take(std::move(*committed));
  contents_.adopt(snapshot.manifest_list, std::move(manifests));
  clear_up();
  return true;
}

}  // namespace tailrace::lake
