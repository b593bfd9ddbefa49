#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "base/digest.h"
#include "jobs/job_store.h"

namespace tailrace {

std::string without_webhook_path(std::string text) {
  const std::size_t uri = text.starts_with("webhook-") ? 0 : text.find(" INTO 'webhook-");
  const std::size_t slashes = text.find("://", uri);
  if (slashes == std::string::npos) return text;
  const std::size_t end = std::min(text.find_first_of("?'", slashes), text.size());
  const std::size_t path = text.find('/', slashes + 3);
  if (path < end - 1) text.replace(path, end - path, "/redacted");
  return text;
}

std::string with_webhook_digest(std::string job_identity) {
  constexpr std::string_view into = " INTO ";
  constexpr std::string_view scheme = "webhook://";
  const std::size_t last_into = job_identity.rfind(into);
  if (last_into == std::string::npos) return job_identity;
  const std::size_t start = last_into + into.size();
  std::string_view sink = std::string_view{job_identity}.substr(start);
  if (!sink.starts_with(scheme) || sink.find('#') != std::string_view::npos) return job_identity;
  sink.remove_prefix(scheme.size());
  const std::string_view host = sink.substr(0, sink.find('/'));
  return fmt::format("{}{}{}#{}", job_identity.substr(0, start), scheme, host,
                     sha256_hex(sink.substr(host.size())));
}

}  // namespace tailrace
