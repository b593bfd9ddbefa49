#pragma once

#include <map>
#include <string>
#include <string_view>

// Java's `.properties` files, which Kafka's tools and connectors are set up with.
namespace tailrace {

using Properties = std::map<std::string, std::string, std::less<>>;

// Throws Error, which quotes none of the file.
[[nodiscard]] Properties read_properties(const std::string& path);
[[nodiscard]] std::string property_line(std::string_view name, std::string_view value);

[[nodiscard]] inline std::string property_or(const Properties& properties, std::string_view name,
                                             std::string_view otherwise) {
  const auto found = properties.find(name);
  return std::string{found == properties.end() ? otherwise : found->second};
}

}  // namespace tailrace
