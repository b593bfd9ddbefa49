#pragma once

#include <string>

#include "server/http/exchange.h"
#include "server/streams/follower.h"

namespace tailrace {

// What the config chooses for requests that do not.
struct StreamDefaults {
  bool is_sse = true;
  bool skip_headers = true;
  bool has_gaps = true;  // cdc-funnel's clients know no such message.
};

[[nodiscard]] std::string source_of(const http::Request& request);

// `GET /?tables=`, as docs/streams.md describes it.
struct StreamRequest {
  // Throws UsageError. `default_database` is the source's.
  StreamRequest(const http::Request& request, const StreamDefaults& defaults,
                std::string_view default_database);

  // The name as the client gave it, with its version.
  [[nodiscard]] std::string shown_name(const TableName& table) const;

  std::string source;
  Subscription subscription;
  bool is_sse = true;
  bool has_schema_lines = false;
  bool is_wrapped = false;
  bool has_gaps = true;
};

}  // namespace tailrace
