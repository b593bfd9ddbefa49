#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "jobs/sqlite/database.h"

namespace tailrace::sqlite {

// Scripts, of which number n (from 0) takes a store from format version n to n + 1.
using Migrations = std::span<const std::string_view>;

[[nodiscard]] Migrations store_migrations();

// Runs the steps that the store has not had and then `verify`, in one transaction: if anything
// throws, the store is unchanged. Throws Error for a store of a later version than `steps` reach.
void migrate(Database& database, Migrations steps, const std::function<void()>& verify);

}  // namespace tailrace::sqlite
