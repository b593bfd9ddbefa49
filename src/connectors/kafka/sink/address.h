#pragma once

#include "connectors/kafka/sink/destination.h"
#include "feed/sink_type.h"

namespace tailrace::kafka {

// What a kafka://, confluent-cloud:// or azure-event-hub:// URI says.
struct Address {
  Destination destination;
  SinkAddress sink;  // Without its plan.
};

// Throws UsageError.
[[nodiscard]] Address parse_address(const SinkUri& uri);

}  // namespace tailrace::kafka
