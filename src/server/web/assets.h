#pragma once

#include <optional>
#include <string_view>

// The web page: the files of page/, built into the program.
namespace tailrace {

// Both views last as long as the program.
struct WebAsset {
  std::string_view content_type;
  std::string_view body;
};

[[nodiscard]] std::optional<WebAsset> find_web_asset(std::string_view name);

}  // namespace tailrace
