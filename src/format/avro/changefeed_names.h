#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text/name_escape.h"

// The names and the schemas' text of CockroachDB's Avro. docs/avro.md has the rules.
namespace tailrace::avro {

// The fields of the messages that are not rows.
inline constexpr std::string_view resolved_fields = "resolved";
inline constexpr std::string_view table_event_fields =
    "ddl gap scan topic where set updated position";
inline constexpr std::string_view transaction_fields = "transaction id rows updated position";
inline constexpr std::string_view control_envelopes[] = {resolved_fields, table_event_fields,
                                                         transaction_fields};

// With `is_taken`, the name is one that is not free, so its first character is escaped.
[[nodiscard]] inline std::string avro_name(std::string_view name, bool is_taken = false) {
  return escape_name(name, "_", is_taken || (!name.empty() && is_digit(name.front())) ? 1 : 0);
}

[[nodiscard]] inline std::string field_schema(std::string_view name, std::string_view type) {
  return fmt::format(R"({{"type":{},"name":"{}","default":null}})", type, avro_name(name));
}

[[nodiscard]] inline std::string optional_field(std::string_view name, std::string_view type) {
  return field_schema(name, fmt::format(R"(["null",{}])", type));
}

// For the records of one topic.
class TopicNames {
 public:
  TopicNames(std::string_view prefix, std::string_view topic)
      : name_{fmt::format("{}{}", prefix, topic)} {
    std::vector<std::string> parts;
    for (const std::string_view part : split(prefix, '.')) {
      if (!part.empty()) parts.push_back(avro_name(part));
    }
    if (!parts.empty()) namespace_ = fmt::format(R"(,"namespace":"{}")", join(parts, "."));
  }

  [[nodiscard]] std::string key_subject() const { return escape_topic_name(name_) + "-key"; }
  [[nodiscard]] std::string value_subject() const { return escape_topic_name(name_) + "-value"; }

  [[nodiscard]] std::string key(const std::vector<std::string>& fields) const {
    return record(name_, fields);
  }
  [[nodiscard]] std::string envelope(const std::vector<std::string>& fields) const {
    return record(name_ + "_envelope", fields);
  }
  [[nodiscard]] std::string record(std::string_view name, const std::vector<std::string>& fields,
                                   bool is_taken = false) const {
    is_taken |=
        std::ranges::count(split("null boolean int long float double bytes string record enum "
                                 "array map fixed union error",
                                 ' '),
                           name) != 0;
    return fmt::format(R"({{"type":"record","name":"{}","fields":[{}]{}}})",
                       avro_name(name, is_taken), join(fields, ","), namespace_);
  }

 private:
  std::string name_;
  std::string namespace_;  // As a member of a record.
};

}  // namespace tailrace::avro
