#include "base/sorted/sorted_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/io/folders.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::sorted {
namespace {

namespace fs = std::filesystem;

// A run is merged with those after it once they are this many times its size.
constexpr std::uint64_t growth = 4;
constexpr std::uint64_t small_merge_bytes = 4 << 20;
// Past this, writes wait for a merge: a process may never live long enough to see one end.
constexpr std::size_t most_runs = 48;

// Gives `use` each key's newest entry, until that returns false.
void walk(const std::vector<Cursor*>& newest_first, Bytes prefix, Bytes from, auto use) {
  std::vector<std::pair<Cursor*, const Entry*>> open;
  const auto is_done = [&](const auto& each) {
    return each.second == nullptr || !each.second->key.starts_with(prefix);
  };
  for (Cursor* cursor : newest_first) {
    if (const std::pair first{cursor, cursor->seek(from)}; !is_done(first)) open.push_back(first);
  }
  while (!open.empty()) {
    auto least = open.begin();
    bool has_ended = false;
    for (auto each = least + 1; each != open.end(); ++each) {
      const int order = each->second->key.compare(least->second->key);
      if (order < 0) least = each;
      if (order != 0) continue;
      each->second = each->first->next();
      has_ended |= is_done(*each);
    }
    if (!use(*least->second)) return;
    least->second = least->first->next();
    if (has_ended || is_done(*least)) std::erase_if(open, is_done);
  }
}

void discard(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

auto discarding_damage(auto read) try { return read(); } catch (const Damaged& damage) {
  discard(damage.path());
  throw;
}

}  // namespace

SortedMap::SortedMap(fs::path folder, std::uint64_t epoch, const std::vector<RunFile>& files,
                     Limits limits)
    : folder_{std::move(folder)}, epoch_{epoch}, limits_{limits} {
  for (const RunFile& file : files) runs_.push_back(open(file));
  std::error_code error;
  for (const fs::directory_entry& found : fs::directory_iterator{folder_, error}) {
    const std::string name = found.path().filename();
    if (parse_number<std::uint64_t>(cut(name, '-').before).value_or(epoch) < epoch &&
        std::ranges::count(files, name, &RunFile::name) == 0)
      replaced_.push_back(name);
  }
}

SortedMap::Run SortedMap::open(RunFile file) const {
  auto cursor = std::make_unique<RunCursor>(folder_ / file.name, file.bytes);
  return {std::move(file), std::move(cursor)};
}

// Random, as a store from a backup repeats epochs.
std::string SortedMap::new_name() {
  if (runs_.empty()) make_folders(fs::absolute(folder_), 0700);
  has_new_names_ = true;
  return fmt::format("{}-{}", epoch_, random_key().substr(0, 12));
}

const std::vector<Cursor*>& SortedMap::cursors() {
  finish_flush();
  cursors_.clear();
  for (Run& run : runs_) cursors_.push_back(run.cursor.get());
  for (Memtable::Segment& segment : active_->segments()) cursors_.push_back(&segment);
  std::ranges::reverse(cursors_);
  return cursors_;
}

std::optional<Bytes> SortedMap::find(Bytes key) {
  return discarding_damage([&]() -> std::optional<Bytes> {
    for (Cursor* cursor : cursors()) {
      if (const Entry* found = cursor->seek(key); found != nullptr && found->key == key)
        return found->value;
    }
    return std::nullopt;
  });
}

void SortedMap::scan(Bytes prefix, Bytes from, const Visit& visit) {
  discarding_damage([&] {
    walk(cursors(), prefix, std::max(prefix, from),
         [&](const Entry& entry) { return !entry.value || visit(entry.key, *entry.value); });
  });
}

std::uint64_t SortedMap::bytes_between(Bytes first, Bytes end) {
  finish_flush();
  return discarding_damage([&] {
    std::uint64_t bytes = 0;
    for (const Run& run : runs_)
      bytes += run.cursor->bytes_before(end) - run.cursor->bytes_before(first);
    return bytes;
  });
}

RunFile SortedMap::write_run(std::string name, const std::vector<Cursor*>& newest_first,
                             bool is_oldest, const KeyTest& is_wanted) const {
  RunWriter writer{folder_ / name};
  walk(newest_first, {}, {}, [&](const Entry& entry) {
    if (is_closing_.load(std::memory_order_relaxed)) throw Stopped{};
    if ((entry.value || !is_oldest) && (!is_wanted || is_wanted(entry.key))) writer.add(entry);
    return true;
  });
  return {std::move(name), writer.finish()};
}

void SortedMap::flush(std::launch when) {
  finish_flush();
  std::swap(active_, flushed_);
  flushing_ = std::async(when, [this, name = new_name(), is_oldest = runs_.empty(),
                                frees = std::exchange(obsolete_, 0)] {
    std::vector<Cursor*> newest_first;
    for (Memtable::Segment& segment : flushed_->segments())
      newest_first.insert(newest_first.begin(), &segment);
    RunFile file = write_run(name, newest_first, is_oldest, {});
    file.frees = is_oldest ? 0 : frees;
    return file;
  });
}

void SortedMap::finish_flush() {
  if (!flushing_.valid()) return;
  runs_.push_back(open(flushing_.get()));
  flushed_->clear();
  merge_if_due();
}

void SortedMap::merge_if_due() {
  if (merging_.valid() && (runs_.size() > most_runs ||
                           merging_.wait_for(std::chrono::seconds{0}) == std::future_status::ready))
    replace(merged_, merging_.get());

  Range due{runs_.size(), runs_.size()};
  std::uint64_t due_bytes = 0;
  std::uint64_t later_bytes = 0;
  std::uint64_t obsolete = 0;
  for (std::size_t i = runs_.size(); i-- > (merging_.valid() ? merged_.end : 0);) {
    const std::uint64_t bytes = std::max(runs_[i].file.bytes, limits_.least_run_bytes);
    if (later_bytes >= growth * bytes || (i == 0 && 2 * obsolete > later_bytes + bytes))
      std::tie(due.begin, due_bytes) = std::pair{i, later_bytes + bytes};
    later_bytes += bytes;
    obsolete += runs_[i].file.frees;
  }
  if (due.begin == due.end) return;
  if (merging_.valid() || due_bytes <= small_merge_bytes || runs_.size() > most_runs)
    return replace(due, merge(due, std::launch::deferred).get());
  merging_ = merge(merged_ = due, std::launch::async);
}

std::future<RunFile> SortedMap::merge(Range range, std::launch when) {
  std::vector<RunFile> files;
  for (std::size_t i = range.end; i-- > range.begin;) files.push_back(runs_[i].file);
  return std::async(when, [this, files, range, name = new_name(), is_wanted = is_wanted_] {
    return discarding_damage([&] {
      std::vector<Run> runs;
      std::vector<Cursor*> newest_first;
      for (const RunFile& file : files)
        newest_first.push_back(runs.emplace_back(open(file)).cursor.get());
      return write_run(name, newest_first, range.begin == 0, is_wanted);
    });
  });
}

void SortedMap::replace(Range range, RunFile merged) {
  for (std::size_t i = range.begin; i < range.end; ++i) {
    replaced_.push_back(runs_[i].file.name);
    if (range.begin != 0) merged.frees += runs_[i].file.frees;
  }
  runs_[range.begin] = open(std::move(merged));
  has_new_names_ = true;
  runs_.erase(runs_.begin() + std::ptrdiff_t(range.begin) + 1,
              runs_.begin() + std::ptrdiff_t(range.end));
}

void SortedMap::clear() {
  finish_flush();
  if (merging_.valid()) replace(merged_, merging_.get());
  for (const Run& run : runs_) replaced_.push_back(run.file.name);
  runs_.clear();
  active_->clear();
}

std::vector<RunFile> SortedMap::sync() {
  if (!active_->empty()) flush(std::launch::deferred);
  finish_flush();
  merge_if_due();
  if (std::exchange(has_new_names_, false)) sync_folder(folder_);
  std::ranges::move(std::exchange(replaced_, {}), std::back_inserter(unlisted_));
  std::vector<RunFile> files;
  for (const Run& run : runs_) files.push_back(run.file);
  return files;
}

void SortedMap::release() {
  for (const std::string& name : std::exchange(unlisted_, {})) discard(folder_ / name);
}

}  // namespace tailrace::sorted
