#include "connectors/mysql/source/files/event_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "change/gap.h"
#include "connectors/mysql/binlog/events/event.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t window_bytes = 256 << 10;
constexpr Bytes magic =
    "\xfe"
    "bin";
constexpr Bytes encrypted_magic =
    "\xfd"
    "bin";
const std::string copy_again = "copy the file again, whole and unchanged";

}  // namespace

EventFile::EventFile(const std::filesystem::path& path)
    : file_{path, O_RDONLY}, size_{file_.size()} {
  const Bytes start = peek(std::min<std::uint64_t>(size_, magic.size()));
  if (start == encrypted_magic) throw_damaged("is encrypted", "read it through its server");
  if (start != magic) {
    throw_damaged("is not a binlog: it lacks the magic number",
                  "give a file as the server wrote it, not compressed or printed by mysqlbinlog");
  }
  offset_ = magic.size();
  if (offset_ == size_) throw_damaged("is cut off before its first event", copy_again);
}

void EventFile::throw_damaged(const std::string& what, const std::string& fix) const {
  throw GapError{GapError::Kind::damaged_log, file_.name() + " " + what, Fix{fix}};
}

void EventFile::seek(std::uint64_t offset) {
  offset_ = offset;
  window_.clear();
  window_start_ = offset;
}

Bytes EventFile::peek(std::size_t size) {
  if (offset_ + size > window_start_ + window_.size()) {
    const std::size_t wanted = std::max(size, window_bytes);
    seek(offset_);
    char* room = window_.room(wanted);
    window_.advance_to(room + file_.read_at(offset_, room, wanted));
    if (window_.size() < size) throw_damaged("has shrunk while being read", copy_again);
  }
  return window_.view().substr(offset_ - window_start_, size);
}

std::optional<Bytes> EventFile::next() {
  if (offset_ >= size_) return std::nullopt;
  const auto cut_off = [&] {
    throw_damaged(fmt::format("is cut off: it ends at {}, inside the event at {}", size_, offset_),
                  copy_again);
  };
  if (size_ - offset_ < binlog::header_bytes) cut_off();
  const binlog::EventHeader header = binlog::parse_header(peek(binlog::header_bytes));
  const auto end = static_cast<std::uint32_t>(offset_ + header.size);
  if (header.size < binlog::header_bytes || header.size > binlog::max_event_bytes ||
      (header.end_offset != 0 && header.end_offset != end)) {
    throw_damaged(fmt::format("is corrupt at {}, or no event begins there: its header gives a size "
                              "of {} (the limit is 1 GiB) and an end at {}",
                              offset_, header.size, header.end_offset),
                  "check the start coordinate, or " + copy_again + "; relay logs cannot be read");
  }
  if (size_ - offset_ < header.size) cut_off();
  const Bytes event = peek(header.size);
  offset_ += header.size;
  return event;
}

}  // namespace tailrace::mysql
