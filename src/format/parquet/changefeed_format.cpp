// Parquet as a changefeed's format: a record for each change, with CockroachDB's columns.
#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "format/json/json_encoder.h"
#include "format/parquet/cells.h"
#include "format/parquet/file.h"
#include "format/timestamp_writer.h"

namespace tailrace::parquet {
namespace {

constexpr std::string_view own_prefix = "__crdb__";

// The columns that follow a table's own, in this order.
enum class Extra { event_type, updated, mvcc_timestamp, before, key, position, event };
constexpr std::string_view extra_names[] = {"event_type", "updated",  "mvcc_timestamp", "before",
                                            "key",        "position", "event"};

std::vector<Extra> extras_of(const MessageShape& shape, bool has_events) {
  const bool is_wanted[] = {true,       shape.updated,      shape.mvcc_timestamp,
                            shape.diff, shape.key_in_value, shape.position,
                            has_events};
  std::vector<Extra> extras;
  for (std::size_t i = 0; i < std::size(is_wanted); ++i) {
    if (is_wanted[i]) extras.push_back(static_cast<Extra>(i));
  }
  return extras;
}

RecordLayout layout_with(std::vector<Field> fields, const std::vector<Extra>& extras) {
  for (const Extra extra : extras) {
    const bool is_json = extra == Extra::before || extra == Extra::key || extra == Extra::event;
    fields.push_back({.name = fmt::format("{}{}", own_prefix, extra_names[static_cast<int>(extra)]),
                      .type = is_json ? Type::json : Type::string,
                      .has_few_values = extra == Extra::event_type});
  }
  return std::make_shared<const std::vector<Field>>(std::move(fields));
}

class RecordEncoder final : public RowEncoder {
 public:
  RecordEncoder(SchemaPtr schema, const MessageShape& shape)
      : schema_{std::move(schema)},
        extras_{extras_of(shape, shape.has_many_events)},
        tells_updates_{shape.diff || schema_->key.empty()} {
    std::vector<Field> fields;
    for (std::size_t i = 0; i < schema_->columns.size(); ++i) {
      const Column& column = schema_->columns[i];
      if (column.is_hidden) continue;
      require_free_name(column.name);
      // Without a key, only its values say which row has gone.
      const bool is_in_removals =
          schema_->key.empty() || column.is_of_event || std::ranges::count(schema_->key, i) != 0;
      columns_.push_back(
          {i, is_in_removals, CellWriter{*schema_, i, Typing::changefeed, shape.on_invalid_value}});
      fields.push_back(columns_.back().writer.field());
    }
    layout_ = layout_with(std::move(fields), extras_);
    if (shape.diff || shape.key_in_value)
      json_ = make_json_encoder(schema_, "", {.envelope = Envelope::bare});
  }

  [[nodiscard]] RecordLayout layout() const override { return layout_; }

  void append_value(Buffer& out, const Change& change, const Stamp& stamp) override {
    const Row row = change.keyed_row();
    const bool is_removal = change.kind == Change::Kind::remove;
    for (auto& [index, is_in_removals, writer] : columns_)
      is_removal && !is_in_removals ? append_null_cell(out) : writer.append(out, row[index]);
    for (const Extra extra : extras_) append_extra(out, extra, change, stamp);
  }

 private:
  struct Shown {
    std::size_t index;
    bool is_in_removals;
    CellWriter writer;
  };

  // Readers ignore letter case, and fill in the columns that other files have.
  void require_free_name(const std::string& column) const {
    const std::string name = lower_case(column);
    if (!name.starts_with(own_prefix) ||
        std::ranges::count(extra_names, name.substr(own_prefix.size())) == 0) {
      return;
    }
    throw Error{
        fmt::format("table {} has a column named {}, which Parquet files keep for themselves",
                    schema_->name.text(), column),
        Fix{"rename it in a query, or leave it out with exclude_columns"}};
  }

  void append_extra(Buffer& out, Extra extra, const Change& change, const Stamp& stamp) {
    switch (extra) {
      case Extra::event_type:
        if (change.kind == Change::Kind::remove) return append_sized_cell(out, "d");
        return append_sized_cell(out,
                                 change.kind == Change::Kind::update && tells_updates_ ? "u" : "c");
      case Extra::updated:
      case Extra::mvcc_timestamp: {
        char text[TimestampWriter::room];
        return append_sized_cell(out, {text, updated_.write(text, stamp.updated)});
      }
      case Extra::before:
        if (change.kind == Change::Kind::insert) return append_null_cell(out);
        text_.clear();
        json_->append_value(text_, {.schema = schema_, .after = change.before}, {});
        return append_sized_cell(out, text_.view());
      case Extra::key:
        text_.clear();
        json_->append_key(text_, change);
        return append_sized_cell(out, text_.view());
      case Extra::position: return append_sized_cell(out, stamp.position);
      case Extra::event: return append_null_cell(out);
    }
  }

  SchemaPtr schema_;
  std::vector<Shown> columns_;
  std::vector<Extra> extras_;
  bool tells_updates_;  // Otherwise an update reads as an insert, which replaces its key's row.
  RecordLayout layout_;
  std::unique_ptr<RowEncoder> json_;
  TimestampWriter updated_;
  Buffer text_;
};

std::string_view event_type_of(TableEvent::Kind kind) {
  switch (kind) {
    case TableEvent::Kind::ddl: return "ddl";
    case TableEvent::Kind::scan_begin: return "scan_begin";
    case TableEvent::Kind::scan_end: return "scan_end";
    case TableEvent::Kind::transaction_end: return "transaction_end";
    default: return "gap";
  }
}

void append_event_record(Buffer& out, const TableEvent& event, const MessageShape& shape) {
  Buffer message;
  append_json_event(message, event, {});
  for (const Extra extra : extras_of(shape, true)) {
    switch (extra) {
      case Extra::event_type: append_sized_cell(out, event_type_of(event.kind)); break;
      case Extra::updated:
      case Extra::mvcc_timestamp: append_sized_cell(out, event.stamp.updated.text()); break;
      case Extra::position: append_sized_cell(out, event.stamp.position); break;
      case Extra::event: append_sized_cell(out, message.view()); break;
      default: append_null_cell(out);
    }
  }
}

// A whole file, since readers that take a folder open every file in it.
void append_resolved_file(Buffer& out, Timestamp resolved, std::string_view /*topic*/,
                          const MessageShape& /*shape*/) {
  Buffer record;
  append_sized_cell(record, resolved.text());
  const auto writer = make_writer({{fmt::format("{}resolved", own_prefix)}}, Compression::none,
                                  [&](Bytes bytes) { out.append(bytes); });
  writer->write(record.view());
  std::ignore = writer->close();
}

void fit_to_parquet(const OptionList& given, const MessageShape& shape, FeedOptions& feed) {
  if (shape.sink_kind != storage_kind) {
    throw UsageError{"format = 'parquet' can only be written to files, S3 or Azure",
                     Fix{"use a file:// or s3:// sink, or format = 'json'"}};
  }
  refuse_any(given, "topic_in_value", "format = 'parquet'");
  if (shape.envelope != Envelope::wrapped && shape.envelope != Envelope::bare)
    refuse_any(given, "envelope", "format = 'parquet'");
  feed.sink.shows_declared_types = true;
}

}  // namespace
}  // namespace tailrace::parquet

namespace tailrace {

FormatType parquet_format_type() {
  return {.name = "parquet",
          .extension = ".parquet",
          .make_encoder = [](SchemaPtr schema, std::string_view,
                             const MessageShape& shape) -> std::unique_ptr<RowEncoder> {
            return std::make_unique<parquet::RecordEncoder>(std::move(schema), shape);
          },
          .fit = parquet::fit_to_parquet,
          .append_event = parquet::append_event_record,
          .append_resolved = parquet::append_resolved_file,
          .event_layout =
              [](const MessageShape& shape) {
                return parquet::layout_with({}, parquet::extras_of(shape, true));
              }};
}

}  // namespace tailrace
