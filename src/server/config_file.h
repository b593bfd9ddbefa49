#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

struct ConfigKey {
  enum class Shape {
    value,
    list,          // Or one value. Its elements come joined with commas.
    named_values,  // A map whose keys are the user's own.
  };

  std::string_view path;  // `tls.cert` is `cert` in the map `tls`.
  Shape shape = Shape::value;
};

struct ConfigValue {
  std::string key;
  std::string text;
  std::string origin;  // For messages, as in `tailrace.yml, line 3: listen`.
  std::string name;    // Under a key of named values.
};

// `true`, `no`, `on`, `0` and the like. Throws UsageError.
[[nodiscard]] bool parse_switch(std::string_view text);

// Reads YAML that has only these keys, each at most once. Throws Error, which gives the line and
// quotes no value.
[[nodiscard]] std::vector<ConfigValue> read_config_file(const std::string& path,
                                                        std::span<const ConfigKey> keys);

}  // namespace tailrace
