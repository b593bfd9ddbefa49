#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace tailrace::sql {

// A path to one value of a document, such as `$.items[0]."unit price"`.
class JsonPath {
 public:
  struct Found {
    Bytes value;  // Empty if there is none.
    // On the way was something that the servers read differently: a name that stands twice or has
    // an escape, or an index into what is no array.
    bool is_doubtful = false;
  };

  // Nothing for wildcards, ranges and escapes, too.
  [[nodiscard]] static std::optional<JsonPath> parse(Bytes text);

  // Other text than a valid document gives any part of itself.
  [[nodiscard]] Found find(Bytes document) const;

 private:
  struct Step {
    std::optional<std::string> name;  // With its quotes.
    std::size_t index = 0;
  };

  std::vector<Step> steps_;
};

// A valid value with the white space that the servers give it, and how deeply it nests.
struct SpacedJson {
  std::string text;
  int depth = 0;
};
[[nodiscard]] SpacedJson spaced_json(Bytes value);

}  // namespace tailrace::sql
