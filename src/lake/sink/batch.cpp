#include "lake/sink/batch.h"

#include <algorithm>

#include "base/log.h"

namespace tailrace::lake {
namespace {

// Plays steps over a table's data files.
class Resolver {
 public:
  explicit Resolver(LakeTable& table) : table_{table} {}

  void start_from(Contents& contents) {
    contents_ = &contents;
    for (const auto& [path, file] : contents.data()) {
      numbers_[path] = targets_.size();
      targets_.push_back({&file.entry->file, &file});
    }
  }

  // The order of rows comes from their files' numbers, so the work need not go step by step. For a
  // long scan, that would look up each step's rows in all before it.
  void apply(const std::vector<Batch::Link>& links) {
    const Layout& layout = links.back().step.layout;  // A batch has one key.
    const std::size_t published = targets_.size();
    RowIndex::Numbers staged;
    for (const Batch::Link& link : links) {
      if (!link.step.data) continue;
      staged[link.step.data->path] = targets_.size();
      targets_.push_back({&*link.step.data});
    }
    if (!layout.key.empty() && !staged.empty() && targets_.size() > 1) replace_rows(layout, staged);
    numbers_.merge(staged);

    std::size_t earlier = published;
    for (const Batch::Link& link : links) {
      if (link.removes && earlier != 0) {
        const std::optional<Step> step = read_step(table_.files(), link.uri);
        if (!step) throw BadFile{link.uri};
        remove_rows(*step, earlier);
      }
      if (link.step.data) ++earlier;
    }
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

  // Only the published files have their numbers so far.
  void replace_rows(const Layout& layout, const RowIndex::Numbers& staged) {
    const std::string identity = identity_of(layout);
    RowIndex& index = table_.index();
    for (const Target& target : targets_) cover(*target.file, layout, identity);
    for (const auto& [path, number] : staged) {
      if (numbers_.empty()) break;
      index.find(identity, index.entries_of(identity, path), numbers_,
                 [&](std::size_t, std::size_t file, std::uint32_t position) {
                   delete_row(file, position);
                   return true;
                 });
    }
    if (staged.size() > 1)
      index.find_superseded(identity, staged, std::bind_front(&Resolver::delete_row, this));
  }

  // From the first `earlier` files. Without a key, each id removes one of the equal rows.
  void remove_rows(const Step& step, std::size_t earlier) {
    const std::string identity = identity_of(step.layout);
    for (std::size_t i = 0; i < earlier; ++i) cover(*targets_[i].file, step.layout, identity);
    std::vector<IndexEntry> wanted;
    std::vector<std::size_t> left;
    for (const RowId& id : step.removed) {
      if (wanted.empty() || wanted.back().id != id) {
        wanted.push_back({id});
        left.push_back(0);
      }
      ++left.back();
    }
    const bool has_key = !step.layout.key.empty();
    table_.index().find(
        identity, wanted, numbers_, [&](std::size_t i, std::size_t file, std::uint32_t position) {
          if (left[i] != 0 && file < earlier && delete_row(file, position) && !has_key) --left[i];
          return left[i] != 0;
        });
  }

  LakeTable& table_;
  Contents* contents_ = nullptr;
  std::vector<Target> targets_;
  RowIndex::Numbers numbers_;
  bool has_indexed_ = false;
};

// A rescan is also the way on for a table whose own files are lost.
void remove_every_file(LakeTable& table, Edit& edit) try {
  for (const Contents::ManifestPtr& manifest : table.contents().manifests()) {
    for (const ManifestEntry& entry : manifest->entries) edit.removed.insert(entry.file.path);
  }
} catch (const BadFile& error) {
  log::warn("{}; the rescan of {} goes on without it", error.what(), table.name().text());
  table.disown_contents();
}

}  // namespace

std::optional<Step> read_step(Files& files, const std::string& uri) {
  const std::optional<std::string> bytes = files.read(uri);
  try {
    return bytes ? std::optional{Step::parse(*bytes)} : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Batch> Batch::ending_in(const std::string& step, Files& files) {
  Batch batch;
  for (std::string uri = step; !uri.empty();) {
    std::optional<Step> read = read_step(files, uri);
    if (!read) return std::nullopt;
    if (read->data && files.read(read->data->path, read->data->bytes - 1, 1).value_or("").empty())
      return std::nullopt;
    const bool removes = !std::exchange(read->removed, {}).empty();
    batch.links.push_back({std::exchange(uri, read->previous), std::move(*read), removes});
  }
  std::ranges::reverse(batch.links);
  return batch;
}

Edit Batch::resolve(LakeTable& table) const {
  Edit edit{.layout = links.back().step.layout, .step = links.back().uri};
  Resolver resolver{table};
  if (replaces()) {
    remove_every_file(table, edit);
  } else {
    resolver.start_from(table.contents());
    for (const ManifestEntry* deletes : table.contents().dangling())
      edit.removed.insert(deletes->file.path);
  }
  resolver.apply(links);
  resolver.finish(edit);
  return edit;
}

}  // namespace tailrace::lake
