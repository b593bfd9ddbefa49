#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "format/debezium/transforms/transform.h"

namespace tailrace::debezium {
namespace {

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) != 0;
}

// An entry of add.fields or add.headers: `op`, `source.ts_ms` or `table:new_name`.
struct Reference {
  std::string parent;  // Empty for the envelope itself.
  std::string field;
  std::string new_name;

  Reference(std::string_view entry, const std::string& prefix) {
    const Cut renamed = cut(entry, ':');
    const Cut path = cut(renamed.before, '.');
    field = path.after.value_or(path.before);
    parent = path.after                                                ? path.before
             : is_among(field, "id total_order data_collection_order") ? "transaction"
             : is_among(field, "op ts_ms ts_us ts_ns")                 ? ""
                                                                       : "source";
    const std::string own_name = path.after ? parent + "_" + field : field;
    new_name = prefix + std::string{renamed.after.value_or(own_name)};
  }

  // Nothing if the envelope lacks the field, which Debezium passes over.
  [[nodiscard]] std::optional<Node> find_in(const Node& envelope) const {
    const Node* found = parent.empty() ? nullptr : envelope.child(parent)->child(field);
    if (found == nullptr) found = envelope.child(field);
    if (found == nullptr) return std::nullopt;
    Node copy = *found;
    copy.field = new_name;
    copy.is_optional = true;
    if (!copy.fills_default) copy.default_value = {};
    return copy;
  }
};

std::vector<Reference> read_references(const TransformSettings& settings, const std::string& name) {
  std::vector<Reference> all;
  const std::string prefix = settings.text(name + ".prefix", "__");
  for (const std::string& entry : settings.all.take_list(settings.prefix + name)) {
    const Reference& added = all.emplace_back(entry, prefix);
    if (!added.parent.empty() && !is_among(added.parent, "before after source transaction"))
      settings.all.refuse(settings.prefix + name, "fields like op, table or source.ts_ms:name");
  }
  return all;
}

// ExtractNewRecordState
class Unwrap final : public Transform {
 public:
  Unwrap(const TransformSettings& settings, Config& config)
      : Transform{settings},
        fields_{read_references(settings, "add.fields")},
        headers_{read_references(settings, "add.headers")},
        topic_field_{settings.text("route.by.field")},
        replaces_null_{settings.flag("replace.null.with.default", true)} {
    read_deletes(settings);
    // Both act only on a header that another transform would have to set.
    std::ignore = settings.flag("drop.fields.from.key", false);
    std::ignore = settings.flag("drop.fields.keep.schema.compatible", true);
    config.keeps_envelopes = false;
    for (const Reference& each : fields_) {
      if (!is_among(each.field, "op db table file pos row"))
        config.unsteady_fields.push_back(each.new_name);
    }
  }

  void apply(Layout& layout) const override {
    if (!opens(layout)) return;
    const Node envelope = std::exchange(layout.value, {});
    layout.is_envelope = false;
    add_headers(layout, envelope);
    if (!keeps_tombstones_) layout.tombstone.reset();
    if (deletes_ == Deletes::drop) layout.removal = Layout::Removal::dropped;
    if (deletes_ == Deletes::null) layout.removal = Layout::Removal::as_tombstone;
    const Node& after = *envelope.child("after");
    if (deletes_ == Deletes::null_with_schema) layout.removal_value = after;

    Node row = structure(after.name, after.children);
    read_from(row, Origin::Image::keyed);
    if (!topic_field_.empty()) route(layout, row);
    if (deletes_ == Deletes::rewrite) {
      for (Node& column : row.children) column.fills_default |= replaces_null_;
      Node deleted{.field = "__deleted", .is_optional = true};
      deleted.origin.kind = Origin::Kind::is_deleted;
      add(layout, row, std::move(deleted));
    }
    for (const Reference& each : fields_) {
      if (auto node = resolve(layout, each, envelope)) add(layout, row, std::move(*node));
    }
    layout.value = std::move(row);
  }

 private:
  enum class Deletes { drop, rewrite, null_with_schema, null };

  // The newer setting wins over the two that it has replaced.
  void read_deletes(const TransformSettings& settings) {
    using enum Deletes;
    deletes_ = Deletes(settings.choice("delete.handling.mode", {"drop", "rewrite", "none"}));
    keeps_tombstones_ = !settings.flag("drop.tombstones", true);
    const std::string newer = "delete.tombstone.handling.mode";
    if (settings.text(newer).empty() &&
        !(settings.text("delete.handling.mode") + settings.text("drop.tombstones")).empty()) {
      return;
    }
    const std::size_t mode = settings.choice(
        newer, {"tombstone", "drop", "delete-to-tombstone", "rewrite", "rewrite-with-tombstone"});
    constexpr Deletes by_mode[] = {null_with_schema, drop, null, rewrite, rewrite};
    deletes_ = by_mode[mode];
    keeps_tombstones_ = mode == std::size(by_mode) - 1;
  }

  std::optional<Node> resolve(Layout& layout, const Reference& reference,
                              const Node& envelope) const {
    std::optional<Node> node = reference.find_in(envelope);
    if (node && (node->type == Type::structure || !node->default_value.is_null())) {
      refuse(layout, fmt::format("adds {}, which is a struct or has a default", reference.field));
    }
    return node;
  }

  void add(Layout& layout, Node& row, Node field) const {
    if (row.child(field.field) != nullptr) refuse(layout, "repeats the field " + field.field);
    row.children.push_back(std::move(field));
  }

  void add_headers(Layout& layout, const Node& envelope) const {
    for (const Reference& each : headers_) {
      if (auto node = resolve(layout, each, envelope))
        layout.address.headers.push_back(std::move(*node));
    }
    if (!layout.tombstone) return;
    if (layout.shares_headers) layout.tombstone->headers = layout.address.headers;
    for (const Reference& each : headers_) {
      if (each.field == "op")
        layout.tombstone->headers.push_back(constant_text(each.new_name, "d"));
    }
  }

  // A tombstone has no field, and so stays in the table's topic.
  void route(Layout& layout, const Node& row) const {
    const Node* field = row.child(topic_field_);
    if (field == nullptr || field->type != Type::string)
      return refuse(layout, fmt::format("routes by {}, which is no text field", topic_field_));
    layout.address.topic.by_field = *field;
    layout.address.topic.is_filled_unless_removal = deletes_ == Deletes::rewrite && replaces_null_;
  }

  std::vector<Reference> fields_;
  std::vector<Reference> headers_;
  std::string topic_field_;
  bool replaces_null_;
  Deletes deletes_ = Deletes::drop;
  bool keeps_tombstones_ = false;
};

}  // namespace

TransformPtr read_unwrap(const TransformSettings& settings, Config& config) {
  return std::make_shared<Unwrap>(settings, config);
}

}  // namespace tailrace::debezium
