#pragma once

#include <string>

#include "connectors/mysql/ddl/statement.h"

namespace tailrace::mysql {

// FEDERATED, Spider and CONNECT tables carry another server's password in their options. Puts
// `redacted` in place of each, and keeps every other byte. Takes any text in UTF-8.
[[nodiscard]] std::string without_passwords(Bytes ddl, const SqlContext& context);

}  // namespace tailrace::mysql
