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

// `path_under_ui` is what follows /ui/ in a request's path; "" is the index.
[[nodiscard]] std::optional<WebAsset> find_web_asset(std::string_view path_under_ui);

}  // namespace tailrace
