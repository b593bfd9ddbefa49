#pragma once

#include "server/streams/shared_stream.h"

namespace tailrace {

// What the HTTP streams of a server have in common.
struct HttpStreams {
  StreamSources sources;
  StreamDefaults defaults;
  SharingGroups groups;
};

// Answers `GET /?tables=` for as long as the client stays. `headers` go with the stream.
void answer_stream(http::Exchange& exchange, HttpStreams& streams, const http::Headers& headers);

// An EventSource gives up for good at any status but 200. This sends it a 200 that asks for a
// retry, and returns false for any other client.
bool ask_event_source_to_retry(http::Exchange& exchange, const Error& why,
                               const http::Headers& headers);

}  // namespace tailrace
