#pragma once

#include <memory>
#include <set>
#include <string_view>

#include "base/buffer.h"
#include "base/properties.h"
#include "change/change.h"
#include "change/timestamp.h"
#include "format/routing.h"

namespace tailrace {

enum class Format { json, csv };
enum class Envelope { wrapped, bare, row, key_only, debezium, maxwell };

// What messages look like. Each flag adds the field of the option with that name.
struct MessageShape {
  Format format = Format::json;
  Envelope envelope = Envelope::wrapped;
  bool diff = false;
  bool key_in_value = false;
  bool topic_in_value = false;
  bool updated = false;
  bool mvcc_timestamp = false;
  bool position = false;
  // For outputs that have only values, such as a terminal: where an envelope has a null value
  // (`key_only`, a `row` delete), write the `__crdb__` fields alone instead of nothing.
  bool never_null = false;
  Properties envelope_config;  // For a borrowed envelope, in its owner's words.

  // Whether messages are another program's. They need rows with before images and origins.
  [[nodiscard]] bool is_borrowed() const { return envelope >= Envelope::debezium; }

  friend bool operator==(const MessageShape&, const MessageShape&) = default;
};

// What a message says besides the row.
struct Stamp {
  Timestamp updated;
  std::string_view position;  // Read only if the shape has `position`.
};

// Turns the rows of one schema into messages, by a plan made once. Used from one thread.
// No message ends in a newline.
class RowEncoder {
 public:
  virtual ~RowEncoder() = default;

  // Appends nothing for a null value. Throws DecodeError, naming the column, for a value that
  // the format cannot hold; `out` may then end in part of a message.
  virtual void append_value(Buffer& out, const Change& change, const Stamp& stamp) = 0;
  // Appends nothing in a format that has no keys.
  virtual void append_key(Buffer& /*out*/, const Change& /*change*/) {}
  // Only in a borrowed envelope. Valid until the next call; null if the change has no message.
  [[nodiscard]] virtual const Routing* route(const Change& /*change*/) { return nullptr; }
};

[[nodiscard]] std::unique_ptr<RowEncoder> make_row_encoder(SchemaPtr schema, std::string_view topic,
                                                           const MessageShape& shape);

// Where a borrowed envelope sends that table's changes.
[[nodiscard]] std::set<std::string> borrowed_topics(const MessageShape& shape,
                                                    const TableName& table);

// Throws UsageError for a setting that the envelope does not have, or a value that it cannot take.
void check_envelope_config(const MessageShape& shape);

// Messages that are not rows. Under `wrapped`: {"ddl": "TRUNCATE t", "topic": "db.t"} and
// {"scan": "begin", "topic": "db.t"}, with `position` and `updated` if the shape has them. The
// other envelopes put the same object under `__crdb__`, where no column can be taken for it.
void append_ddl(Buffer& out, std::string_view statement, std::string_view topic, const Stamp& stamp,
                const MessageShape& shape);
enum class ScanMarker { begin, end };
void append_scan_marker(Buffer& out, ScanMarker marker, std::string_view topic, const Stamp& stamp,
                        const MessageShape& shape);
// {"gap": "cascade", "topic": "db.t", "where": {"id": 1}}, for rows that `notice` stands for.
// Throws DecodeError as a RowEncoder does.
void append_gap(Buffer& out, const Notice& notice, std::string_view topic, const Stamp& stamp,
                const MessageShape& shape);
// The topic of a gap that may be in any table.
inline constexpr std::string_view any_topic = "*.*";

void append_resolved(Buffer& out, Timestamp resolved, const MessageShape& shape);

}  // namespace tailrace
