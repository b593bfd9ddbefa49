#pragma once

#include <memory>

#include "connectors/storage/object_store.h"
#include "connectors/storage/storage_settings.h"
#include "format/message_sink.h"

namespace tailrace {

// Delivers into `store` exactly once, in files whose names sort in the order of delivery.
[[nodiscard]] std::unique_ptr<MessageSink> make_storage_sink(std::unique_ptr<ObjectStore> store,
                                                             const StorageSettings& settings,
                                                             const MessageShape& shape);

}  // namespace tailrace
