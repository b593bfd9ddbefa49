#include "connectors/mysql/binlog/events/row_fragments.h"

#include <fmt/core.h>

#include "base/error.h"
#include "connectors/mysql/binlog/events/rows_event.h"

namespace tailrace::mysql::binlog {
namespace {

// An update's two images of the longest row that a packet can bring.
constexpr std::uint64_t most_joined_bytes = 2 * max_event_bytes;

}  // namespace

void RowFragments::clear() {
  std::string{}.swap(joined_);
  count_ = taken_ = 0;
}

// PARTIAL_ROW_DATA_EVENT body (Partial_rows_log_event in MariaDB's log_event.h):
//
//   size  field
//   4     how many fragments there are
//   4     this one's number, from 1
//   1     flags: 1 says that the next field is there, as it is in the first
//   8     the size of the joined event
//   rest  a piece of that event, which has its header and no checksum
std::optional<Event> RowFragments::add(Bytes body) {
  ByteReader reader{body};
  const std::uint32_t count = reader.u32le();
  const std::uint32_t number = reader.u32le();
  const unsigned flags = reader.u8();
  if (!is_unfinished()) {
    clear();
    count_ = count;
  }
  if (count != count_ || number != taken_ + 1 || number > count || flags != (number == 1 ? 1 : 0)) {
    throw DecodeError{fmt::format("fragment {} of {} of a rows event, with flags {}, follows {}",
                                  number, count, flags, taken_)};
  }
  if (number == 1) size_ = reader.u64le();
  if (size_ > most_joined_bytes) {
    throw DecodeError{fmt::format("a rows event of {} bytes is past the limit of 2 GiB", size_),
                      Fix{"start after this transaction, and read its tables again"}};
  }
  const std::uint64_t so_far = joined_.size() + reader.remaining();
  if (so_far > size_ || (number == count && so_far != size_)) {
    throw DecodeError{
        fmt::format("the fragments of a rows event of {} bytes have {}", size_, so_far)};
  }
  joined_ += reader.rest();
  if (++taken_ < count_) return std::nullopt;

  // The header's size may count the checksum that the event would have had.
  constexpr std::uint64_t checksum_size = 4;
  const EventHeader header = parse_header(joined_);
  if (!rows_kind(header.type) || (header.size != size_ && header.size != size_ + checksum_size)) {
    throw DecodeError{fmt::format("fragments of {} bytes hold an event of type {} and size {}",
                                  size_, static_cast<unsigned>(header.type), header.size)};
  }
  return Event{header, Bytes{joined_}.substr(header_bytes)};
}

}  // namespace tailrace::mysql::binlog
