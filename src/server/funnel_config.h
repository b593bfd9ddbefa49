#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "server/config.h"
#include "server/config_file.h"

// cdc-funnel's config/default.yml, in which `source` is a map.
namespace tailrace {

inline constexpr std::array<ConfigKey, 7> funnel_keys{{{"source.user"},
                                                       {"source.password"},
                                                       {"source.host"},
                                                       {"source.port"},
                                                       {"source.skip_headers"},
                                                       {"source.uuid"},
                                                       {"source.merge_wait"}}};

// The file that cdc-funnel would read in this folder, if there is one.
[[nodiscard]] std::optional<std::string> find_funnel_file();

// If `values` are from such a file, applies and removes those with cdc-funnel's own meaning.
void apply_funnel_values(ServerConfig& config, std::vector<ConfigValue>& values,
                         const std::string& path);

// A server with cdc-funnel's config is open to every web page. MaxScale serves only the tables that
// it was told to, but a database would serve all. Throws UsageError.
void require_streamable_for_funnel(const ServerConfig& config);

}  // namespace tailrace
