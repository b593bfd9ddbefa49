#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "jobs/sqlite/database.h"

namespace tailrace::sqlite {

inline constexpr std::size_t first_store_version = 2;

// SQL scripts. The first creates a store of `first_store_version`; each other adds one version.
using Migrations = std::span<const std::string_view>;

[[nodiscard]] Migrations store_migrations();

// Runs the steps that the store has not had and then `verify`, in one transaction: if anything
// throws, the store is unchanged. Throws Error for a store of a later version than `steps` reach.
void migrate(Database& database, Migrations steps, const std::function<void()>& verify);

}  // namespace tailrace::sqlite
