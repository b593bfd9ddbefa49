#include "base/sorted/memtable.h"

#include <algorithm>
#include <array>

namespace tailrace::sorted {

Memtable::Head Memtable::Head::of(Bytes key) {
  std::array<std::uint64_t, 2> words{};
  key.copy(reinterpret_cast<char*>(words.data()), sizeof words);
  return {__builtin_bswap64(words[0]), __builtin_bswap64(words[1])};
}

void Memtable::clear() {
  bytes_.clear();
  refs_.clear();
  segments_.clear();
}

std::vector<Memtable::Segment>& Memtable::segments() {
  std::size_t begin = segments_.empty() ? 0 : segments_.back().end_;
  if (begin == refs_.size()) return segments_;
  const auto is_before = [&](const Ref& a, const Ref& b) {
    if (a.head.high != b.head.high) return a.head.high < b.head.high;
    if (a.head.low != b.head.low) return a.head.low < b.head.low;
    const int order = entry_of(a).key.compare(entry_of(b).key);
    return order != 0 ? order < 0 : a.offset > b.offset;
  };
  const auto at = [&](std::size_t index) { return refs_.begin() + std::ptrdiff_t(index); };
  // A merge sort, as keys often come in a few interleaved sequences.
  std::stable_sort(at(begin), refs_.end(), is_before);
  while (!segments_.empty() && 2 * (refs_.size() - begin) >= begin - segments_.back().begin_) {
    std::inplace_merge(at(segments_.back().begin_), at(begin), refs_.end(), is_before);
    begin = segments_.back().begin_;
    segments_.pop_back();
  }
  segments_.emplace_back(*this, begin, refs_.size());
  return segments_;
}

const Entry* Memtable::Segment::read() {
  if (at_ == end_) return nullptr;
  entry_ = table_->entry_of(table_->refs_[at_]);
  return &entry_;
}

const Entry* Memtable::Segment::seek(Bytes key) {
  const Head head = Head::of(key);
  const Ref* const refs = table_->refs_.data();
  const auto is_below = [&](const Ref& ref) {
    return ref.head != head ? ref.head < head : table_->entry_of(ref).key < key;
  };
  at_ = std::partition_point(refs + begin_, refs + end_, is_below) - refs;
  return read();
}

const Entry* Memtable::Segment::next() {
  const std::vector<Ref>& refs = table_->refs_;
  const Head head = refs[at_].head;
  // Sorted entries lie all over the memory.
  if (constexpr std::size_t ahead = 8; at_ + ahead < end_)
    __builtin_prefetch(table_->bytes_.view().data() + refs[at_ + ahead].offset);
  do {
    ++at_;
  } while (at_ != end_ && refs[at_].head == head && table_->entry_of(refs[at_]).key == entry_.key);
  return read();
}

}  // namespace tailrace::sorted
