#include "base/io/spool.h"

#include <algorithm>
#include <atomic>
#include <cassert>
#include <limits>

#include "base/byte_reader.h"
#include "base/error.h"

namespace tailrace {
namespace {

constexpr std::size_t window_bytes = 64 << 10;

std::atomic<std::size_t> lent_bytes = 0;

}  // namespace

SpoolLoan::~SpoolLoan() { lent_bytes -= borrowed_; }

bool SpoolLoan::borrow(std::size_t bytes) {
  const std::size_t more = bytes - borrowed_;
  if ((lent_bytes += more) > shared_bytes) {
    lent_bytes -= more;
    return false;
  }
  borrowed_ = bytes;
  return true;
}

bool SpoolLoan::is_wanted_back() const { return borrowed_ != 0 && lent_bytes > shared_bytes / 2; }

// A record is its size in 4 bytes, then its contents.
void Spool::append(Bytes head, Bytes body) {
  assert(head.size() + body.size() <= std::numeric_limits<std::uint32_t>::max());
  const auto size = static_cast<std::uint32_t>(head.size() + body.size());
  const Bytes prefix{reinterpret_cast<const char*>(&size), sizeof size};
  const auto fits = [&](std::size_t bytes) {
    return bytes <= memory_bytes_ && loan_.covers(bytes);
  };
  if (!fits(memory_.size() + size)) {
    write_out(memory_.view());
    memory_.clear();
    if (!fits(size)) {
      for (const Bytes part : {prefix, head, body}) write_out(part);
      return;
    }
  }
  memory_.append(prefix);
  memory_.append(head);
  memory_.append(body);
}

void Spool::truncate(std::uint64_t size) {
  assert(size <= this->size());
  file_bytes_ = std::min(file_bytes_, size);
  memory_.truncate(size - file_bytes_);
}

void Spool::clear() {
  file_.reset();
  file_bytes_ = read_ = window_start_ = 0;
  memory_.clear();
  window_ = {};
  if (loan_.is_wanted_back()) spill();
}

void Spool::spill() {
  write_out(memory_.view());
  memory_ = {};
  loan_ = {};
}

void Spool::write_out(Bytes bytes) {
  if (bytes.empty()) return;
  if (!file_) file_ = File::temporary();
  file_->write_at(file_bytes_, bytes);
  file_bytes_ += bytes.size();
}

std::optional<Bytes> Spool::next() {
  if (exhausted()) return std::nullopt;
  return read(ByteReader{read(sizeof(std::uint32_t))}.u32le());
}

Bytes Spool::read(std::size_t size) {
  const std::uint64_t start = read_;
  read_ += size;
  if (start >= file_bytes_) return memory_.view().substr(start - file_bytes_, size);

  if (read_ > window_start_ + window_.size()) {
    assert(file_);
    const std::size_t wanted = std::min(std::max(size, window_bytes), file_bytes_ - start);
    window_.clear();
    char* room = window_.room(wanted);
    if (file_->read_at(start, room, wanted) != wanted) throw Error{file_->name() + " has shrunk"};
    window_.advance_to(room + wanted);
    window_start_ = start;
  }
  return window_.view().substr(start - window_start_, size);
}

}  // namespace tailrace
