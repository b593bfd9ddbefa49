#pragma once

#include "connectors/kafka/sink/producer.h"

namespace tailrace::kafka {

[[nodiscard]] std::unique_ptr<Sink> make_sink(const Destination& destination,
                                              const SinkOptions& options,
                                              const std::stop_token& stop);

}  // namespace tailrace::kafka
