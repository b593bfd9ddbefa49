#include "copy/verify/lake/row_log.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace tailrace::migrate {
namespace {

constexpr std::size_t most_parts = 128;
constexpr std::size_t part_memory_bytes = 32 << 10;
constexpr unsigned most_splits = 8;

// In a spool: the act, the side and the hash, and then the key.
struct LogEntry {
  enum class Act : char { state, add, remove, begin_transaction };
  enum class Side : char { lake, source, undone };

  static constexpr std::size_t head_bytes = 2 + sizeof(RowHash);

  Act act = Act::state;
  Side side = Side::source;
  RowHash hash = 0;
  Bytes key;

  static LogEntry of(Bytes record) {
    LogEntry entry{Act{record[0]}, Side{record[1]}, 0, record.substr(head_bytes)};
    std::memcpy(&entry.hash, record.data() + 2, sizeof(RowHash));
    return entry;
  }

  void append_to(Spool& spool) const {
    char head[head_bytes] = {static_cast<char>(act), static_cast<char>(side)};
    std::memcpy(head + 2, &hash, sizeof hash);
    spool.append({head, head_bytes}, key);
  }
};

// What both sides hold under one key.
struct KeyTally {
  struct Rows {
    RowHash sum = 0;
    std::int64_t count = 0;
  };

  Rows lake;
  Rows source;
  bool was_written = false;
  bool is_undone = false;

  // The entries of `undone` come last.
  void take(const LogEntry& entry, bool has_key) {
    const bool removes = entry.act == LogEntry::Act::remove;
    const auto add = [&](Rows& rows) { rows = {rows.sum + entry.hash, rows.count + 1}; };
    const auto remove = [&](Rows& rows) { rows = {rows.sum - entry.hash, rows.count - 1}; };
    if (entry.side == LogEntry::Side::lake) return add(lake);
    if (entry.side == LogEntry::Side::source) {
      was_written |= entry.act != LogEntry::Act::state;
      if (has_key) source = {};
      if (!removes) return add(source);
      if (source.count != 0) remove(source);
    } else if (!has_key) {
      removes ? add(source) : remove(source);
    } else if (!is_undone) {
      // A key's first change shows what it had before them all.
      is_undone = true;
      source = removes ? Rows{entry.hash, 1} : Rows{};
    }
  }
};

class KeyGrouping {
 public:
  struct Input {
    Spool* entries = nullptr;
    std::optional<LogEntry::Side> side;  // Unset if the entries say it.
  };

  explicit KeyGrouping(const RowComparison& comparison) : comparison_{comparison} {}

  void compare(const std::vector<Input>& inputs, unsigned splits) {
    const std::size_t count = compare_in_memory(inputs, splits < most_splits);
    if (count == 0) return;
    std::vector<Spool> parts;
    while (parts.size() < count) parts.emplace_back(part_memory_bytes);
    for_each(inputs, [&](const LogEntry& entry) {
      // Each split takes other bits of the hash.
      entry.append_to(parts[(std::hash<Bytes>{}(entry.key) >> 8 * splits) % count]);
      return true;
    });
    for (Spool& part : parts) {
      compare({{&part}}, splits + 1);
      part = Spool{0};
    }
  }

  [[nodiscard]] const RowComparison::Totals& totals() const { return totals_; }

 private:
  // Ends early, with false, once `use` gives that.
  static bool for_each(const std::vector<Input>& inputs, const auto& use) {
    for (const auto& [entries, side] : inputs) {
      for (entries->rewind(); const std::optional<Bytes> record = entries->next();) {
        LogEntry entry = LogEntry::of(*record);
        entry.side = side.value_or(entry.side);
        if (entry.act != LogEntry::Act::begin_transaction && !use(entry)) return false;
      }
    }
    return true;
  }

  // Gives 0, or else the number of parts that would each fit.
  std::size_t compare_in_memory(const std::vector<Input>& inputs, bool may_split) {
    constexpr std::size_t bytes_per_key = sizeof(KeyTally) + 96;
    std::unordered_map<std::string, KeyTally> tallies;
    std::size_t held_bytes = 0;
    std::uint64_t read_bytes = 0;
    const bool fits = for_each(inputs, [&](const LogEntry& entry) {
      const auto [tally, is_new] = tallies.try_emplace(std::string{entry.key});
      tally->second.take(entry, comparison_.has_key);
      read_bytes += LogEntry::head_bytes + entry.key.size();
      if (is_new) held_bytes += bytes_per_key + entry.key.size();
      return held_bytes <= comparison_.memory_bytes || tallies.size() == 1 || !may_split;
    });
    if (fits) {
      for (const auto& [key, tally] : tallies) judge(key, tally);
      return 0;
    }
    std::uint64_t all_bytes = 0;
    for (const Input& input : inputs) all_bytes += input.entries->size();
    return std::min<std::uint64_t>(all_bytes / read_bytes + 2, most_parts);
  }

  void judge(Bytes key, const KeyTally& tally) {
    const std::int64_t lacking = tally.source.count - tally.lake.count;
    totals_.source_rows += std::max<std::int64_t>(tally.source.count, 0);
    totals_.surplus += tally.source.sum - tally.lake.sum;
    if (lacking == 0 && tally.source.sum == tally.lake.sum) return;
    ++totals_.differences;
    if (!comparison_.report) return;
    const std::string_view kind = lacking == 0 ? "changed" : lacking > 0 ? "missing" : "extra";
    comparison_.report({kind, key, comparison_.has_key ? 0 : std::abs(lacking), tally.was_written});
  }

  const RowComparison& comparison_;
  RowComparison::Totals totals_;
};

}  // namespace

void RowLog::state(Bytes key, RowHash hash) {
  LogEntry{.hash = hash, .key = key}.append_to(entries_);
}

void RowLog::begin_transaction() {
  LogEntry{LogEntry::Act::begin_transaction}.append_to(entries_);
  ++transactions_;
}

void RowLog::add(Bytes key, RowHash hash) {
  LogEntry{.act = LogEntry::Act::add, .hash = hash, .key = key}.append_to(entries_);
  drift_ += hash;
}

void RowLog::remove(Bytes key, RowHash hash) {
  LogEntry{.act = LogEntry::Act::remove, .hash = hash, .key = key}.append_to(entries_);
  drift_ -= hash;
}

bool RowLog::has_had_drift(RowHash drift) {
  if (drift == drift_) return true;
  RowHash so_far = 0;
  std::uint64_t begun = 0;
  for (entries_.rewind(); const std::optional<Bytes> record = entries_.next();) {
    const LogEntry entry = LogEntry::of(*record);
    if (entry.act == LogEntry::Act::begin_transaction && ++begun > forgotten_ && so_far == drift)
      return true;
    if (entry.act == LogEntry::Act::add) so_far += entry.hash;
    if (entry.act == LogEntry::Act::remove) so_far -= entry.hash;
  }
  return false;
}

RowComparison::Totals RowComparison::run() const {
  std::vector<KeyGrouping::Input> inputs{{&lake->entries_, LogEntry::Side::lake},
                                         {&source->entries_, LogEntry::Side::source}};
  if (undone != nullptr) inputs.push_back({&undone->entries_, LogEntry::Side::undone});
  KeyGrouping grouping{*this};
  grouping.compare(inputs, 0);
  return grouping.totals();
}

}  // namespace tailrace::migrate
