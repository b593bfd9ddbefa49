#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text/json_headers.h"
#include "change/change.h"
#include "feed/options.h"
#include "feed/routing/renamed_columns.h"
#include "feed/routing/route_options.h"

namespace tailrace {

// Reads the key, the topic and the headers from the rows of one schema. It derives the schemas that
// encoders get, so that no format need know of these options. Used from one thread.
class RoutePlan {
 public:
  // Throws Refused if a column is missing, of a type that will not do, or one that the sink
  // masks.
  RoutePlan(const SchemaPtr& schema, const RouteOptions& options, const RenamedColumns& renamed,
            const SinkTraits& sink);

  // `row` as its value shows it. Valid as long as `row` is, and until the next call.
  [[nodiscard]] Change shown(const Change& row);
  // The shown schema with `key_column` for its key. Null without that option.
  [[nodiscard]] const SchemaPtr& key_schema() const { return key_schema_; }
  // Of the shown columns.
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

  [[nodiscard]] bool changes_key(const Change& update) const {
    return key_ && update.before[*key_] != update.after[*key_];
  }
  // Empty if the row names none. Nothing if its value cannot be a topic's name.
  [[nodiscard]] std::optional<std::string> topic_of(Row row) const;
  [[noreturn]] void refuse_topic() const;
  // Throws RowRefused, except for a removal: getting rid of a bad row must not stop the feed.
  [[nodiscard]] RecordHeaders headers_of(const Change& row) const;

 private:
  [[noreturn]] void refuse(std::size_t column, std::string_view what) const;

  std::optional<std::size_t> key_;
  std::optional<std::size_t> topic_;
  std::optional<std::size_t> headers_;
  std::vector<std::size_t> nulled_;
  SchemaPtr schema_;
  SchemaPtr key_schema_;
  std::uint64_t digest_ = 0;
  std::vector<Value> before_;
  std::vector<Value> after_;
};

}  // namespace tailrace
