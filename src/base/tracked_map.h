#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace tailrace {

// A map that knows which of its keys may have changed, so that storing it costs only those.
template <typename Key, typename Value>
class TrackedMap {
 public:
  using value_type = std::pair<const Key, Value>;

  [[nodiscard]] auto begin() const { return map_.begin(); }
  [[nodiscard]] auto end() const { return map_.end(); }
  [[nodiscard]] auto find(const Key& key) const { return map_.find(key); }
  [[nodiscard]] auto lower_bound(const Key& key) const { return map_.lower_bound(key); }
  [[nodiscard]] bool contains(const Key& key) const { return map_.contains(key); }
  [[nodiscard]] const Value& at(const Key& key) const { return map_.at(key); }
  [[nodiscard]] std::size_t size() const { return map_.size(); }
  [[nodiscard]] bool empty() const { return map_.empty(); }
  // How many keys have been added so far.
  [[nodiscard]] std::uint64_t insertions() const { return insertions_; }

  // Adds the key if need be. Do not keep the result past `take_changed`.
  Value& edit(const Key& key) {
    changed_.insert(key);
    const auto [entry, is_new] = map_.try_emplace(key);
    insertions_ += is_new ? 1 : 0;
    return entry->second;
  }
  void erase(Key key) {
    if (map_.erase(key) != 0) changed_.insert(std::move(key));
  }
  void erase_if(auto condition) {
    for (auto next = begin(); next != end();) {
      if (const value_type& entry = *next++; condition(entry.first, entry.second))
        erase(entry.first);
    }
  }

  [[nodiscard]] std::set<Key> take_changed() { return std::exchange(changed_, {}); }

  friend bool operator==(const TrackedMap& a, const TrackedMap& b) { return a.map_ == b.map_; }

 private:
  std::map<Key, Value> map_;
  std::set<Key> changed_;
  std::uint64_t insertions_ = 0;
};

}  // namespace tailrace
