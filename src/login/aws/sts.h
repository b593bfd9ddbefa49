#pragma once

#include <stop_token>
#include <string>

#include "login/aws/credentials.h"
#include "login/aws/login.h"

namespace tailrace {

// AWS's Security Token Service. Calls throw as LoginRequest's do.
struct Sts {
  std::string url;  // Without a last slash.
  std::string region;

  // The machine's own region comes first, as a private network may reach no other; then `region`.
  // The URL is the first of AWS_ENDPOINT_URL_STS, `endpoint`, AWS_ENDPOINT_URL and the region's.
  [[nodiscard]] static Sts near(const std::string& region, const std::string& endpoint = "");

  [[nodiscard]] Credentials assume_role(const AwsRole& role, const Credentials& caller,
                                        const std::stop_token& stop) const;
  [[nodiscard]] Credentials assume_role_with_web_identity(const AwsRole& role,
                                                          const std::string& token_file,
                                                          const std::stop_token& stop) const;
};

}  // namespace tailrace
