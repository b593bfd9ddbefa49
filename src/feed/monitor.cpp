#include "feed/monitor.h"

#include <algorithm>
#include <utility>

namespace tailrace {
namespace {

constexpr std::size_t most_tables_reported = 5;

// A plain copy shares its text, by a count inside the standard library that TSan cannot see.
Error unshared(const Error& error) { return Error{error.what(), error.fix()}; }

std::optional<IndexReport> report_of_index(const Checkpoint& state) {
  // An index has no files until its first commit.
  const bool is_new = !state.scans.empty() && !state.scans.begin()->second.delivers();
  if (!state.index || (state.index->files.empty() && !is_new)) return std::nullopt;
  IndexReport report;
  for (const sorted::RunFile& file : state.index->files) report.bytes += file.bytes;
  for (const auto& [number, scan] : state.scans) {
    if (scan.delivers()) continue;
    IndexReport::Scans& scans =
        scan.purpose == TableScan::Purpose::fill ? report.building : report.repairing;
    if (++scans.count <= most_tables_reported) scans.tables.push_back(scan.table.text());
  }
  return report;
}

}  // namespace

FeedMonitor::View FeedMonitor::view() const {
  const std::lock_guard lock{mutex_};
  View copy = view_;
  if (view_.error) copy.error = unshared(*view_.error);
  return copy;
}

Duration FeedMonitor::lag() const {
  const WallTime now = std::chrono::system_clock::now();
  return now - std::min(behind_since_.load(std::memory_order_relaxed), now);
}

void FeedMonitor::note_stored(const Checkpoint& checkpoint) {
  listed_topics_ = listed_scans_ = std::nullopt;
  note_commit(checkpoint, false);
  note_behind_since(checkpoint.clock.wall);
}

void FeedMonitor::note_commit(const Checkpoint& checkpoint, bool shows_health) {
  reported_scans_.reset();
  note_scans(checkpoint);
  const std::lock_guard lock{mutex_};
  view_.clock = checkpoint.clock;
  if (!checkpoint.is_scanning()) {
    // The rest of an open transaction shares its wall time, and must be later than `high_water`.
    view_.high_water = checkpoint.in_transaction ? Timestamp{checkpoint.clock.wall - Duration{1}}
                                                 : checkpoint.clock;
  }
  if (checkpoint.source) view_.position = checkpoint.source->position.text();
  const auto& topics =
      checkpoint.routed_topics.empty() ? checkpoint.topics : checkpoint.routed_topics;
  const std::uint64_t insertions =
      checkpoint.topics.insertions() + checkpoint.routed_topics.insertions();
  if (listed_topics_ != insertions || view_.topics->size() != topics.size()) {
    listed_topics_ = insertions;
    auto names = std::make_shared<std::vector<std::string>>();
    for (const auto& [name, topic] : topics) names->push_back(name);
    if (*names != *view_.topics) view_.topics = std::move(names);
  }
  if (!shows_health) return;
  view_.committed_at = Steady::now();
  view_.error.reset();
}

void FeedMonitor::note_scans(const Checkpoint& state) {
  const std::lock_guard lock{mutex_};
  view_.scans_left = state.scans.size();
  if (const std::pair scans{state.scans.insertions(), state.scans.size()};
      reported_scans_ != scans) {
    reported_scans_ = scans;
    view_.index = report_of_index(state);
  }
  if (view_.index) view_.scans_left -= view_.index->building.count + view_.index->repairing.count;
  if (state.scans.empty() || !state.scans.begin()->second.delivers()) return view_.scan.reset();
  std::tie(view_.scan_number, view_.scan) = *state.scans.begin();
  if (listed_scans_ == state.scans.insertions()) return;
  listed_scans_ = state.scans.insertions();
  auto numbers = std::make_shared<std::map<TableName, std::uint64_t>>();
  for (const auto& [number, scan] : state.scans) numbers->emplace(scan.table, number);
  view_.scan_numbers = std::move(numbers);
}

void FeedMonitor::note_error(const Error& error) {
  note_behind();
  const std::lock_guard lock{mutex_};
  view_.error = unshared(error);
  ++view_.errors;
}

void FeedMonitor::forget_error() {
  const std::lock_guard lock{mutex_};
  view_.error.reset();
}

void FeedMonitor::note_behind() {
  if (behind_since_.load(std::memory_order_relaxed) != WallTime::max()) return;
  note_behind_since(std::chrono::system_clock::now());
}

}  // namespace tailrace
