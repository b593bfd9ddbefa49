#pragma once

#include <memory>
#include <stop_token>

#include "connectors/storage/azure/azure_settings.h"
#include "connectors/storage/object_store.h"
#include "connectors/storage/remote/store_client.h"
#include "connectors/storage/remote/transfer_pool.h"

namespace tailrace {

// A prefix in a container of Azure Blob Storage. A file is staged as blocks, and published by
// committing their list.
[[nodiscard]] std::unique_ptr<ObjectStore> make_azure_store(
    const AzureSettings& settings, const std::stop_token& stop,
    const StoreClient::Transport& transport = {}, unsigned workers = TransferPool::usual_workers);

}  // namespace tailrace
