#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lake/index/row_index.h"
#include "lake/table/contents.h"

namespace tailrace::lake {

struct LakeOptions {
  OnInvalidValue on_invalid_value = OnInvalidValue::pause;
  bool has_upkeep = true;
  std::uint64_t kept_snapshots = 100;
  bool may_reuse = false;  // The feed may take over tables that another has filled.
  std::string exclusions;  // The option exclude_columns, in one spelling.
};

// What the tables of one run share.
struct LakeRun {
  Catalog* catalog = nullptr;
  LakeOptions options;
  std::uint64_t job = 0;
  std::uint64_t epoch = 0;
  std::filesystem::path cache;
  mutable std::uint32_t last_file = 0;
};

// What one snapshot does.
struct Edit {
  Layout layout;
  std::vector<ContentFile> added;
  std::set<std::string> removed;
  // The batch's last step, and where the log then stood. The first is empty for a compaction.
  std::string step;
  std::string position;
};

// One table of the lake as it was last loaded, with its index.
//
// Table buckets take only names like Java's, so ours have the shape of a UUID. Its four quarters
// are the job, the round, the epoch and a serial number. The round counts the commits that feeds
// had made to the table when the file was written.
class LakeTable {
 public:
  // `run` outlives it.
  LakeTable(const LakeRun& run, TableName name) : run_{run}, name_{std::move(name)} {}

  // False if there is no such table. Nothing below may be called before one of these two succeeds.
  [[nodiscard]] bool reload();
  void create(const Layout& layout);

  [[nodiscard]] const LakeRun& run() const { return run_; }
  [[nodiscard]] const TableName& name() const { return name_; }
  [[nodiscard]] const Metadata& metadata() const { return metadata_.value(); }
  [[nodiscard]] Files& files() const { return *loaded_.files; }
  // Of the current snapshot.
  [[nodiscard]] Contents& contents();
  [[nodiscard]] RowIndex& index();
  [[nodiscard]] bool is_ours() const;
  // Changes with each batch that any feed publishes, and when the table is made anew.
  [[nodiscard]] std::string token() const;

  [[nodiscard]] std::string write_metadata_file(std::string_view extension, Bytes bytes);
  [[nodiscard]] ContentFile write_data(const Layout& layout,
                                       const std::function<void(parquet::Writer&)>& fill);
  [[nodiscard]] ContentFile write_deletes(const std::string& data_file, const Positions& deleted);

  // Commits on top of the last load, and clears up. False as Catalog::commit gives nothing.
  [[nodiscard]] bool commit(const Edit& edit);
  // Removes what our last commit has made useless. May be repeated, but only while no batch is
  // staged.
  void clear_up();
  // Drops the uploads of killed runs.
  void abandon_uploads();
  // Keeps the index to the current snapshot's files. Only while no batch is staged.
  void tidy_index();
  // The next commit carries no file over.
  void disown_contents() { contents_.adopt("", {}); }
  // Lets go of memory until the next load.
  void rest();

 private:
  void take(LoadedTable loaded);
  [[nodiscard]] std::string stem(std::string_view folder) const;
  [[nodiscard]] std::string stem(std::string_view folder, std::uint64_t round) const;
  [[nodiscard]] std::string new_uri(std::string_view folder, std::string_view extension) const;
  [[nodiscard]] ContentFile write_parquet(const std::vector<parquet::Field>& fields,
                                          const std::string& referenced,
                                          const std::function<void(parquet::Writer&)>& fill);
  [[nodiscard]] std::vector<Contents::ManifestPtr> write_manifests(
      const Edit& edit, const Snapshot& snapshot, const boost::json::object& schema);
  void remove_leftovers();

  const LakeRun& run_;
  TableName name_;
  LoadedTable loaded_;
  std::optional<Metadata> metadata_;
  Contents contents_;
  std::optional<RowIndex> index_;
  bool has_warned_ = false;
};

// For RowIndex.
[[nodiscard]] std::string identity_of(const Layout& layout);

}  // namespace tailrace::lake
