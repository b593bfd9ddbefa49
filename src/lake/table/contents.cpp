#include "lake/table/contents.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

namespace tailrace::lake {
namespace {

// Eight million rows.
constexpr std::size_t kept_delete_bytes = 1 << 20;

auto decoding(const std::string& uri, auto decode) try {
  return decode();
} catch (const DecodeError& error) {
  throw BadFile{uri, fmt::format("cannot be read: {}", error.what())};
}

std::string whole_file(Files& files, const std::string& uri) {
  std::optional<std::string> bytes = files.read(uri);
  if (!bytes) throw BadFile{uri};
  return std::move(*bytes);
}

}  // namespace

bool Positions::add(std::uint64_t position) {
  if (contains(position)) return false;
  if (position / 64 >= words_.size()) words_.resize(position / 64 + 1);
  words_[position / 64] |= std::uint64_t{1} << position % 64;
  ++count_;
  return true;
}

void Positions::add(const Positions& others) {
  words_.resize(std::max(words_.size(), others.words_.size()));
  for (std::size_t i = 0; i < others.words_.size(); ++i) {
    count_ += std::popcount(others.words_[i] & ~words_[i]);
    words_[i] |= others.words_[i];
  }
}

void Positions::for_each(const std::function<void(std::uint64_t)>& visit) const {
  for (std::size_t i = 0; i < words_.size(); ++i) {
    for (std::uint64_t rest = words_[i]; rest != 0; rest &= rest - 1)
      visit(i * 64 + std::countr_zero(rest));
  }
}

std::vector<Manifest> read_manifest_list(Files& files, const std::string& uri) {
  return decoding(uri, [&] { return parse_manifest_list(whole_file(files, uri)); });
}

void read_entries(Files& files, Manifest& manifest) {
  decoding(manifest.path, [&] { parse_entries(whole_file(files, manifest.path), manifest); });
}

void read_records(Files& files, const ContentFile& file, const std::vector<parquet::Field>& fields,
                  const std::function<void(std::uint64_t, Bytes)>& visit) {
  const auto read = [&](std::uint64_t offset, std::size_t size) {
    std::optional<std::string> bytes = files.read(file.path, offset, size);
    if (!bytes) throw BadFile{file.path};
    if (bytes->size() != size) throw DecodeError{"it is shorter than its manifest says"};
    return std::move(*bytes);
  };
  decoding(file.path, [&] {
    const auto reader = parquet::make_reader(fields, {file.path, file.bytes, read});
    std::uint64_t position = 0;
    while (const std::optional<Bytes> record = reader->next()) visit(position++, *record);
    if (position != file.rows) throw DecodeError{"it has not as many rows as its manifest says"};
  });
}

void Contents::load(std::shared_ptr<Files> files, const Snapshot* snapshot) {
  files_ = std::move(files);
  if (snapshot == nullptr) return adopt("", {});
  if (snapshot->manifest_list == manifest_list_) return;
  std::map<std::string_view, ManifestPtr> known;
  for (const ManifestPtr& manifest : manifests_) known[manifest->path] = manifest;
  std::vector<ManifestPtr> manifests;
  for (Manifest& listed : read_manifest_list(*files_, snapshot->manifest_list)) {
    const auto found = known.find(listed.path);
    if (found == known.end()) read_entries(*files_, listed);
    manifests.push_back(found != known.end() ? found->second
                                             : std::make_shared<const Manifest>(std::move(listed)));
  }
  adopt(snapshot->manifest_list, std::move(manifests));
}

void Contents::adopt(std::string manifest_list, std::vector<ManifestPtr> manifests) {
  manifest_list_ = std::move(manifest_list);
  manifests_ = std::move(manifests);
  data_.clear();
  shared_deletes_.clear();
  dangling_.clear();
  std::vector<const ManifestEntry*> deletes;
  std::int64_t least_sequence = INT64_MAX;
  for (const ManifestPtr& manifest : manifests_) {
    for (const ManifestEntry& entry : manifest->entries) {
      if (!entry.is_live()) continue;
      if (entry.file.content != ContentFile::Content::data) {
        deletes.push_back(&entry);
        continue;
      }
      data_[entry.file.path].entry = &entry;
      least_sequence = std::min(least_sequence, entry.sequence);
    }
  }
  std::set<std::string_view> paths;
  for (const ManifestEntry* entry : deletes) {
    paths.insert(entry->file.path);
    const auto data = data_.find(entry->file.referenced);
    if (data != data_.end() && entry->sequence >= data->second.entry->sequence) {
      data->second.deletes.push_back(entry);
    } else {
      const bool may_apply = entry->file.referenced.empty() && entry->sequence >= least_sequence;
      (may_apply ? shared_deletes_ : dangling_).push_back(entry);
    }
  }
  std::erase_if(deletes_, [&](const auto& read) { return !paths.contains(read.first); });
}

void Contents::remember(const ContentFile& deletes, Positions positions) {
  deletes_[deletes.path][deletes.referenced] = std::move(positions);
}

const Contents::PositionsByFile& Contents::read_deletes(const ContentFile& file) {
  if (const auto known = deletes_.find(file.path); known != deletes_.end()) return known->second;
  if (file.content != ContentFile::Content::positions)
    throw BadFile{file.path, "has equality deletes, which another program has written"};
  PositionsByFile found;
  auto last = found.end();
  std::uint64_t rows = 0;  // Of the data file at hand.
  read_records(*files_, file, position_fields(), [&](std::uint64_t, Bytes record) {
    const parquet::Cell path = parquet::take_cell(record, parquet::Type::string);
    const parquet::Cell position = parquet::take_cell(record, parquet::Type::int64);
    if (path.is_null() || position.is_null()) throw DecodeError{"it has no positions"};
    if (last == found.end() || last->first != path.value) {
      last = found.try_emplace(std::string{path.value}).first;
      const auto data = data_.find(path.value);
      rows = data == data_.end() ? 0 : data->second.entry->file.rows;
    }
    if (position.as<std::uint64_t>() < rows) last->second.add(position.as<std::uint64_t>());
  });
  return deletes_[file.path] = std::move(found);
}

Positions Contents::deleted_in(const DataFile& file) {
  Positions deleted;
  for (const auto* entries : {&file.deletes, &std::as_const(shared_deletes_)}) {
    for (const ManifestEntry* entry : *entries) {
      if (entry->sequence < file.entry->sequence) continue;
      const PositionsByFile& read = read_deletes(entry->file);
      const auto found = read.find(file.entry->file.path);
      if (found != read.end()) deleted.add(found->second);
    }
  }
  return deleted;
}

void Contents::rest() {
  std::size_t bytes = 0;
  std::erase_if(deletes_, [&](const auto& read) {
    for (const auto& [path, positions] : read.second) bytes += positions.memory_bytes();
    return bytes > kept_delete_bytes;
  });
}

}  // namespace tailrace::lake
