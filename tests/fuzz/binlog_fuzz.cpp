// Input: a whole binlog file. It may be refused with Error and nothing else; its rows must encode
// as JSON; and a reader that resumes in the middle must deliver exactly the rest.
//
// Checksums are put right first, so that mutations get past them. The low bits of the first
// event's timestamp choose GTID mode, before images and records.

#include <libdeflate.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "binlog_mutator.h"
#include "connectors/mysql/binlog/decoder.h"
#include "format/message.h"
#include "format/records/avro_records.h"
#include "format/records/json_records.h"
#include "json_check.h"
#include "sql/statement.h"

namespace tailrace::mysql::binlog {
namespace {

// A small compressed event can hold millions of rows, which would only slow the search.
constexpr std::size_t max_changes = 200;
constexpr std::size_t checksum_bytes = 4;

// Each in a block of its own, so that ASan sees a read past its end.
using Events = std::vector<std::vector<char>>;

struct Delivery {
  std::string message;
  Position position;  // Just after it.
};

void require(bool holds) {
  if (!holds) std::abort();
}

void repair_checksum(std::vector<char>& event) {
  const std::size_t covered = event.size() - checksum_bytes;
  const std::uint32_t checksum = libdeflate_crc32(0, event.data(), covered);
  std::memcpy(&event[covered], &checksum, checksum_bytes);
}

Events split_events(Bytes file) {
  Events events;
  bool checksums = false;
  while (file.size() >= header_bytes) {
    const Bytes bytes = take_event(file);
    std::vector<char>& event = events.emplace_back(bytes.begin(), bytes.end());
    // A format description ends in the algorithm's number and a checksum, which leaves this flag
    // out.
    if (static_cast<EventType>(event[type_offset]) == EventType::format_description) {
      checksums = event[event.size() - checksum_bytes - 1] != 0;
      event[17] &= ~EventHeader::file_in_use;
    }
    if (checksums) repair_checksum(event);
  }
  return events;
}

class Reader {
 public:
  Reader(const Position& start, bool before_images, bool single_images)
      : shape_{.diff = before_images, .key_in_value = true},
        single_images_{single_images},
        decoder_{{.position = start},
                 {.filter = {.tables = parse_tables(single_images ? "*.*e*" : "*.*", "")},
                  .before_images = before_images || single_images,
                  .single_images = single_images}} {}

  // Up to the first refusal.
  std::vector<Delivery> read(const Events& events) && {
    try {
      decoder_.enter_file(first_place());
      for (const auto& event : events) {
        Transaction* transaction = decoder_.feed({event.data(), event.size()});
        while (const Change* change = transaction != nullptr ? transaction->next() : nullptr) {
          deliveries_.push_back({encode(*change), decoder_.position()});
          if (deliveries_.size() == max_changes) return std::move(deliveries_);
        }
      }
      decoder_.leave_file();
    } catch (const Error& error) {
      require(*error.what() != '\0');
    }
    return std::move(deliveries_);
  }

  static FileCoordinate first_place() { return {"binlog.000001", first_event_offset}; }

 private:
  std::string encode(const Change& change) {
    Buffer out;
    if (change.kind == Change::Kind::notice) {
      const std::string topic = change.notice->table.value_or(TableName{}).text();
      shape_.type().append_event(
          out, {.kind = TableEvent::Kind::ddl, .notice = change.notice, .topic = {topic}}, shape_);
    } else if (single_images_) {
      const records::Head head{change, {}};
      records::AvroRecords{change.schema}.append(out, head, change.keyed_row());
      out.clear();
      records::JsonRecords{change.schema, records::Dialect::json, ""}.append(out, head,
                                                                             change.keyed_row());
    } else {
      if (change.schema != schema_) {
        encoder_ = make_row_encoder(change.schema, "t", shape_);
        schema_ = change.schema;
      }
      encoder_->append_value(out, change, {});
    }
    require(is_json_line(out.view()));
    return std::string{out.view()};
  }

  MessageShape shape_;
  bool single_images_;  // Then some tables are unwatched, and only counted.
  Decoder decoder_;
  SchemaPtr schema_;
  std::unique_ptr<RowEncoder> encoder_;
  std::vector<Delivery> deliveries_;
};

// A rotation, or a wrong offset, can lead back to places already passed, so that a position names
// several.
bool may_repeat_places(const Events& events) {
  std::uint64_t end = first_event_offset;
  return std::ranges::any_of(events, [&](const std::vector<char>& event) {
    const bool rotates = static_cast<EventType>(event[type_offset]) == EventType::rotate;
    end += event.size();
    return (rotates && &event != &events.back()) ||
           ByteReader{{&event[end_offset], 4}}.u32le() != end;
  });
}

void check(Bytes file) {
  if (file.size() < first_event_offset + header_bytes) return;
  const Events events = split_events(file.substr(first_event_offset));
  const bool by_gtid = (events[0][0] & 1) != 0;
  const bool before_images = (events[0][0] & 2) != 0;
  const bool single_images = (events[0][0] & 12) == 12;

  const Position start =
      by_gtid ? Position::parse("") : Position{Coordinate{Reader::first_place()}};
  const std::vector<Delivery> all = Reader{start, before_images, single_images}.read(events);
  // Likewise, a mutated log repeats GTIDs.
  if (all.empty() || by_gtid || may_repeat_places(events)) return;

  const auto last_delivered = all.begin() + std::ssize(all) / 2;
  const std::vector<Delivery> rest =
      Reader{last_delivered->position, before_images, single_images}.read(events);
  const auto [left, right] =
      std::mismatch(last_delivered + 1, all.end(), rest.begin(), rest.end(),
                    [](const Delivery& a, const Delivery& b) { return a.message == b.message; });
  require(left == all.end() && (right == rest.end() || all.size() == max_changes));
}

}  // namespace
}  // namespace tailrace::mysql::binlog

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  char* const bytes = reinterpret_cast<char*>(data);
  return tailrace::mysql::binlog::Mutator{seed}.mutate({bytes, size}).copy(bytes, room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tailrace::mysql::binlog::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
