#include "change/position/gtid.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/error.h"

namespace tailrace {
namespace {

using Interval = GtidSet::Interval;

[[noreturn]] void throw_mixed() {
  throw Error{"MySQL and MariaDB GTIDs cannot be in one set",
              Fix{"use only GTIDs that this source has logged"}};
}

// The first interval that ends at or after `number`.
auto first_reaching(auto& intervals, std::uint64_t number) {
  return std::ranges::lower_bound(intervals, number, {}, &Interval::last);
}

bool covers(const std::vector<Interval>& intervals, Interval wanted) {
  const auto found = first_reaching(intervals, wanted.last);
  return found != intervals.end() && found->first <= wanted.first;
}

std::vector<Interval> subtract(std::span<const Interval> from, std::span<const Interval> holes) {
  std::vector<Interval> result;
  for (Interval left : from) {
    for (auto hole = first_reaching(holes, left.first);
         hole != holes.end() && hole->first <= left.last; ++hole) {
      if (hole->first > left.first) result.push_back({left.first, hole->first - 1});
      left.first = hole->last + 1;
    }
    if (left.first <= left.last) result.push_back(left);
  }
  return result;
}

}  // namespace

void GtidSet::add(const Gtid& gtid) {
  if (const auto* numbered = std::get_if<MysqlGtid>(&gtid)) {
    return add(numbered->source, {numbered->number, numbered->number});
  }
  if (!intervals_.empty()) throw_mixed();
  const auto& latest = std::get<MariadbGtid>(gtid);
  domains_.insert_or_assign(latest.domain, latest);
}

void GtidSet::add(const GtidSource& source, Interval interval) {
  if (!domains_.empty()) throw_mixed();
  if (!interval.valid()) {
    throw DecodeError{
        fmt::format("{}-{} is not a range of GTID numbers", interval.first, interval.last)};
  }
  std::vector<Interval>& intervals = intervals_[source];
  const auto first = first_reaching(intervals, interval.first - 1);
  auto end = first;
  for (; end != intervals.end() && end->first <= interval.last + 1; ++end) {
    interval = {std::min(interval.first, end->first), std::max(interval.last, end->last)};
  }
  if (first == end) {
    intervals.insert(first, interval);
  } else {
    *first = interval;
    intervals.erase(first + 1, end);
  }
}

void GtidSet::add(const GtidSet& other) {
  for (const auto& [source, intervals] : other.intervals_) {
    for (const Interval interval : intervals) add(source, interval);
  }
  for (const auto& [domain, gtid] : other.domains_) {
    if (!domains_.contains(domain) || !contains(gtid)) add(gtid);
  }
}

bool GtidSet::contains(const Gtid& gtid) const {
  if (const auto* numbered = std::get_if<MysqlGtid>(&gtid)) {
    const auto found = intervals_.find(numbered->source);
    return found != intervals_.end() && covers(found->second, {numbered->number, numbered->number});
  }
  const auto& wanted = std::get<MariadbGtid>(gtid);
  const auto found = domains_.find(wanted.domain);
  return (found == domains_.end() ? 0 : found->second.sequence) >= wanted.sequence;
}

bool GtidSet::contains(const GtidSet& other) const {
  for (const auto& [source, intervals] : other.intervals_) {
    const auto found = intervals_.find(source);
    if (found == intervals_.end()) return false;
    // Backwards, as the newest numbers are the likeliest to be missing.
    for (auto interval = intervals.rbegin(); interval != intervals.rend(); ++interval) {
      if (!covers(found->second, *interval)) return false;
    }
  }
  return std::ranges::all_of(other.domains_,
                             [&](const auto& entry) { return contains(entry.second); });
}

GtidSet GtidSet::without(const GtidSet& other) const {
  GtidSet result;
  for (const auto& [source, intervals] : intervals_) {
    const auto found = other.intervals_.find(source);
    auto left = found == other.intervals_.end() ? intervals : subtract(intervals, found->second);
    if (!left.empty()) result.intervals_.emplace(source, std::move(left));
  }
  for (const auto& [domain, gtid] : domains_) {
    if (!other.contains(gtid)) result.domains_.emplace(domain, gtid);
  }
  return result;
}

}  // namespace tailrace
