#pragma once

#include "connectors/webhook/request_pool.h"
#include "format/message_sink.h"

namespace tailrace {

[[nodiscard]] std::unique_ptr<Sink> make_webhook_sink(const Receiver& receiver,
                                                      const WebhookOptions& options,
                                                      const std::stop_token& stop);

}  // namespace tailrace
