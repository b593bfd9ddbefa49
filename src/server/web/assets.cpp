#include "server/web/assets.h"

namespace tailrace {
namespace {

struct File {
  std::string_view name;
  std::string_view body;
};

constexpr File files[] = {
#include "web_files.inc"
};

std::string_view content_type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return "text/plain; charset=utf-8";
}

}  // namespace

std::optional<WebAsset> find_web_asset(std::string_view name) {
  for (const File& file : files) {
    if (file.name == name) return WebAsset{content_type_of(name), file.body};
  }
  return std::nullopt;
}

}  // namespace tailrace
