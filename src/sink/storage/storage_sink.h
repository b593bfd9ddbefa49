#pragma once

#include <memory>

#include "sink/sink.h"
#include "sink/sink_address.h"
#include "sink/storage/object_store.h"
#include "sink/storage/storage_settings.h"

namespace tailrace {

// Delivers into `store` exactly once, in files whose names sort in the order of delivery.
[[nodiscard]] std::unique_ptr<Sink> make_storage_sink(std::unique_ptr<ObjectStore> store,
                                                      const StorageSettings& settings,
                                                      const SinkOptions& options);

}  // namespace tailrace
