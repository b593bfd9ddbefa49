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
    for (const auto kind : {Change::Kind::insert, Change::Kind::update, Change::Kind::remove}) {
      plans_.at(static_cast<std::size_t>(kind)) = plan_message(*schema_, topic, shape, kind);
    }
    writers_.reserve(schema_->columns.size());
    for (const Column& column : schema_->columns) writers_.emplace_back(schema_->name, column);
  }

  void append_value(Buffer& out, const Change& change, const Stamp& stamp) override {
    assert(change.kind != Change::Kind::notice);
    follow(plans_[static_cast<std::size_t>(change.kind)], out, change, stamp);
  }

  void append_key(Buffer& out, const Change& change) override {
    MessagePlan& plan = key_plans_.at(static_cast<std::size_t>(change.kind));
    if (plan.empty()) plan = plan_key(*schema_, change.kind);
    follow(plan, out, change, {});
  }

 private:
  using Hole = MessageStep::Hole;

  void follow(const MessagePlan& plan, Buffer& out, const Change& change, const Stamp& stamp) {
    for (const MessageStep& step : plan) {
      if (step.hole > Hole::after) {
        append_stamp(out, step, stamp);
        continue;
      }
      const Row& image = step.hole == Hole::after ? change.after : change.before;
      try {
        writers_[step.column].append(out, step.text, image[step.column]);
      } catch (const DecodeError& error) {
        throw_for_column(schema_->name, schema_->columns[step.column], error);
      }
    }
  }

  void append_stamp(Buffer& out, const MessageStep& step, const Stamp& stamp) {
    char* at = step.text.write(out.room(step.text.room() + TimestampWriter::room));
    out.advance_to(step.hole == Hole::updated ? updated_.write(at, stamp.updated) : at);
    if (step.hole == Hole::position) append_json_string(out, stamp.position);
  }

  SchemaPtr schema_;
  std::array<MessagePlan, 3> plans_;      // By Change::Kind.
  std::array<MessagePlan, 3> key_plans_;  // Made when first needed.
  std::vector<JsonValueWriter> writers_;
  TimestampWriter updated_;
};

}  // namespace

std::unique_ptr<RowEncoder> make_json_encoder(SchemaPtr schema, std::string_view topic,
                                              const MessageShape& shape) {
  return std::make_unique<JsonEncoder>(std::move(schema), topic, shape);
}

}  // namespace tailrace
