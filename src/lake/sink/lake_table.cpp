#include "lake/sink/lake_table.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/log.h"
#include "lake/sink/expiry.h"

namespace tailrace::lake {
namespace {

// It sorts as the number does.
std::string in_halves(std::uint64_t number) {
  return fmt::format("{:04x}-{:04x}", number >> 16 & UINT16_MAX, number & UINT16_MAX);
}

}  // namespace

std::string identity_of(const Layout& layout) {
  std::string identity;
  for (const parquet::Field& field : layout.identifying_fields())
    identity += fmt::format("{} ", field.id);
  return identity;
}

void LakeTable::take(LoadedTable loaded) {
  metadata_ = Metadata{loaded};
  loaded_ = std::move(loaded);
}

bool LakeTable::reload() {
  std::optional<LoadedTable> loaded = run_.catalog->load(name_);
  if (loaded) take(std::move(*loaded));
  return loaded.has_value();
}

void LakeTable::create(const Layout& layout) {
  take(run_.catalog->create(name_, layout.schema(),
                            {{"write.metadata.delete-after-commit.enabled", "true"},
                             {"write.metadata.previous-versions-max", "10"},
                             {"write.parquet.compression-codec", "zstd"}}));
}

Contents& LakeTable::contents() {
  contents_.load(loaded_.files, metadata().find(metadata().current));
  return contents_;
}

RowIndex& LakeTable::index() {
  if (!index_)
    index_.emplace(run_.cache / sha256_hex(name_.database + '\0' + name_.table).substr(0, 32));
  return *index_;
}

bool LakeTable::is_ours() const {
  return metadata().progress && metadata().progress->job == run_.job;
}

std::string LakeTable::token() const {
  const Metadata& table = metadata();
  return sha256_hex(table.uuid + (table.progress ? table.progress->step : "")).substr(0, 16);
}

std::string LakeTable::stem(std::string_view folder) const {
  return fmt::format("{}/{}/{:08x}-", metadata().location, folder, run_.job & UINT32_MAX);
}

std::string LakeTable::stem(std::string_view folder, std::uint64_t round) const {
  return stem(folder) + in_halves(round) + '-';
}

std::string LakeTable::new_uri(std::string_view folder, std::string_view extension) const {
  const std::uint64_t round = metadata().progress ? metadata().progress->round : 0;
  return fmt::format("{}{}{:08x}{}", stem(folder, round), in_halves(run_.epoch), ++run_.last_file,
                     extension);
}

std::string LakeTable::write_metadata_file(std::string_view extension, Bytes bytes) {
  std::string uri = new_uri("metadata", extension);
  const std::unique_ptr<Upload> upload = files().create(uri);
  upload->append(bytes);
  upload->finish();
  return uri;
}

ContentFile LakeTable::write_parquet(const std::vector<parquet::Field>& fields,
                                     const std::string& referenced,
                                     const std::function<void(parquet::Writer&)>& fill) {
  const std::string uri = new_uri("data", referenced.empty() ? ".parquet" : "-deletes.parquet");
  const std::unique_ptr<Upload> upload = files().create(uri);
  const std::unique_ptr<parquet::Writer> writer =
      parquet::make_writer(fields, Compression::zstd, [&](Bytes block) { upload->append(block); });
  fill(*writer);
  const parquet::FileSummary summary = writer->close();
  upload->finish();
  return ContentFile::of(uri, fields, summary, referenced);
}

ContentFile LakeTable::write_data(const Layout& layout,
                                  const std::function<void(parquet::Writer&)>& fill) {
  return write_parquet(layout.fields, "", fill);
}

ContentFile LakeTable::write_deletes(const std::string& data_file, const Positions& deleted) {
  ContentFile file = write_parquet(position_fields(), data_file, [&](parquet::Writer& writer) {
    Buffer record;
    parquet::append_sized_cell(record, data_file);
    const std::size_t path_bytes = record.size();
    deleted.for_each([&](std::uint64_t position) {
      record.truncate(path_bytes);
      parquet::append_number_cell(record, position);
      writer.write(record.view());
    });
  });
  contents_.remember(file, deleted);
  return file;
}

// Once a round's commit has landed, no other try at it can. So what was written for the round, and
// is not in its snapshot, is useless: steps, lost tries, and the files of killed runs.
void LakeTable::remove_leftovers() {
  const Progress& progress = metadata().progress.value();
  const Snapshot* snapshot = metadata().find(progress.snapshot);
  if (snapshot == nullptr) return;
  contents_.load(loaded_.files, snapshot);
  const std::set<std::string> used = files_in(*snapshot, contents_);
  const std::string epoch = in_halves(run_.epoch);
  for (const std::string_view folder : {"data", "metadata"}) {
    const std::string of_round = stem(folder, progress.round - 1);
    for (const std::string& uri : files().list(of_round)) {
      const bool is_of_later_run = uri.compare(of_round.size(), epoch.size(), epoch) > 0;
      if (!is_of_later_run && !used.contains(uri)) files().remove(uri);
    }
  }
}

void LakeTable::clear_up() {
  run_.catalog->confirm(loaded_);
  if (!is_ours()) return;
  try {
    remove_leftovers();
    remove_expired(loaded_.files, metadata(), contents());
  } catch (const TransientError&) {
    throw;
  } catch (const Error& error) {
    // Files that are left over take room, and do no other harm.
    if (!std::exchange(has_warned_, true))
      log::warn("old files of {} stay: {}", name_.text(), describe(error));
  }
}

void LakeTable::abandon_uploads() { files().abandon(stem("data")); }

void LakeTable::tidy_index() try {
  const auto& data = contents().data();
  if (!metadata().layout) return;
  index().tidy(identity_of(*metadata().layout),
               [&](const std::string& file) { return data.contains(file); });
} catch (const BadFile&) {  // NOLINT(bugprone-empty-catch): the table has moved on.
}

void LakeTable::rest() {
  loaded_.metadata = {};
  contents_.rest();
}

}  // namespace tailrace::lake
