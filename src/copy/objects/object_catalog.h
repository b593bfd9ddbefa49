#pragma once

#include <vector>

#include "connectors/mysql/client/connection.h"
#include "copy/objects/object.h"

// Reading objects from a server. Calls throw as a Connection does.
namespace tailrace::migrate {

// More of the server's numbers, for refusals that only objects meet.
namespace refusal {
inline constexpr mysql::Refusal syntax{1064};
inline constexpr mysql::Refusal no_such_account{1141};
inline constexpr mysql::Refusal no_such_variable{1193};
inline constexpr mysql::Refusal no_such_routine{1305};
inline constexpr mysql::Refusal not_that_kind{1347};
inline constexpr mysql::Refusal invalid_view{1356};
inline constexpr mysql::Refusal no_such_trigger{1360};
inline constexpr mysql::Refusal routine_denied{1370};
inline constexpr mysql::Refusal no_such_definer{1449};
inline constexpr mysql::Refusal no_such_event{1539};
inline constexpr mysql::Refusal wrong_argument_count{1582};
}  // namespace refusal

// What this user can list of a database.
struct DatabaseContents {
  std::vector<std::string> tables;
  // Without their definitions. By kind, and each table's triggers in the order that they fire in.
  std::vector<StoredObject> objects;
};

[[nodiscard]] DatabaseContents list_contents(mysql::Connection& server,
                                             const std::string& database);

// Adds the statement and the context, unless they are hidden. False if the object has gone.
[[nodiscard]] bool read_definition(mysql::Connection& server, StoredObject& object);

// Text between UTF-8 and the charset that a client has written an object in.
[[nodiscard]] std::string to_client_charset(mysql::Connection& server, const std::string& text,
                                            const std::string& charset);

// What the server says to a statement that it parses and resolves, but does not run.
[[nodiscard]] std::optional<mysql::SqlError> try_prepare(mysql::Connection& server,
                                                         const std::string& sql);

}  // namespace tailrace::migrate
