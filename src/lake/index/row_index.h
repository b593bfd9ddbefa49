#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "lake/index/run.h"

namespace tailrace::lake {

// The index has lost a run, and has forgotten it. Add the files that it lacks, and start over.
class IndexDamaged : public std::exception {};

// Where one table's data files have each row: a log-structured merge tree in a folder.
//
// An entry says that a file has an id at a position. Files never change, so that stays true
// whatever is committed, by whom, or not at all. The index therefore has no state to keep in step
// with the table: its caller says which files count, and adds those that it lacks.
//
// An `identity` names the fields that ids are made of. Calls may throw IndexDamaged.
class RowIndex {
 public:
  // The caller's numbers for the files that count.
  using Numbers = std::map<std::string, std::size_t, std::less<>>;
  // `wanted` is the first of the equal ones. Returns whether to look for more rows with that id.
  using Found = std::function<bool(std::size_t wanted, std::size_t file, std::uint32_t position)>;

  // At most `sorted_at_once` entries are held in memory.
  explicit RowIndex(std::filesystem::path folder, std::size_t sorted_at_once = 1 << 20);

  [[nodiscard]] bool has(const std::string& identity, const std::string& file) const {
    return covered_.contains({identity, file});
  }
  void add(const std::string& identity, const std::string& file,
           std::span<const IndexEntry> sorted);
  // `ids` gives those of the file's rows in their order, and then returns the file's path.
  void add(const std::string& identity,
           const std::function<std::string(const std::function<void(const RowId&)>& take)>& ids);

  // Of a file that it has, in order.
  [[nodiscard]] std::vector<IndexEntry> entries_of(const std::string& identity,
                                                   const std::string& file);

  // Finds the rows of `files` that have any of the `sorted` ids, deleted or not.
  void find(const std::string& identity, std::span<const IndexEntry> sorted, const Numbers& files,
            const Found& found);

  // Finds the rows of `files` whose id is also in one with a higher number. It merges their runs
  // for that, so that later lookups in them cost as much as in one.
  void find_superseded(const std::string& identity, const Numbers& files,
                       const std::function<void(std::size_t file, std::uint32_t position)>& found);

  // Drops all but what it has of the files that count, and merges runs so that there are few. Never
  // throws IndexDamaged.
  void tidy(const std::string& identity, const std::function<bool(const std::string&)>& counts);

  [[nodiscard]] std::size_t runs() const { return runs_.size(); }

 private:
  using Runs = std::list<Run>;

  void keep(Run run);
  void drop(Runs::iterator run);
  [[noreturn]] void forget(const DamagedRun& damage);
  void merge(const std::vector<Runs::iterator>& runs);

  std::filesystem::path folder_;
  std::size_t sorted_at_once_;
  Runs runs_;
  std::set<std::pair<std::string, std::string>> covered_;  // Identities and files.
};

}  // namespace tailrace::lake
