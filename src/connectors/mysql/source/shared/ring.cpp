#include "connectors/mysql/source/shared/ring.h"

#include <algorithm>
#include <utility>

namespace tailrace::mysql {
namespace {

constexpr std::size_t batch_overhead_bytes = 128;

bool is_not_past(const RingMark& mark, const Coordinate& from) {
  if (from.mode() == CoordinateMode::file) return mark.coordinate <= from.file();
  return mark.gtids && from.gtids().contains(*mark.gtids);
}

}  // namespace

Ring::Reader::Reader(Ring& ring, std::uint64_t next, RingMark mark)
    : ring_{ring}, mark_{std::move(mark)}, next_{next} {
  ring_.readers_.push_back(this);
}

Ring::Reader::~Reader() {
  const std::lock_guard lock{ring_.mutex_};
  ring_.readers_.remove(this);
  ring_.has_room_.notify_one();
}

Ring::Batch Ring::Reader::next(Deadline deadline) {
  std::unique_lock lock{ring_.mutex_};
  const auto has_news = [&] { return next_ != ring_.end() || ring_.ending_ || is_woken_; };
  if (!has_news() && deadline > Steady::now()) has_news_.wait_until(lock, deadline, has_news);
  if (next_ < ring_.first_ || next_ == ring_.end()) {
    has_ended_ = next_ < ring_.first_ || ring_.ending_;
    is_woken_ = false;
    return nullptr;
  }
  Batch batch = ring_.batches_[next_++ - ring_.first_].batch;
  if (ring_.bytes_from(next_) < ring_.limits_.lead_bytes) ring_.has_room_.notify_one();
  return batch;
}

void Ring::Reader::wake() {
  const std::lock_guard lock{ring_.mutex_};
  is_woken_ = true;
  has_news_.notify_one();
}

void Ring::publish(std::string events, const FileCoordinate& head, std::optional<RingMark> mark) {
  events.shrink_to_fit();
  const std::size_t bytes =
      std::min(events.size() + batch_overhead_bytes, limits_.capacity_bytes / 4);
  Batch batch = std::make_shared<const std::string>(std::move(events));

  std::unique_lock lock{mutex_};
  has_room_.wait(lock, [&] { return ending_ || may_publish(); });
  if (ending_) return;
  batches_.push_back({std::move(batch), published_bytes_, Steady::now()});
  published_bytes_ += bytes;
  head_ = head;
  if (mark) marks_.push_back({end(), std::move(*mark)});
  while (bytes_from(first_) > limits_.capacity_bytes) drop_oldest();
  tell_readers();
}

bool Ring::may_publish() const {
  // Readers that wait to enter count as foremost. Pause once the ring has reached one's start.
  if (!entering_.empty()) {
    return std::ranges::none_of(entering_, [](const auto& is_over) { return is_over(); });
  }
  std::optional<std::uint64_t> foremost;
  for (const Reader* reader : readers_) {
    if (reader->next_ >= first_) foremost = std::max(reader->next_, foremost.value_or(0));
  }
  return !foremost || bytes_from(*foremost) < limits_.lead_bytes;
}

bool Ring::shrink() {
  const std::lock_guard lock{mutex_};
  const std::uint64_t oldest = first_;
  while (bytes_from(first_) > limits_.idle_bytes &&
         batches_.front().published + limits_.keep_time <= Steady::now() &&
         std::ranges::find(readers_, first_, &Reader::next_) == readers_.end()) {
    drop_oldest();
  }
  return first_ != oldest;
}

void Ring::close(Ending ending) {
  const std::lock_guard lock{mutex_};
  if (!ending_) ending_ = std::move(ending);
  has_room_.notify_one();
  tell_readers();
}

void Ring::clear() {
  const std::lock_guard lock{mutex_};
  while (!batches_.empty()) drop_oldest();
}

std::unique_ptr<Ring::Reader> Ring::enter(const Coordinate& from, const FileCoordinate& log_end,
                                          Duration patience, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto is_over = [&] { return ending_ || head_ >= log_end || has_passed(from); };
  const auto waiting = entering_.emplace(entering_.end(), is_over);
  has_room_.notify_one();
  for (std::uint64_t seen = end(); !has_moved_.wait_for(lock, stop, patience, is_over);) {
    if (stop.stop_requested() || std::exchange(seen, end()) == end()) break;
  }
  entering_.erase(waiting);
  has_room_.notify_one();
  if (stop.stop_requested()) throw Stopped{};
  if (ending_) return nullptr;

  for (auto marked = marks_.rbegin(); marked != marks_.rend(); ++marked) {
    if (is_not_past(marked->mark, from)) {
      return std::unique_ptr<Reader>{new Reader{*this, marked->batch, marked->mark}};
    }
  }
  return nullptr;
}

bool Ring::has_passed(const Coordinate& from) const {
  if (from.mode() == CoordinateMode::file) return head_ >= from.file();
  if (marks_.empty()) return false;
  const std::optional<GtidSet>& latest = marks_.back().mark.gtids;
  return latest && latest->contains(from.gtids());
}

bool Ring::is_near(const FileCoordinate& coordinate) const {
  const std::lock_guard lock{mutex_};
  const auto near = std::ranges::partition_point(marks_, [&](const Marked& marked) {
    return bytes_from(marked.batch) > limits_.capacity_bytes / 2;
  });
  return near != marks_.end() ? coordinate >= near->mark.coordinate : head_ && coordinate > *head_;
}

std::optional<FileCoordinate> Ring::head() const {
  const std::lock_guard lock{mutex_};
  return head_;
}

bool Ring::knows_gtids() const {
  const std::lock_guard lock{mutex_};
  return !marks_.empty() && marks_.back().mark.gtids;
}

std::size_t Ring::reader_count() const {
  const std::lock_guard lock{mutex_};
  return readers_.size();
}

std::optional<Ring::Ending> Ring::ending() const {
  const std::lock_guard lock{mutex_};
  return ending_;
}

std::uint64_t Ring::bytes_from(std::uint64_t batch) const {
  return batch == end() ? 0 : published_bytes_ - batches_[batch - first_].bytes_before;
}

void Ring::drop_oldest() {
  batches_.pop_front();
  ++first_;
  while (!marks_.empty() && marks_.front().batch < first_) marks_.pop_front();
}

void Ring::tell_readers() {
  for (Reader* reader : readers_) reader->has_news_.notify_one();
  if (!entering_.empty()) has_moved_.notify_all();
}

}  // namespace tailrace::mysql
