#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tailrace::avro {

// All that decides how a record's bytes are read, however its schema is spelled.
class SchemaOutline {
 public:
  // Throws DecodeError unless `text` is an Avro schema, nested at most 64 deep.
  explicit SchemaOutline(std::string_view text);

  // Whether it is a record with no other fields than `names`, which have spaces between them.
  [[nodiscard]] bool has_only(std::string_view names) const;
  // What has become of the columns of `earlier`, as in "column n changes from long to string".
  // Empty if nothing has.
  [[nodiscard]] std::string changes_since(const SchemaOutline& earlier) const;

  friend bool operator==(const SchemaOutline&, const SchemaOutline&) = default;

  struct Field {
    std::string record;  // The path to it.
    std::string name;
    std::string type;

    friend bool operator==(const Field&, const Field&) = default;
  };

 private:
  std::vector<Field> fields_;  // Depth first. The first is the schema itself.
};

}  // namespace tailrace::avro
