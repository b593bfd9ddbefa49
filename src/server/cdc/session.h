#pragma once

#include <stop_token>
#include <string>

#include "server/net/channel.h"
#include "server/streams/follower.h"

namespace tailrace::cdc {

// Speaks MaxScale's CDC protocol on an accepted, non-blocking socket until either side is done.
// `users_file` is read at each login. Never throws.
void serve_client(int socket, const StreamSources& sources, const std::string& users_file,
                  net::Admission admission, const std::stop_token& stop);

}  // namespace tailrace::cdc
