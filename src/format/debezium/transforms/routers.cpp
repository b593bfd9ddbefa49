#include "format/debezium/transforms/transform.h"
#include "format/java/java_pattern.h"

namespace tailrace::debezium {
namespace {

class RegexRouter final : public Transform {
 public:
  explicit RegexRouter(const TransformSettings& settings)
      : Transform{settings},
        rewrite_{settings.required("regex"), settings.required("replacement"),
                 settings.prefix + "regex"} {}

  void apply(Layout& layout) const override {
    if (renamed(layout.address.topic.name)) layout.shares_headers = false;
    rename(layout.address.topic);
    if (layout.tombstone) rename(layout.tombstone->topic);
  }

 private:
  [[nodiscard]] std::optional<std::string> renamed(const std::string& name) const {
    return predicate().holds_for(name) ? rewrite_.apply(name) : std::nullopt;
  }

  void rename(Topic& topic) const {
    const auto next = [this](const std::string& name) { return renamed(name).value_or(name); };
    if (!topic.name.empty()) topic.name = next(topic.name);
    if (topic.by_field) topic.renames.emplace_back(next);
  }

  java::Rewrite rewrite_;
};

// ByLogicalTableRouter
class TableRouter final : public Transform {
 public:
  explicit TableRouter(const TransformSettings& settings)
      : Transform{settings},
        topic_{settings.required("topic.regex"), settings.required("topic.replacement"),
               settings.prefix + "topic.regex"},
        adds_key_field_{settings.flag("key.enforce.uniqueness", true)},
        key_field_{settings.text("key.field.name", "__dbz__physicalTableIdentifier")},
        schema_names_{
            take_adjustment(settings.all, settings.prefix + "schema.name.adjustment.mode")} {
    std::ignore = settings.text("logical.table.cache.size");
    std::ignore = settings.text("key.field.replacement");
    if (const std::string regex = settings.text("key.field.regex"); !regex.empty()) {
      key_value_.emplace(regex, settings.required("key.field.replacement"),
                         settings.prefix + "key.field.regex");
    }
  }

  void apply(Layout& layout) const override {
    if (layout.address.topic.by_field) return refuse(layout, "follows a routing by field");
    const std::string old_topic = layout.address.topic.name;
    const std::string topic = topic_.apply(old_topic).value_or("");
    if (topic.empty() || !predicate().holds_for(old_topic)) return;
    layout.address.topic.name = topic;
    if (layout.tombstone) layout.tombstone->topic.name = topic;
    layout.shares_headers = false;
    const std::string space = adjusted_schema_name(topic, schema_names_);
    if (layout.key) {
      rename(*layout.key, space + ".Key");
      if (adds_key_field_) {
        if (layout.key->child(key_field_) != nullptr) refuse(layout, "repeats a field of the key");
        layout.key->children.push_back(constant_text(
            key_field_, key_value_ ? key_value_->apply(old_topic).value_or(old_topic) : old_topic));
      }
    }
    if (!layout.is_envelope) return;
    layout.value.name = space + ".Envelope";
    for (Node& part : layout.value.children) {
      if (part.origin.kind == Origin::Kind::image) rename(part, space + ".Value");
    }
  }

 private:
  // Copying a struct's fields puts in their defaults.
  static void rename(Node& copy, std::string name) {
    copy.name = std::move(name);
    for (Node& field : copy.children) field.fills_default = true;
  }

  java::Rewrite topic_;
  bool adds_key_field_;
  std::string key_field_;
  NameAdjustment schema_names_;
  std::optional<java::Rewrite> key_value_;
};

}  // namespace

TransformPtr read_regex_router(const TransformSettings& settings, Config& /*config*/) {
  return std::make_shared<RegexRouter>(settings);
}

TransformPtr read_table_router(const TransformSettings& settings, Config& /*config*/) {
  return std::make_shared<TableRouter>(settings);
}

}  // namespace tailrace::debezium
