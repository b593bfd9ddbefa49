#include "format/json/json_encoder.h"

#include <array>
#include <cassert>
#include <utility>
#include <vector>

#include "base/text/digits.h"
#include "base/text/json_text.h"
#include "format/enriched.h"
#include "format/json/message_plan.h"
#include "format/json/value_writer.h"
#include "format/timestamp_writer.h"

namespace tailrace {
namespace {

class JsonEncoder final : public RowEncoder {
 public:
  JsonEncoder(SchemaPtr schema, std::string_view topic, const MessageShape& shape)
      : schema_{std::move(schema)},
        key_shape_{.envelope = shape.envelope, .with_schema = shape.with_schema} {
    writers_.reserve(schema_->columns.size());
    for (const Column& column : schema_->columns)
      writers_.emplace_back(schema_->name, column, shape.json_null_as_object);
    for (const auto kind : {Change::Kind::insert, Change::Kind::update, Change::Kind::remove}) {
      plans_.at(static_cast<std::size_t>(kind)) =
          with_room(plan_message(*schema_, topic, shape, kind));
    }
  }

  void append_value(Buffer& out, const Change& change, const Stamp& stamp) override {
    assert(change.kind != Change::Kind::notice);
    follow(plans_[static_cast<std::size_t>(change.kind)], out, change, stamp);
  }

  void append_key(Buffer& out, const Change& change) override {
    Plan& plan = key_plans_.at(static_cast<std::size_t>(change.kind));
    if (plan.steps.empty()) plan = with_room(plan_key(*schema_, key_shape_, change.kind));
    follow(plan, out, change, {});
  }

 private:
  using Hole = MessageStep::Hole;

  struct Step {
    Hole hole;
    std::size_t column;
    JsonValueWriter* writer;  // Null unless the hole is for a column.
    Literal text;
  };

  // One reservation serves a whole message, if its values have few bytes and are common.
  struct Plan {
    std::vector<Step> steps;
    std::size_t room = json_string_room(short_string_bytes);
  };

  [[nodiscard]] Plan with_room(MessagePlan steps) {
    Plan plan;
    for (MessageStep& step : steps) {
      JsonValueWriter* writer = step.hole > Hole::after ? nullptr : &writers_[step.column];
      plan.room += step.text.room() + (writer != nullptr ? writer->room() : TimestampWriter::room);
      plan.steps.push_back({step.hole, step.column, writer, std::move(step.text)});
    }
    return plan;
  }

  [[gnu::flatten]] void follow(const Plan& plan, Buffer& out, const Change& change,
                               const Stamp& stamp) {
    const Value* const images[] = {change.before.data(), change.after.data()};
    char* at = out.room(plan.room);
    std::size_t allowance = short_string_bytes;
    for (const Step& step : plan.steps) {
      if (JsonValueWriter* const writer = step.writer) [[likely]] {
        try {
          const Value value = images[static_cast<std::size_t>(step.hole)][step.column];
          at = step.text.write(at);
          if (char* end = writer->write_common(at, value, allowance)) [[likely]] {
            at = end;
            continue;
          }
          out.advance_to(at);
          writer->append_uncommon(out, images[static_cast<std::size_t>(step.hole)][step.column]);
        } catch (const DecodeError& error) {
          throw_for_column(schema_->name, schema_->columns[step.column], error);
        }
      } else {
        at = step.text.write(at);
        if (step.hole == Hole::updated) at = updated_.write(at, stamp.updated);
        if (step.hole == Hole::wall)
          at = write_integer(at, stamp.updated.wall.time_since_epoch().count());
        if (step.hole == Hole::now) at = write_integer(at, now_in_nanoseconds());
        if (step.hole != Hole::position) continue;
        out.advance_to(at);
        append_json_string(out, stamp.position);
      }
      at = out.room(plan.room);
      allowance = short_string_bytes;
    }
    out.advance_to(at);
  }

  SchemaPtr schema_;
  MessageShape key_shape_;
  std::array<Plan, 3> plans_;      // By Change::Kind.
  std::array<Plan, 3> key_plans_;  // Made when first needed.
  std::vector<JsonValueWriter> writers_;
  TimestampWriter updated_;
};

}  // namespace

std::unique_ptr<RowEncoder> make_json_encoder(SchemaPtr schema, std::string_view topic,
                                              const MessageShape& shape) {
  return std::make_unique<JsonEncoder>(std::move(schema), topic, shape);
}

FormatType json_format_type() {
  return {.name = "json",
          .make_encoder = make_json_encoder,
          .append_event = append_json_event,
          .append_resolved = append_json_resolved};
}

}  // namespace tailrace
