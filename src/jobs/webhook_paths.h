#pragma once

#include <string>

// Stores of format 2 and earlier have a webhook's path, which may be a secret, in what is shown of
// a job and in its identity. Both functions leave today's texts as they are.
namespace tailrace {

// `text` is a sink's redacted URI, or a job's description.
[[nodiscard]] std::string without_webhook_path(std::string text);

[[nodiscard]] std::string with_webhook_digest(std::string job_identity);

}  // namespace tailrace
