#include "copy/table_move.h"

#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/source/failover_source.h"

namespace tailrace::migrate {

const mysql::ServerAddress& TableMove::choose_source(const std::stop_token& stop,
                                                     std::string_view wanted) const {
  if (sources.size() == 1) return sources.front();
  const mysql::ServerAddress* writable = nullptr;
  const mysql::ServerAddress* answering = nullptr;
  std::vector<std::string> causes;
  Fix fix;
  for (const mysql::ServerAddress& address : sources) {
    try {
      mysql::Connection server{address, address.timeout, stop};
      if (mysql::server_of(server) == wanted) return address;
      if (answering == nullptr) answering = &address;
      if (writable == nullptr && mysql::takes_writes(server)) writable = &address;
      if (writable != nullptr && wanted.empty()) break;
    } catch (const Error& error) {
      causes.emplace_back(error.what());
      fix = error.fix();
    }
  }
  if (answering == nullptr) throw Error{join(causes, "; "), fix};
  return writable != nullptr ? *writable : *answering;
}

}  // namespace tailrace::migrate
