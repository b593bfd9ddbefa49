#pragma once

#include <memory>
#include <stop_token>

#include "connectors/storage/object_store.h"
#include "connectors/storage/s3/s3_settings.h"

namespace tailrace {

// A prefix in a bucket. A file is staged as a multipart upload, and published by completing that.
[[nodiscard]] std::unique_ptr<ObjectStore> make_s3_store(const S3Settings& settings,
                                                         const std::stop_token& stop);

}  // namespace tailrace
