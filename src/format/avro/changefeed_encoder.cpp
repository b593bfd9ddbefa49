#include "format/avro/changefeed_encoder.h"

#include "format/avro/binary.h"
#include "format/avro/changefeed_names.h"
#include "format/avro/column_writer.h"
#include "format/avro/registry.h"
#include "format/enriched.h"
#include "format/timestamp_writer.h"

namespace tailrace::avro {
namespace {

constexpr std::string_view string_type = R"("string")";
constexpr std::string_view long_type = R"("long")";

// The envelope's fields and the steps that write them are made together, so that they agree.
class ChangefeedEncoder final : public RowEncoder {
 public:
  ChangefeedEncoder(SchemaPtr schema, std::string_view topic, const MessageShape& shape)
      : schema_{std::move(schema)},
        names_{shape.avro_schema_prefix, topic},
        registry_{shape.registry} {
    writers_.reserve(schema_->columns.size());
    for (std::size_t i = 0; i < schema_->columns.size(); ++i) {
      writers_.emplace_back(*schema_, i, shape.on_invalid_value);
      if (!schema_->columns[i].is_hidden) shown_.push_back(i);
      is_in_bare_removal_.push_back(schema_->columns[i].is_of_event ||
                                    std::ranges::count(schema_->key, i) != 0);
    }
    if (shape.envelope != Envelope::key_only) value_schema_ = names_.envelope(plan_envelope(shape));
  }

  [[gnu::flatten]] void append_value(Buffer& out, const Change& change,
                                     const Stamp& stamp) override {
    if (steps_.empty()) return;
    const bool is_removal = change.kind == Change::Kind::remove;
    if (!value_id_) register_value();
    append_header(out, *value_id_);
    for (const Step& step : steps_) {
      switch (step.hole) {
        case Hole::before:
        case Hole::after:
        case Hole::record: {
          const bool is_before = step.hole == Hole::before;
          if (is_before ? change.kind != Change::Kind::insert : !is_removal) {
            append_row(out, is_before ? change.before : change.after);
          } else {
            step.hole == Hole::record ? append_bare_removal(out, change.before) : append_null(out);
          }
          break;
        }
        case Hole::deleted: out.append(is_removal ? Bytes{"\2\1"} : Bytes{"\0", 1}); break;
        case Hole::updated: append_updated(out, stamp.updated); break;
        case Hole::position: append_string(out, stamp.position); break;
        case Hole::operation: append_string(out, operation_code(change.kind)); break;
        case Hole::wall: append_number(out, stamp.updated.wall.time_since_epoch().count()); break;
        case Hole::now: append_number(out, now_in_nanoseconds()); break;
        case Hole::none: out.append(step.bytes); break;
      }
    }
  }

  void append_key(Buffer& out, const Change& change) override {
    if (schema_->key.empty()) return;
    if (!key_id_) register_key();
    append_header(out, *key_id_);
    const Row row = change.keyed_row();
    for (const std::size_t i : schema_->key) writers_[i].append(out, row[i]);
  }

 private:
  enum class Hole { before, after, record, deleted, updated, position, operation, wall, now, none };

  struct Step {
    Hole hole;
    std::string bytes;  // Without a hole.
  };

  // Each waits for its first use: under `key_column`, keys and values have an encoder each.
  [[gnu::noinline]] void register_value() {
    value_id_ = registry_->id_of(names_.value_subject(), value_schema_);
  }
  [[gnu::noinline]] void register_key() {
    key_id_ = registry_->id_of(names_.key_subject(), names_.key(fields_of(schema_->key)));
  }

  [[nodiscard]] std::vector<std::string> fields_of(const std::vector<std::size_t>& columns) const {
    std::vector<std::string> fields;
    fields.reserve(columns.size());
    for (const std::size_t i : columns) {
      fields.push_back(field_schema(schema_->columns[i].name, writers_[i].type()));
    }
    return fields;
  }

  std::vector<std::string> plan_envelope(const MessageShape& shape) {
    std::vector<std::string> fields;
    const auto add = [&](std::string_view name, std::string_view type, Hole hole) {
      fields.push_back(optional_field(name, type));
      steps_.push_back({hole});
    };
    const std::string& table = schema_->name.table;
    const std::string row =
        names_.record(table, fields_of(shown_), shape.with_source && table == "source");
    const bool is_enriched = shape.envelope == Envelope::enriched;
    if (shape.diff)
      add("before", names_.record(table + "_before", fields_of(shown_)), Hole::before);
    if (shape.envelope != Envelope::bare) add("after", row, Hole::after);
    if (shape.updated && !is_enriched) add("updated", string_type, Hole::updated);
    if (shape.mvcc_timestamp && !is_enriched) add("mvcc_timestamp", string_type, Hole::updated);
    if (shape.envelope == Envelope::bare) {
      add("record", row, Hole::record);
      add("deleted", R"("boolean")", Hole::deleted);  // A row may have only NULLs beside its key.
    }
    if (shape.with_source) fields.push_back(optional_field("source", plan_source(shape)));
    if (is_enriched) {
      add("ts_ns", long_type, Hole::now);
      add("op", string_type, Hole::operation);
    }
    if (shape.position) add("position", string_type, Hole::position);
    return fields;
  }

  std::string plan_source(const MessageShape& shape) {
    using Kind = SourceField::Kind;
    std::vector<std::string> fields;
    Buffer fixed;
    const auto end_fixed = [&] {
      if (!fixed.empty()) steps_.push_back({Hole::none, std::string{fixed.view()}});
      fixed.clear();
    };
    append_present(fixed);
    for (const SourceField& field : source_fields(*schema_, shape)) {
      fields.push_back(optional_field(field.name, field.kind == Kind::key_names
                                                      ? R"({"type":"array","items":"string"})"
                                                  : field.kind == Kind::nanoseconds ? long_type
                                                                                    : string_type));
      if (!field.is_present) {
        append_null(fixed);
      } else if (field.kind == Kind::text) {
        append_string(fixed, field.text);
      } else if (field.kind == Kind::key_names) {
        append_number(fixed, std::ssize(schema_->key));
        for (const std::size_t i : schema_->key) append_sized(fixed, schema_->columns[i].name);
        if (!schema_->key.empty()) append_long(fixed, 0);
      } else {
        end_fixed();
        steps_.push_back({field.kind == Kind::timestamp ? Hole::updated : Hole::wall});
      }
    }
    end_fixed();
    return names_.record("source", fields);
  }

  void append_row(Buffer& out, Row row) {
    append_present(out);
    for (const std::size_t i : shown_) writers_[i].append(out, row[i]);
  }

  [[gnu::noinline]] void append_bare_removal(Buffer& out, Row row) {
    append_present(out);
    for (const std::size_t i : shown_) {
      writers_[i].append(out, is_in_bare_removal_[i] ? row[i] : Value{});
    }
  }

  void append_updated(Buffer& out, Timestamp time) {
    char text[TimestampWriter::room];
    append_string(out, {text, updated_.write(text, time)});
  }

  static void append_string(Buffer& out, Bytes text) {
    append_present(out);
    append_sized(out, text);
  }

  static void append_number(Buffer& out, std::int64_t number) {
    append_present(out);
    append_long(out, number);
  }

  SchemaPtr schema_;
  TopicNames names_;
  std::shared_ptr<Registry> registry_;
  std::string value_schema_;
  std::vector<ColumnWriter> writers_;
  std::vector<std::size_t> shown_;        // The columns of a row.
  std::vector<bool> is_in_bare_removal_;  // By column. The others are null there.
  std::vector<Step> steps_;               // None for a null value.
  std::optional<std::uint32_t> key_id_;
  std::optional<std::uint32_t> value_id_;
  TimestampWriter updated_;
};

}  // namespace

std::unique_ptr<RowEncoder> make_changefeed_encoder(SchemaPtr schema, std::string_view topic,
                                                    const MessageShape& shape) {
  return std::make_unique<ChangefeedEncoder>(std::move(schema), topic, shape);
}

}  // namespace tailrace::avro
