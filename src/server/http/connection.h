#pragma once

#include <atomic>
#include <cstddef>
#include <stop_token>

#include "server/http/exchange.h"
#include "server/net/channel.h"

namespace tailrace::http {

// What all connections of a server have in common.
struct Site {
  Handler handler;
  net::TlsContext tls;  // Null for plain HTTP.
  std::atomic<std::size_t> held_body_bytes = 0;
};

// Speaks HTTP/1.1 on an accepted, non-blocking socket until either side is done. Never throws.
void serve_connection(int socket, Site& site, net::Admission admission,
                      const std::stop_token& stop);

}  // namespace tailrace::http
