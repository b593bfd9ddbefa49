#include "format/debezium/transforms/transform.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/typed_text.h"
#include "format/java/java_pattern.h"

namespace tailrace::debezium {
namespace {

struct TransformType {
  std::string_view java_class;
  TransformPtr (*read)(const TransformSettings&, Config&);
};

constexpr TransformType transform_types[] = {
    {"io.debezium.transforms.ExtractNewRecordState", read_unwrap},
    {"io.debezium.transforms.outbox.EventRouter", read_outbox},
    {"io.debezium.transforms.ByLogicalTableRouter", read_table_router},
    {"org.apache.kafka.connect.transforms.RegexRouter", read_regex_router}};

Predicate read_predicate(const TransformSettings& transform) {
  const bool is_negated = transform.flag("negate", false);
  const std::string name = transform.text("predicate");
  if (name.empty()) return {};
  const TransformSettings own{transform.all, "predicates." + name + "."};
  std::ignore = own.required("type");
  std::ignore =
      own.choice("type", {"org.apache.kafka.connect.transforms.predicates.TopicNameMatches"});
  return {java::Pattern{own.required("pattern"), own.prefix + "pattern"}, is_negated};
}

}  // namespace

std::string TransformSettings::required(const std::string& name) const {
  std::string value = text(name);
  if (!value.empty()) return value;
  throw UsageError{fmt::format("{}{} is not set, so tailrace cannot reproduce it", prefix, name),
                   Fix{"set it, as Kafka Connect needs too"}};
}

Transform::Transform(const TransformSettings& settings)
    : name_{settings.prefix.substr(0, settings.prefix.size() - 1)},
      predicate_{read_predicate(settings)} {}

void Transform::refuse(Layout& layout, std::string_view why) const {
  if (layout.misfit.empty()) layout.misfit = fmt::format("{} {}", name_, why);
}

bool Transform::opens(Layout& layout) const {
  const Topic& topic = layout.address.topic;
  if (!topic.by_field && !predicate_.holds_for(topic.name)) return false;
  // Both kinds also take any null value for a tombstone.
  const bool has_nulls = layout.tombstone || layout.removal_value ||
                         layout.removal == Layout::Removal::as_tombstone ||
                         (layout.payload && layout.payload->is_tombstone_if_empty);
  if (!layout.is_envelope && has_nulls)
    refuse(layout, "would meet the tombstones of a transform before it");
  return layout.is_envelope;
}

void read_transforms(Settings& settings, Config& config) {
  std::ignore = settings.take_list("predicates");
  for (const std::string& name : settings.take_list("transforms")) {
    const TransformSettings own{settings, "transforms." + name + "."};
    const std::string java_class = own.required("type");
    const auto* type = std::ranges::find(transform_types, java_class, &TransformType::java_class);
    if (type == std::end(transform_types)) {
      throw UsageError{
          fmt::format("tailrace cannot reproduce {}type = {}", own.prefix, java_class),
          Fix{"if your consumers can do without, use a copy of the config that leaves it out"}};
    }
    config.transforms.push_back(type->read(own, config));
  }
}

}  // namespace tailrace::debezium
