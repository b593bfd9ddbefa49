#pragma once

#include <memory>
#include <string>

#include "base/buffer.h"
#include "format/debezium/values.h"

namespace tailrace::debezium {

// Writes one tree's values as one of Connect's converters would.
class Converter {
 public:
  virtual ~Converter() = default;

  // Returns false for a null, which unlike an empty string is no bytes at all. Throws DecodeError.
  virtual bool append(Buffer& out, Values& values, std::string_view topic) = 0;
};

// `root` outlives each of them.
[[nodiscard]] std::unique_ptr<Converter> make_json_converter(const Node& root,
                                                             const Config::Converter& settings);
// Throws Error for a type whose toString tells nothing of its value.
[[nodiscard]] std::unique_ptr<Converter> make_string_converter(const Node& root);
// Throws DecodeError for names that Avro does not take. Its `append` also fails as the registry
// does.
[[nodiscard]] std::unique_ptr<Converter> make_avro_converter(const Node& root,
                                                             const AvroSettings& settings);

// As SimpleHeaderConverter writes it. Returns false for a null.
bool append_header(std::string& out, const Node& node, Values& values);

}  // namespace tailrace::debezium
