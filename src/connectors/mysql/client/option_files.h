#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// my.cnf and its kin. libmariadb can read them, but would take the host, the socket and TLS
// settings from them too, and misses the first group of a file that starts with a byte order mark.
namespace tailrace::mysql {

// In the order that the mysql client reads them.
[[nodiscard]] std::vector<std::filesystem::path> usual_option_files();

// The last `password` of a `[client]` group, in `files` and those that they include. Files that
// are missing or forbidden are passed over. Throws Error, which quotes no line.
[[nodiscard]] std::optional<std::string> client_password(
    const std::vector<std::filesystem::path>& files);

}  // namespace tailrace::mysql
