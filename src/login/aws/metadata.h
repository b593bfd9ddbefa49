#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "login/aws/credentials.h"

// The services that give a container or an instance the keys of its role. Choosing the address is
// apart from asking, so that tests can check the defaults without a socket. A malformed override
// throws UsageError, and never means the default.
namespace tailrace {

// ECS's, or EKS Pod Identity's. Nothing if the environment names none.
[[nodiscard]] std::optional<std::string> container_credentials_url();
[[nodiscard]] Credentials ask_container_service(const std::string& url,
                                                const std::stop_token& stop);

// IMDS, without a last slash. Nothing under AWS_EC2_METADATA_DISABLED.
[[nodiscard]] std::optional<std::string> instance_metadata_url();
// Silence is a TransientError, since a feed that has run may not pause for it.
[[nodiscard]] Credentials ask_instance_metadata(const std::string& url,
                                                const std::stop_token& stop);

}  // namespace tailrace
