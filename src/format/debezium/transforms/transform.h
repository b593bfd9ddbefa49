#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/settings/settings.h"
#include "format/debezium/layout.h"
#include "format/java/java_pattern.h"

// Connect's transforms. Each does to a table's Layout what the real one does to every record.
namespace tailrace::debezium {

// The settings of one transform. Every call throws UsageError.
struct TransformSettings {
  Settings& all;
  std::string prefix;  // transforms.NAME.

  [[nodiscard]] std::string text(const std::string& name, const std::string& otherwise = {}) const {
    return all.take_text(prefix + name).value_or(otherwise);
  }
  [[nodiscard]] std::string required(const std::string& name) const;
  [[nodiscard]] bool flag(const std::string& name, bool otherwise) const {
    return all.take_boolean(prefix + name, otherwise);
  }
  [[nodiscard]] std::size_t choice(const std::string& name,
                                   std::initializer_list<std::string_view> words) const {
    return all.take_choice(prefix + name, words);
  }
};

// TopicNameMatches, or no predicate.
struct Predicate {
  std::optional<java::Pattern> topic;
  bool is_negated = false;

  [[nodiscard]] bool holds_for(const std::string& name) const {
    return !topic || topic->matches(name) != is_negated;
  }
};

class Transform {
 public:
  explicit Transform(const TransformSettings& settings);
  virtual ~Transform() = default;

  // The layout must not outlive this. Sets its `misfit` where the real transform would fail, or
  // where we could not follow it.
  virtual void apply(Layout& layout) const = 0;

 protected:
  // For the transforms that take an envelope apart, and pass other values on.
  [[nodiscard]] bool opens(Layout& layout) const;
  void refuse(Layout& layout, std::string_view why) const;
  [[nodiscard]] const Predicate& predicate() const { return predicate_; }

 private:
  std::string name_;
  Predicate predicate_;
};

using TransformPtr = std::shared_ptr<const Transform>;

// Reads `transforms` into `config`. Throws UsageError.
void read_transforms(Settings& settings, Config& config);

[[nodiscard]] TransformPtr read_unwrap(const TransformSettings& settings, Config& config);
[[nodiscard]] TransformPtr read_outbox(const TransformSettings& settings, Config& config);
[[nodiscard]] TransformPtr read_regex_router(const TransformSettings& settings, Config& config);
[[nodiscard]] TransformPtr read_table_router(const TransformSettings& settings, Config& config);

// The tree of constants that the outbox router makes of a JSON object. Nothing for other text, and
// for an object that it could not expand. Throws DecodeError for one that is too deep or too large.
[[nodiscard]] std::optional<Node> expand_payload(Bytes text, const Payload& payload);

}  // namespace tailrace::debezium
