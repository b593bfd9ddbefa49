#include "lake/index/row_index.h"

#include <algorithm>
#include <optional>
#include <queue>

#include "base/log.h"

namespace tailrace::lake {
namespace {

constexpr std::size_t least_merged_runs = 4;
constexpr std::size_t most_merged_runs = 64;  // Each takes a descriptor.
constexpr std::uint32_t no_file = UINT32_MAX;

void remove_run(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
}

std::uint64_t live_entries(const Run& run) {
  std::uint64_t entries = 0;
  for (const Run::Covered& file : run.files) entries += file.path.empty() ? 0 : file.rows;
  return entries;
}

// `numbers` has each run's files' numbers in the output.
void merge_into(RunWriter& out, const std::vector<const Run*>& runs,
                const std::vector<std::vector<std::uint32_t>>& numbers) {
  using Head = std::pair<RowId, std::size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  std::vector<RunReader> readers;
  std::vector<std::uint64_t> next(runs.size());
  readers.reserve(runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    readers.emplace_back(*runs[i]);
    if (runs[i]->entries != 0) heads.emplace(readers[i].at(0).id, i);
  }
  while (!heads.empty()) {
    const std::size_t i = heads.top().second;
    heads.pop();
    for (; next[i] < runs[i]->entries; ++next[i]) {
      const IndexEntry& entry = readers[i].at(next[i]);
      if (!heads.empty() && heads.top().first < entry.id) {
        heads.emplace(entry.id, i);
        break;
      }
      const std::uint32_t file = numbers[i][entry.file];
      if (file != no_file) out.add({entry.id, file, entry.position});
    }
  }
}

Run write_run(const std::filesystem::path& folder, std::span<const IndexEntry> sorted,
              std::string identity, std::vector<Run::Covered> files) {
  RunWriter out{folder};
  for (const IndexEntry& entry : sorted) out.add(entry);
  return out.finish(std::move(identity), std::move(files));
}

// For each of the run's files, null if it does not count. Empty if none does.
std::vector<const std::size_t*> numbers_in(const Run& run, const RowIndex::Numbers& files) {
  std::vector<const std::size_t*> numbers;
  for (const Run::Covered& file : run.files) {
    const auto number = files.find(file.path);
    numbers.push_back(number == files.end() ? nullptr : &number->second);
  }
  if (std::ranges::count(numbers, nullptr) == std::ssize(numbers)) numbers.clear();
  return numbers;
}

// Each side skips ahead to the other, so ranges that do not overlap cost next to nothing.
void find_in(const Run& run, std::span<const IndexEntry> sorted,
             const std::vector<const std::size_t*>& numbers, const RowIndex::Found& found) {
  RunReader reader{run};
  auto wanted = sorted.begin();
  for (std::uint64_t at = 0; wanted != sorted.end() && at < run.entries;) {
    if ((at = reader.seek(wanted->id, at)) == run.entries) return;
    const RowId id = reader.at(at).id;
    if (id != wanted->id) {
      wanted = std::ranges::lower_bound(wanted, sorted.end(), id, {}, &IndexEntry::id);
      continue;
    }
    for (; at < run.entries && reader.at(at).id == id; ++at) {
      const IndexEntry& entry = reader.at(at);
      const std::size_t* file = numbers[entry.file];
      if (file != nullptr && !found(wanted - sorted.begin(), *file, entry.position)) break;
    }
    while (wanted != sorted.end() && wanted->id == id) ++wanted;
  }
}

}  // namespace

RowIndex::RowIndex(std::filesystem::path folder, std::size_t sorted_at_once)
    : folder_{std::move(folder)}, sorted_at_once_{sorted_at_once} {
  std::vector<Run> runs;
  std::error_code error;
  for (std::filesystem::directory_iterator at{folder_, error}, end; at != end;
       at.increment(error)) {
    try {
      runs.push_back(Run::read(at->path()));
    } catch (const DamagedRun& damage) {
      remove_run(damage.path);
    }
  }
  // A merge that was cut short has left its sources too.
  std::ranges::sort(runs, std::greater{}, &Run::entries);
  for (Run& run : runs) keep(std::move(run));
}

void RowIndex::keep(Run run) {
  for (Run::Covered& file : run.files) {
    if (!covered_.emplace(run.identity, file.path).second) file.path.clear();
  }
  runs_.push_back(std::move(run));
}

void RowIndex::drop(Runs::iterator run) {
  for (const Run::Covered& file : run->files) covered_.erase({run->identity, file.path});
  remove_run(run->path);
  runs_.erase(run);
}

void RowIndex::forget(const DamagedRun& damage) {
  log::warn("{} is lost or damaged, so that part of the index is made anew", damage.path.string());
  const auto run = std::ranges::find(runs_, damage.path, &Run::path);
  if (run != runs_.end()) drop(run);
  throw IndexDamaged{};
}

void RowIndex::add(const std::string& identity, const std::string& file,
                   std::span<const IndexEntry> sorted) {
  keep(write_run(folder_, sorted, identity, {{file, sorted.size()}}));
}

void RowIndex::add(
    const std::string& identity,
    const std::function<std::string(const std::function<void(const RowId&)>&)>& ids) try {
  std::vector<IndexEntry> entries;
  std::list<Run> slices;  // They cover no file, so a later `tidy` drops any that a failure leaves.
  std::uint32_t rows = 0;
  const auto slice = [&] {
    std::ranges::sort(entries);
    slices.push_back(write_run(folder_, entries, "", {}));
    entries.clear();
  };
  const std::string file = ids([&](const RowId& id) {
    if (entries.size() == sorted_at_once_) slice();
    entries.push_back({id, 0, rows++});
  });
  if (slices.empty()) {
    std::ranges::sort(entries);
    return add(identity, file, entries);
  }
  slice();
  std::vector<const Run*> runs;
  for (const Run& run : slices) runs.push_back(&run);
  RunWriter out{folder_};
  merge_into(out, runs, {runs.size(), {0}});
  keep(out.finish(identity, {{file, rows}}));
  for (const Run& run : slices) remove_run(run.path);
} catch (const DamagedRun& damage) {
  forget(damage);
}

std::vector<IndexEntry> RowIndex::entries_of(const std::string& identity,
                                             const std::string& file) try {
  std::vector<IndexEntry> entries;
  for (const Run& run : runs_) {
    const auto covered = std::ranges::find(run.files, file, &Run::Covered::path);
    if (run.identity != identity || covered == run.files.end()) continue;
    entries.reserve(covered->rows);
    RunReader reader{run};
    for (std::uint64_t i = 0; i < run.entries; ++i) {
      if (reader.at(i).file == covered - run.files.begin()) entries.push_back(reader.at(i));
    }
  }
  return entries;
} catch (const DamagedRun& damage) {
  forget(damage);
}

void RowIndex::find(const std::string& identity, std::span<const IndexEntry> sorted,
                    const Numbers& files, const Found& found) try {
  if (sorted.empty()) return;
  for (const Run& run : runs_) {
    if (run.identity != identity || run.greatest_lead < sorted.front().id.lead ||
        run.least_lead > sorted.back().id.lead)
      continue;
    const std::vector<const std::size_t*> numbers = numbers_in(run, files);
    if (!numbers.empty()) find_in(run, sorted, numbers, found);
  }
} catch (const DamagedRun& damage) {
  forget(damage);
}

void RowIndex::find_superseded(const std::string& identity, const Numbers& files,
                               const std::function<void(std::size_t, std::uint32_t)>& found) try {
  std::vector<Runs::iterator> runs;
  for (auto run = runs_.begin(); run != runs_.end(); ++run) {
    if (run->identity == identity && !numbers_in(*run, files).empty()) runs.push_back(run);
  }
  if (runs.empty()) return;
  if (runs.size() > 1) merge(runs);
  const Run& run = runs.size() > 1 ? runs_.back() : *runs.front();
  const std::vector<const std::size_t*> numbers = numbers_in(run, files);
  RunReader reader{run};
  std::optional<IndexEntry> latest;
  for (std::uint64_t i = 0; i < run.entries; ++i) {
    IndexEntry entry = reader.at(i);
    if (numbers[entry.file] == nullptr) continue;
    if (!latest || latest->id != entry.id) {
      latest = entry;
      continue;
    }
    if (*numbers[entry.file] > *numbers[latest->file]) std::swap(entry, *latest);
    found(*numbers[entry.file], entry.position);
  }
} catch (const DamagedRun& damage) {
  forget(damage);
}

void RowIndex::merge(const std::vector<Runs::iterator>& runs) try {
  std::vector<const Run*> sources;
  std::vector<Run::Covered> files;
  std::vector<std::vector<std::uint32_t>> numbers;
  for (const Runs::iterator& run : runs) {
    sources.push_back(&*run);
    numbers.emplace_back();
    for (const Run::Covered& file : run->files) {
      numbers.back().push_back(file.path.empty() ? no_file : files.size());
      if (!file.path.empty()) files.push_back(file);
    }
  }
  RunWriter out{folder_};
  merge_into(out, sources, numbers);
  Run merged = out.finish(runs.front()->identity, std::move(files));
  for (const Runs::iterator& run : runs) drop(run);
  keep(std::move(merged));
} catch (const DamagedRun& damage) {
  forget(damage);
}

void RowIndex::tidy(const std::string& identity,
                    const std::function<bool(const std::string&)>& counts) try {
  for (auto run = runs_.begin(); run != runs_.end();) {
    for (Run::Covered& file : run->files) {
      if (run->identity == identity && counts(file.path)) continue;
      covered_.erase({run->identity, std::exchange(file.path, "")});
    }
    const auto judged = run++;
    const std::uint64_t live = live_entries(*judged);
    if (live == 0) {
      drop(judged);
    } else if (live < judged->entries / 2) {
      merge({judged});
    }
  }
  // A run is merged with others that are together as large, so each entry is rewritten a
  // logarithmic number of times.
  while (runs_.size() >= least_merged_runs) {
    runs_.sort([](const Run& a, const Run& b) { return a.entries < b.entries; });
    std::vector<Runs::iterator> smallest;
    std::size_t worthwhile = 0;
    std::uint64_t entries = 0;
    for (auto run = runs_.begin(); run != runs_.end() && smallest.size() < most_merged_runs;
         ++run) {
      smallest.push_back(run);
      if (run->entries <= entries) worthwhile = smallest.size();
      entries += run->entries;
    }
    if (worthwhile < least_merged_runs) return;
    smallest.resize(worthwhile);
    merge(smallest);
  }
} catch (const IndexDamaged&) {  // NOLINT(bugprone-empty-catch): the next lookup adds what is lost.
}

}  // namespace tailrace::lake
