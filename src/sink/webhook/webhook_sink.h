#pragma once

#include "sink/sink.h"
#include "sink/webhook/couriers.h"

namespace tailrace {

[[nodiscard]] std::unique_ptr<Sink> make_webhook_sink(const Receiver& receiver,
                                                      const SinkOptions& options,
                                                      const std::stop_token& stop);

}  // namespace tailrace
