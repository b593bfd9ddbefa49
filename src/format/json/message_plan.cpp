#include "format/json/message_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "base/error.h"
#include "format/enriched.h"
#include "format/json/enriched_schema.h"
#include "format/json/value_writer.h"

namespace tailrace {
namespace {

using Hole = MessageStep::Hole;

class Planner {
 public:
  Planner(const TableSchema& schema, std::string_view topic, const MessageShape& shape,
          Change::Kind kind)
      : schema_{schema}, topic_{topic}, shape_{shape}, kind_{kind} {}

  MessagePlan plan() && {
    const bool null_value =
        shape_.envelope == Envelope::key_only || (shape_.envelope == Envelope::row && is_removal());
    if (null_value && !shape_.never_null) return {};
    if (null_value) {
      object({metadata_member()});
    } else if (shape_.with_schema) {
      object({{"payload", [this] { object(enriched_members()); }},
              {"schema", [this] { text(enriched_schema(schema_, shape_)); }}});
    } else if (shape_.envelope == Envelope::enriched) {
      object(enriched_members());
    } else {
      object(shape_.envelope == Envelope::wrapped ? wrapped_members() : bare_members());
    }
    hole(Hole::none);
    return std::move(plan_);
  }

  MessagePlan plan_key() && {
    if (shape_.envelope == Envelope::enriched && schema_.key.empty()) return {};
    shape_.with_schema ? object({{"payload", [this] { key(); }}}) : key();
    hole(Hole::none);
    return std::move(plan_);
  }

 private:
  struct Member {
    std::string_view name;
    std::function<void()> add_value;
  };
  using Members = std::vector<Member>;

  [[nodiscard]] bool is_removal() const { return kind_ == Change::Kind::remove; }
  [[nodiscard]] Hole keyed_image() const { return is_removal() ? Hole::before : Hole::after; }

  void text(std::string_view more) { pending_ += more; }
  void hole(Hole kind, std::size_t column = 0) {
    plan_.push_back({Literal{std::exchange(pending_, {})}, kind, column});
  }

  void object(Members members) {
    std::ranges::sort(members, {}, &Member::name);
    text("{");
    for (const Member& member : members) {
      if (&member != &members.front()) text(", ");
      text(json_quoted(member.name) + ": ");
      member.add_value();
    }
    text("}");
  }

  void updated() {
    text("\"");
    hole(Hole::updated);
    text("\"");
  }

  void for_key_array(const std::function<void(std::size_t)>& add_column) {
    text("[");
    for (std::size_t i = 0; i < schema_.key.size(); ++i) {
      if (i > 0) text(", ");
      add_column(schema_.key[i]);
    }
    text("]");
  }

  void key() {
    const auto add_column = [this](std::size_t i) { hole(keyed_image(), i); };
    if (shape_.envelope != Envelope::enriched) return for_key_array(add_column);
    Members members;
    for (const std::size_t i : schema_.key)
      members.push_back({schema_.columns[i].name, [=] { add_column(i); }});
    object(std::move(members));
  }

  Members columns(Hole image, bool key_alone = false) {
    Members members;
    for (std::size_t i = 0; i < schema_.columns.size(); ++i) {
      if (schema_.columns[i].is_hidden) continue;
      const bool shown =
          !key_alone || schema_.columns[i].is_of_event || std::ranges::count(schema_.key, i) > 0;
      members.push_back(
          {schema_.columns[i].name, [=, this] { shown ? hole(image, i) : text("null"); }});
    }
    return members;
  }

  Members metadata() {
    Members members;
    // A query's row may be all NULLs, or lack the key.
    if (schema_.is_query && is_removal() && shape_.envelope == Envelope::bare)
      members.push_back({"deleted", [this] { text("true"); }});
    if (shape_.key_in_value) members.push_back({"key", [this] { key(); }});
    if (shape_.position) members.push_back({"position", [this] { hole(Hole::position); }});
    if (shape_.topic_in_value) members.push_back({"topic", [this] { text(json_quoted(topic_)); }});
    if (shape_.envelope == Envelope::enriched) return members;  // Its times are in `source`.
    if (shape_.mvcc_timestamp) members.push_back({"mvcc_timestamp", [this] { updated(); }});
    if (shape_.updated) members.push_back({"updated", [this] { updated(); }});
    return members;
  }

  Member metadata_member() {
    return {metadata_field, [this] { object(metadata()); }};
  }

  Member image_member(std::string_view name, Hole image, bool exists) {
    return {name, [=, this] { exists ? object(columns(image)) : text("null"); }};
  }

  Members wrapped_members() {
    Members members = metadata();
    members.push_back(image_member("after", Hole::after, !is_removal()));
    if (shape_.diff) {
      members.push_back(image_member("before", Hole::before, kind_ != Change::Kind::insert));
    }
    return members;
  }

  Members enriched_members() {
    Members members = wrapped_members();
    members.push_back({"op", [this] { text(json_quoted(operation_code(kind_))); }});
    members.push_back({"ts_ns", [this] { hole(Hole::now); }});
    if (shape_.with_source) members.push_back({"source", [this] { source(); }});
    return members;
  }

  void source() {
    Members members;
    for (const SourceField& field : source_fields(schema_, shape_)) {
      if (field.is_present) members.push_back({field.name, [=, this] { source_value(field); }});
    }
    object(std::move(members));
  }

  void source_value(const SourceField& field) {
    switch (field.kind) {
      case SourceField::Kind::text: return text(json_quoted(field.text));
      case SourceField::Kind::timestamp: return updated();
      case SourceField::Kind::nanoseconds: return hole(Hole::wall);
      case SourceField::Kind::key_names:
        return for_key_array([this](std::size_t i) { text(json_quoted(schema_.columns[i].name)); });
    }
  }

  Members bare_members() {
    Members members = columns(keyed_image(), is_removal());
    if (!metadata().empty()) members.push_back(metadata_member());
    return members;
  }

  const TableSchema& schema_;
  std::string_view topic_;
  const MessageShape& shape_;
  Change::Kind kind_;
  std::string pending_;
  MessagePlan plan_;
};

}  // namespace

MessagePlan plan_message(const TableSchema& schema, std::string_view topic,
                         const MessageShape& shape, Change::Kind kind) {
  const auto clashes = [](const Column& column) { return column.name == metadata_field; };
  if (!shape.wraps_row() && std::ranges::any_of(schema.columns, clashes)) {
    throw Error{fmt::format("table {} has a column named {}, which this envelope keeps for itself",
                            schema.name.text(), metadata_field),
                Fix{"use envelope = 'wrapped', or leave the column out with exclude_columns"}};
  }
  return Planner{schema, topic, shape, kind}.plan();
}

MessagePlan plan_key(const TableSchema& schema, const MessageShape& shape, Change::Kind kind) {
  return Planner{schema, "", shape, kind}.plan_key();
}

}  // namespace tailrace
