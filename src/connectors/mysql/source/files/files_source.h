#pragma once

#include <filesystem>
#include <memory>

#include "feed/source.h"

namespace tailrace::mysql {

// Binlog files as a Source: one with no catalog, no tables to scan, and an end.
[[nodiscard]] std::unique_ptr<Source> open_files_source(const std::filesystem::path& path,
                                                        const SourceOptions& options);

}  // namespace tailrace::mysql
