#include "lake/sink/gathered.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace tailrace::lake {

Gathered::Net Gathered::reduce(bool has_key) {
  // A removal has the number of the record that follows it.
  const auto is_earlier = [](const IndexEntry& a, const IndexEntry& b) {
    if (a.id.lead != b.id.lead) return a.id.lead < b.id.lead;
    return std::tie(a.id.rest, a.position, b.file) < std::tie(b.id.rest, b.position, a.file);
  };
  if (!std::ranges::is_sorted(changes_, is_earlier)) std::ranges::sort(changes_, is_earlier);

  Net net;
  is_left_.assign(records_, false);
  auto kept = changes_.begin();
  for (auto first = changes_.begin(), last = first; first != changes_.end(); first = last) {
    const RowId id = first->id;
    std::ptrdiff_t gain = 0;
    for (; last != changes_.end() && last->id == id; ++last)
      gain += last->file == is_removal ? -1 : 1;
    if (has_key) {
      first = last - 1;
      gain = first->file == is_removal ? -1 : 1;
    }
    if (gain < 0) net.removed.insert(net.removed.end(), -gain, id);
    for (; gain > 0; ++first) {
      if (first->file == is_removal) continue;
      is_left_[first->position] = true;
      *kept++ = *first;
      --gain;
    }
  }
  changes_.erase(kept, changes_.end());
  net.added = std::move(changes_);
  if (net.added.size() == records_) return net;

  std::vector<std::uint32_t> places(records_);
  std::exclusive_scan(is_left_.begin(), is_left_.end(), places.begin(), std::uint32_t{0});
  for (IndexEntry& entry : net.added) entry.position = places[entry.position];
  return net;
}

void Gathered::visit_records(const std::function<void(Bytes)>& visit) {
  for (const bool is_left : is_left_) {
    const Bytes record = spool_.next().value();
    if (is_left) visit(record);
  }
}

}  // namespace tailrace::lake
