#include "format/json/json_encoder.h"

#include <array>
#include <cassert>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "base/digits.h"
#include "base/json_text.h"
#include "format/json/message_plan.h"
#include "format/json/value_writer.h"

namespace tailrace {
namespace {

// Timestamp::text in quotes. A transaction's rows share the wall part, so that is kept.
class TimestampWriter {
 public:
  static constexpr std::size_t room = 48;

  char* write(char* out, Timestamp timestamp) {
    if (timestamp.wall != wall_) remember(timestamp.wall);
    std::memcpy(out, start_.data(), start_.size());
    out = write_padded(out + start_bytes_, timestamp.logical, 10);
    *out = '"';
    return out + 1;
  }

 private:
  void remember(WallTime wall) {
    wall_ = wall;
    char* end = write_integer(&start_[1], wall.time_since_epoch().count());
    *end++ = '.';
    start_bytes_ = static_cast<std::size_t>(end - start_.data());
  }

  std::optional<WallTime> wall_;
  std::array<char, 32> start_{'"'};
  std::size_t start_bytes_ = 0;
};

class JsonEncoder final : public RowEncoder {
 public:
  JsonEncoder(SchemaPtr schema, std::string_view topic, const MessageShape& shape)
      : schema_{std::move(schema)} {
    writers_.reserve(schema_->columns.size());
    for (const Column& column : schema_->columns) writers_.emplace_back(schema_->name, column);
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
    if (plan.steps.empty()) plan = with_room(plan_key(*schema_, change.kind));
    follow(plan, out, change, {});
  }

 private:
  using Hole = MessageStep::Hole;

  // One reservation serves a whole message, if its values have few bytes and are common.
  struct Plan {
    MessagePlan steps;
    std::size_t room = json_string_room(short_string_bytes);
  };

  [[nodiscard]] Plan with_room(MessagePlan steps) const {
    Plan plan{std::move(steps)};
    for (const MessageStep& step : plan.steps) {
      plan.room += step.text.room() +
                   (step.hole > Hole::after ? TimestampWriter::room : writers_[step.column].room());
    }
    return plan;
  }

  void follow(const Plan& plan, Buffer& out, const Change& change, const Stamp& stamp) {
    const Value* const images[] = {change.before.data(), change.after.data()};
    JsonValueWriter* const writers = writers_.data();
    char* at = out.room(plan.room);
    std::size_t value_bytes = 0;  // Since that reservation.
    for (const MessageStep& step : plan.steps) {
      at = step.text.write(at);
      if (step.hole == Hole::none) continue;
      if (step.hole == Hole::updated) {
        at = updated_.write(at, stamp.updated);
        continue;
      }
      if (step.hole == Hole::position) {
        out.advance_to(at);
        append_json_string(out, stamp.position);
      } else
        try {
          const Value& value = images[static_cast<std::size_t>(step.hole)][step.column];
          value_bytes += value.as_bytes().size();
          char* end = nullptr;
          if (value_bytes <= short_string_bytes) end = writers[step.column].write_common(at, value);
          if (end != nullptr) [[likely]] {
            at = end;
            continue;
          }
          out.advance_to(at);
          append_uncommon(out, writers[step.column], value);
        } catch (const DecodeError& error) {
          throw_for_column(schema_->name, schema_->columns[step.column], error);
        }
      at = out.room(plan.room);
      value_bytes = 0;
    }
    out.advance_to(at);
  }

  [[gnu::noinline]] void append_uncommon(Buffer& out, JsonValueWriter& writer, const Value& value) {
    writer.append(out, no_text_, value);
  }

  SchemaPtr schema_;
  std::array<Plan, 3> plans_;      // By Change::Kind.
  std::array<Plan, 3> key_plans_;  // Made when first needed.
  std::vector<JsonValueWriter> writers_;
  TimestampWriter updated_;
  Literal no_text_;
};

}  // namespace

std::unique_ptr<RowEncoder> make_json_encoder(SchemaPtr schema, std::string_view topic,
                                              const MessageShape& shape) {
  return std::make_unique<JsonEncoder>(std::move(schema), topic, shape);
}

}  // namespace tailrace
