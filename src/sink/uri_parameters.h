#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/url.h"

namespace tailrace {

// Throws UsageError if `url` has a parameter that is not `known`. `sink` reads like "S3".
void refuse_unknown_parameters(const Url& url, std::span<const std::string> known,
                               std::string_view sink);

// `url` as text, with `redacted` for the value of each parameter in `secrets`.
[[nodiscard]] std::string redacted_uri(const Url& url, std::span<const std::string> secrets = {});

}  // namespace tailrace
