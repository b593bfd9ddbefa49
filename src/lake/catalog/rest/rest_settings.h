#pragma once

#include <optional>
#include <string>

#include "base/net/http_client.h"
#include "base/net/url.h"
#include "feed/sink_type.h"
#include "login/aws/login.h"
#include "login/aws/sigv4.h"

namespace tailrace::lake {

// What an iceberg+http:// or iceberg+https:// URI says.
struct RestSettings {
  std::string url;  // Encoded, and without `/v1` or a last slash.
  std::string warehouse;
  std::string prefix;    // Of its paths, for a catalog that does not say.
  std::string location;  // Where new tables go. If it is empty, the catalog chooses.
  TlsSettings tls;

  // At most one of these three is set.
  std::string token;
  std::optional<OAuthClient> oauth;
  std::optional<SigningScope> signing;

  Url s3;  // Only its parameters count, which are those of an s3:// sink.
  bool has_aws_login = false;
  AwsLogin aws;
  bool wants_vending = false;

  SinkAddress sink;

  // Throws UsageError, which quotes no value.
  [[nodiscard]] static RestSettings of(Url url);
};

}  // namespace tailrace::lake
