#include "lake/sink/batch.h"

#include <algorithm>
#include <deque>

#include "base/log.h"

namespace tailrace::lake {
namespace {

// Plays steps over a table's data files.
class Resolver {
 public:
  explicit Resolver(LakeTable& table) : table_{table} {}

  void start_from(Contents& contents) {
    contents_ = &contents;
    for (const auto& [path, file] : contents.data()) add_target(file.entry->file, &file);
  }

  void apply(const Step& step) {
    const bool has_key = !step.layout.key.empty();
    const bool replaces_rows = has_key && step.data;
    if (!targets_.empty() && (replaces_rows || !step.removed.empty())) {
      const std::string identity = identity_of(step.layout);
      for (const Target& target : targets_) cover(*target.file, step.layout, identity);
      remove(identity, step.removed, has_key);
      if (replaces_rows) {
        cover(*step.data, step.layout, identity);
        remove_all(identity, table_.index().entries_of(identity, step.data->path));
      }
    }
    if (step.data) add_target(staged_.emplace_back(*step.data), nullptr);
  }

  // A data file has one delete file, with all that is deleted of it.
  void finish(Edit& edit) {
    for (const Target& target : targets_) {
      const bool is_emptied = target.deleted && target.deleted->count() == target.file->rows;
      if (target.published == nullptr && !is_emptied) edit.added.push_back(*target.file);
      if (!target.has_new_deletes) continue;
      if (!is_emptied)
        edit.added.push_back(table_.write_deletes(target.file->path, target.deleted.value()));
      if (target.published == nullptr) continue;
      if (is_emptied) edit.removed.insert(target.file->path);
      for (const ManifestEntry* old : target.published->deletes)
        edit.removed.insert(old->file.path);
    }
  }

 private:
  struct Target {
    const ContentFile* file = nullptr;
    const Contents::DataFile* published = nullptr;
    std::optional<Positions> deleted;  // Read when it is first needed.
    bool has_new_deletes = false;
  };

  void add_target(const ContentFile& file, const Contents::DataFile* published) {
    numbers_[file.path] = targets_.size();
    targets_.push_back({&file, published});
  }

  // Another engine has written the file, or the index is new on this machine.
  void cover(const ContentFile& file, const Layout& layout, const std::string& identity) {
    if (table_.index().has(identity, file.path)) return;
    if (!std::exchange(has_indexed_, true))
      log::info("reading the keys of {} in the lake, for its index", table_.name().text());
    const std::vector<parquet::Field> fields = layout.identifying_fields();
    RowIdMaker ids{fields, fields};
    table_.index().add(identity, [&](const auto& take) {
      read_records(table_.files(), file, fields,
                   [&](std::uint64_t, Bytes record) { take(ids.of(record)); });
      return file.path;
    });
  }

  // False if the row was gone already.
  bool delete_row(std::size_t number, std::uint32_t position) {
    Target& target = targets_[number];
    if (!target.deleted)
      target.deleted = target.published ? contents_->deleted_in(*target.published) : Positions{};
    const bool is_new = target.deleted->add(position);
    target.has_new_deletes |= is_new;
    return is_new;
  }

  void remove_all(const std::string& identity, std::span<const IndexEntry> sorted) {
    table_.index().find(identity, sorted, numbers_,
                        [&](std::size_t, std::size_t file, std::uint32_t position) {
                          delete_row(file, position);
                          return true;
                        });
  }

  // Without a key, each id removes one of the equal rows.
  void remove(const std::string& identity, const std::vector<RowId>& ids, bool has_key) {
    std::vector<IndexEntry> wanted;
    std::vector<std::size_t> left;
    for (const RowId& id : ids) {
      if (wanted.empty() || wanted.back().id != id) {
        wanted.push_back({id});
        left.push_back(0);
      }
      ++left.back();
    }
    if (has_key) return remove_all(identity, wanted);
    table_.index().find(identity, wanted, numbers_,
                        [&](std::size_t i, std::size_t file, std::uint32_t position) {
                          if (left[i] != 0 && delete_row(file, position)) --left[i];
                          return left[i] != 0;
                        });
  }

  LakeTable& table_;
  Contents* contents_ = nullptr;
  std::deque<ContentFile> staged_;
  std::vector<Target> targets_;
  RowIndex::Numbers numbers_;
  bool has_indexed_ = false;
};

// A rescan is also the way on for a table whose own files are lost.
void remove_every_file(LakeTable& table, Edit& edit) try {
  for (const Contents::ManifestPtr& manifest : table.contents().manifests()) {
    for (const ManifestEntry& entry : manifest->entries) edit.removed.insert(entry.file.path);
  }
} catch (const TransientError&) {
  throw;
} catch (const Error& error) {
  log::warn("{}; the rescan of {} goes on without it", error.what(), table.name().text());
  table.disown_contents();
}

}  // namespace

std::optional<Step> read_step(Files& files, const std::string& uri) {
  const std::optional<std::string> bytes = files.read(uri);
  return bytes ? std::optional{Step::parse(*bytes)} : std::nullopt;
}

std::optional<Batch> Batch::ending_in(const std::string& step, Files& files) {
  Batch batch;
  for (std::string uri = step; !uri.empty();) {
    const std::optional<Step> read = read_step(files, uri);
    if (!read) return std::nullopt;
    if (read->data && files.read(read->data->path, read->data->bytes - 1, 1).value_or("").empty())
      return std::nullopt;
    batch.steps.push_back(std::exchange(uri, read->previous));
    batch.replaces = read->replaces;
  }
  std::ranges::reverse(batch.steps);
  return batch;
}

Edit Batch::resolve(LakeTable& table) const {
  Edit edit{.step = steps.back()};
  Resolver resolver{table};
  if (replaces) {
    remove_every_file(table, edit);
  } else {
    resolver.start_from(table.contents());
    for (const ManifestEntry* deletes : table.contents().dangling())
      edit.removed.insert(deletes->file.path);
  }
  for (const std::string& uri : steps) {
    const std::optional<Step> step = read_step(table.files(), uri);
    if (!step) throw MissingFile{uri};
    resolver.apply(*step);
    edit.layout = step->layout;
  }
  resolver.finish(edit);
  return edit;
}

}  // namespace tailrace::lake
