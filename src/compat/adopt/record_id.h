#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/text/time_text.h"
#include "change/position/coordinate.h"

namespace tailrace::migrate {

// What we know a row's record by, in Debezium's or in Maxwell's JSON.
struct RecordId {
  std::size_t hash = 0;
  WallTime time;  // The source's, or else that of sending.
  bool is_removal = false;
  std::optional<FileCoordinate> coordinate;  // Of its event, where the record says.
  // False for a bare row or a tombstone, which another change of the row could have made too.
  bool is_unique = true;
  std::string topic;
  std::size_t records = 1;  // Two for a removal that stands for its tombstone too.
};

// A record of the connector's, or one of ours. What is null is empty.
struct RecordParts {
  std::string_view topic;
  Bytes key;
  Bytes value;
  Bytes event_id;  // The header `id`.
  WallTime sent_at;
};

// What a connector's settings make of its records.
struct RecordForm {
  bool has_tombstones = false;
  bool keeps_envelopes = true;
  bool has_outbox = false;
  std::vector<std::string> unsteady_fields;  // They need not be equal when a row is sent again.
  // Set for a side that is in Avro.
  std::function<std::string(Bytes)> key_as_json, value_as_json;

  // Nothing for a record that is no row's, or that we could not know again.
  [[nodiscard]] std::optional<RecordId> id_of(RecordParts record) const;
};

}  // namespace tailrace::migrate
