#include "lake/sink/compaction.h"

#include <algorithm>
#include <numeric>

namespace tailrace::lake {
namespace {

constexpr double most_rewritten_bytes = 128 << 20;
// A file is large enough to be left alone with either.
constexpr double large_file_bytes = 16 << 20;
constexpr std::uint64_t large_file_rows = 500'000;
constexpr double tiny_file_bytes = 256 << 10;
constexpr std::size_t least_merged_files = 4;
constexpr std::size_t most_merged_files = 1000;
// Queries pay for each deleted row, and each commit writes its file's deletes again.
constexpr double worn_share = 0.2;

double live_bytes(const FileLoad& file) {
  const auto live_rows = static_cast<double>(file.rows - std::min(file.deleted, file.rows));
  return static_cast<double>(file.bytes) * live_rows /
         std::max(static_cast<double>(file.rows), 1.0);
}

std::vector<const Contents::DataFile*> files_to_compact(const Contents& contents) {
  std::vector<const Contents::DataFile*> files;
  std::vector<FileLoad> loads;
  for (const auto& [path, file] : contents.data()) {
    files.push_back(&file);
    FileLoad& load = loads.emplace_back(FileLoad{file.entry->file.bytes, file.entry->file.rows});
    for (const ManifestEntry* deletes : file.deletes) load.deleted += deletes->file.rows;
  }
  std::vector<const Contents::DataFile*> chosen;
  for (const std::size_t i : choose_compaction(loads)) chosen.push_back(files[i]);
  // Oldest first, which keeps rising keys in order.
  std::ranges::stable_sort(chosen, {}, [](const auto* file) { return file->entry->sequence; });
  return chosen;
}

ContentFile rewrite(LakeTable& table, const std::vector<const Contents::DataFile*>& files,
                    const Layout& layout) {
  ContentFile written;
  RowIdMaker ids{layout.fields, layout.identifying_fields()};
  table.index().add(identity_of(layout), [&](const auto& take) {
    written = table.write_data(layout, [&](parquet::Writer& writer) {
      for (const Contents::DataFile* file : files) {
        const Positions deleted = table.contents().deleted_in(*file);
        read_records(table.files(), file->entry->file, layout.fields,
                     [&](std::uint64_t position, Bytes record) {
                       if (deleted.contains(position)) return;
                       writer.write(record);
                       take(ids.of(record));
                     });
      }
    });
    return written.path;
  });
  return written;
}

}  // namespace

// A small file is merged with others that are together as large, so each row is rewritten a
// logarithmic number of times.
std::vector<std::size_t> choose_compaction(const std::vector<FileLoad>& files) {
  std::vector<std::size_t> order(files.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return live_bytes(files[i]); });

  std::vector<std::size_t> chosen;
  std::size_t worthwhile = 0;
  double bytes = 0;
  for (const std::size_t i : order) {
    const double size = live_bytes(files[i]);
    if (size >= large_file_bytes || bytes + size > most_rewritten_bytes ||
        chosen.size() == most_merged_files)
      break;
    if (files[i].rows >= large_file_rows + files[i].deleted) continue;
    chosen.push_back(i);
    if (size <= std::max(bytes, tiny_file_bytes)) worthwhile = chosen.size();
    bytes += size;
  }
  chosen.resize(worthwhile >= least_merged_files ? worthwhile : 0);

  bytes = 0;
  for (const std::size_t i : chosen) bytes += live_bytes(files[i]);
  for (const std::size_t i : order) {
    const FileLoad& file = files[i];
    if (static_cast<double>(file.deleted) <= worn_share * static_cast<double>(file.rows) ||
        std::ranges::count(chosen, i) != 0)
      continue;
    // A tiny one can wait for others, or a table of a few rows would commit twice each time.
    if (chosen.empty() && static_cast<double>(file.bytes) < tiny_file_bytes) continue;
    if (!chosen.empty() && bytes + live_bytes(file) > most_rewritten_bytes) break;
    chosen.push_back(i);
    bytes += live_bytes(file);
  }
  return chosen;
}

bool compact(LakeTable& table, const std::string& token) try {
  if (files_to_compact(table.contents()).empty() || !table.reload() || table.token() != token ||
      !table.is_ours() || lineage_of(table.metadata()) != Lineage::intact)
    return false;
  const std::vector<const Contents::DataFile*> files = files_to_compact(table.contents());
  if (files.empty()) return false;

  Edit edit{.layout = table.metadata().layout.value()};
  for (const Contents::DataFile* file : files) {
    edit.removed.insert(file->entry->file.path);
    for (const ManifestEntry* deletes : file->deletes) edit.removed.insert(deletes->file.path);
  }
  for (const ManifestEntry* deletes : table.contents().dangling())
    edit.removed.insert(deletes->file.path);
  ContentFile written = rewrite(table, files, edit.layout);
  if (written.rows != 0) edit.added.push_back(std::move(written));
  if (!table.commit(edit)) return false;
  table.tidy_index();
  return true;
} catch (const IndexDamaged&) {
  return false;
}

}  // namespace tailrace::lake
