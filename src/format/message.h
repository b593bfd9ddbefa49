#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/settings/properties.h"
#include "feed/options.h"
#include "feed/sink.h"

// What rows and events look like as messages, and what a format declares.
namespace tailrace {

struct FormatType;
namespace avro {
class Registry;
}
namespace parquet {
struct Field;
}

// The columns of a format whose values are records for Parquet files, and not lines.
using RecordLayout = std::shared_ptr<const std::vector<parquet::Field>>;

enum class Envelope { wrapped, bare, row, key_only, enriched };
// What becomes of a value that the format has no type for, such as a zero date.
enum class OnInvalidValue { pause, null };
inline constexpr std::string_view invalid_value_answers[] = {"pause", "null"};

// Kinds of sink are called as in CockroachDB.
inline constexpr std::string_view sinkless_kind = "sinkless buffer";
inline constexpr std::string_view storage_kind = "cloudstorage";

// Each flag adds the field of the option with that name.
struct MessageShape {
  std::string format = "json";
  Envelope envelope = Envelope::wrapped;
  std::string compatible;       // The program whose envelope takes the place of ours, if any.
  Properties envelope_config;   // In that program's words.
  Properties envelope_secrets;  // What those name as ${secret}.
  bool diff = false;
  bool key_in_value = false;
  bool topic_in_value = false;
  bool updated = false;
  bool mvcc_timestamp = false;
  bool position = false;
  bool csv_header = false;
  // For outputs that have only values, such as a terminal: where an envelope has a null value
  // (`key_only`, a `row` delete), write the `__crdb__` fields alone instead of nothing.
  bool never_null = false;
  bool with_source = false;  // These two are the enriched_properties.
  bool with_schema = false;
  bool json_null_as_object = false;
  std::string avro_schema_prefix;
  std::string schema_registry;  // Its URL, which may hold a password.
  OnInvalidValue on_invalid_value = OnInvalidValue::pause;

  // The rest is not from options: the sink fills it in.
  bool adds_key = true;          // False for the bare rows of a query.
  bool has_many_events = false;  // Any transaction may have one.
  std::string_view sink_kind = sinkless_kind;
  std::uint64_t job_id = 0;
  std::shared_ptr<avro::Registry> registry;

  [[nodiscard]] const FormatType& type() const;
  [[nodiscard]] bool has_null_values() const {
    return envelope == Envelope::row || envelope == Envelope::key_only;
  }
  // Whether the row has a field of its own, so that other fields can stand beside it.
  [[nodiscard]] bool wraps_row() const {
    return envelope == Envelope::wrapped || envelope == Envelope::enriched;
  }
  // The topics of a table's messages, in a sink that follows their Routing. `topic` is the feed's.
  [[nodiscard]] std::set<std::string> routes_of(const TableName& table,
                                                std::string_view topic) const;

  // For a sink that has nowhere else to put the key. Throws UsageError, which names `sink`.
  void put_key_in_value(std::string_view sink);
  // The shape's options in one spelling, merged with `others`.
  [[nodiscard]] OptionList spelled(OptionList others = {}) const;

  friend bool operator==(const MessageShape&, const MessageShape&) = default;
};

// For a sink's plan: the options of every sink that takes messages. Reading them also tells `feed`
// what its rows need, and throws UsageError.
[[nodiscard]] std::vector<OptionName> shape_options();
[[nodiscard]] MessageShape read_shape(const OptionList& given, FeedOptions& feed,
                                      std::string_view sink_kind = sinkless_kind);

// A service that a format needs has failed in a way that is not about the row at hand.
class FormatFault : public Error {
 public:
  using Error::Error;
};

// For an encoder's error that has been caught: throws it again, as Refused unless it is about more
// than the row or the event at hand.
[[noreturn]] void rethrow_from_encoder(const Error& error);

// How a message goes to Kafka, where another program's envelope or the row itself chooses.
struct Routing {
  std::string_view topic;
  std::optional<std::int32_t> hash;              // Picks the partition, in the key's place.
  std::vector<std::pair<Bytes, Bytes>> headers;  // A value without an address is null.
  const Change* change = nullptr;  // To be encoded, if the message tells only part of the change.
  std::int64_t timestamp_ms = 0;   // Zero for the time of sending.
  bool is_tombstone = false;       // The value is null, and is not to be encoded.
  bool is_named_by_row = false;    // The topic is, and so may be any.
  // These are empty, and yet not null.
  bool has_empty_key = false;
  bool has_empty_value = false;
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
  // Only for another program's envelope: the change's messages, valid until the next call. Throws
  // as `append_value` does.
  [[nodiscard]] virtual std::span<const Routing> route(const Change& /*change*/) { return {}; }
  [[nodiscard]] virtual RecordLayout layout() const { return nullptr; }
};

struct FormatType {
  std::string_view name;
  bool is_envelope = false;  // Another program's JSON, chosen by the option `envelope`.
  std::string_view extension = ".ndjson";
  std::string_view content_type = "application/json";
  std::unique_ptr<RowEncoder> (*make_encoder)(SchemaPtr, std::string_view topic,
                                              const MessageShape&);

  // The rest may be null.

  // Refuses options that do not go with the format, and sets the traits that it needs.
  void (*fit)(const OptionList&, const MessageShape&, FeedOptions&) = nullptr;
  std::set<std::string> (*routes_of)(const TableName&, const MessageShape&) = nullptr;
  // Throws DecodeError as a RowEncoder does.
  void (*append_event)(Buffer&, const TableEvent&, const MessageShape&) = nullptr;
  // May append nothing for an empty `topic`, which is that of a feed that has none.
  void (*append_resolved)(Buffer&, Timestamp, std::string_view topic,
                          const MessageShape&) = nullptr;
  // Only in a format of records.
  RecordLayout (*event_layout)(const MessageShape&) = nullptr;

  [[nodiscard]] bool has_records() const { return event_layout != nullptr; }
};

// Filled once, at the program's start.
[[nodiscard]] std::vector<FormatType>& format_types();

[[nodiscard]] inline std::unique_ptr<RowEncoder> make_row_encoder(SchemaPtr schema,
                                                                  std::string_view topic,
                                                                  const MessageShape& shape) {
  return shape.type().make_encoder(std::move(schema), topic, shape);
}

// As the option envelope_config takes them.
[[nodiscard]] std::string spelling(const Properties& settings);

}  // namespace tailrace
