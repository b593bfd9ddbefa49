#include "copy/verify/joined_pair.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/sink/exact_write.h"

namespace tailrace::migrate {
namespace {

constexpr std::size_t joined_keys_at_once = 20'000;
// Another tenant's copy, or the application, may add a row between our look and our insert.
constexpr int most_joined_attempts = 3;

std::string short_digest_sql(std::string_view text) {
  return "X'" + sha256_hex(text).substr(0, 32) + "'";
}

}  // namespace

void require_joinable(Sides& sides, const JoinedTable& table, const TableFilter& filter) {
  const auto refuse = [&](const std::string& why, std::string fix) {
    return Error{table.name.text() + " cannot be a joined table: " + why, Fix{std::move(fix)}};
  };
  const auto joined = mysql::describe_table(sides.source(), table.name);
  if (!joined) throw refuse("the source does not have it", "check its name");
  if (joined->schema.key.size() != 1)
    throw refuse("it has no key of one column", "give it a predicate instead, or leave it out");
  const Column& key = joined->schema.columns[joined->schema.key.front()];
  for (const auto& [name, column] : table.references) {
    const auto referrer = mysql::describe_table(sides.source(), name);
    if (!referrer || !filter.watches(name))
      throw refuse(name.text() + ", which refers to it, is not copied", "check that name");
    const std::optional<std::size_t> index = referrer->schema.find(column);
    if (!index || !mysql::is_of_one_kind(referrer->schema.columns[*index], key)) {
      throw refuse(
          fmt::format("{} has no column {} of the type of {}", name.text(), column, key.name),
          "name the column that holds its key");
    }
  }
}

JoinedPair::JoinedPair(Sides& sides, const JoinedTable& table, const TableFilter& filter)
    : KeyedPair{sides, ComparedTable{sides.source(), table.name},
                ComparedTable{sides.target(), sides.renames().of(table.name)}, filter},
      references_{table.references} {
  require_joinable(sides, table, filter);
  source_.match_uuids(target_);
  std::string owner = mysql::quote_name(target_.name());
  for (const JoinedTable::Reference& each : references_) owner += sides.tenant(each.table).sql();
  owner_ = short_digest_sql(owner);
}

void JoinedPair::list_keys(const JoinedTable::Reference& reference) {
  const std::string& predicate = sides_.tenant(reference.table).sql();
  mysql::Connection& source = sides_.source();
  ComparedTable referrer{source, reference.table};
  referrer.choose_rows(predicate);
  referrer.match_uuids(ComparedTable{sides_.target(), sides_.renames().of(reference.table)});
  keys_.clear();
  referrer.list_values(source, reference.column, [&](std::string_view key) { keys_.append(key); });
}

RowDigests JoinedPair::compare_next() {
  if (keys_.exhausted()) {
    list_keys(references_.at(listed_));
    ++listed_;
  }
  std::vector<std::string> keys;
  while (keys.size() < joined_keys_at_once && !keys_.exhausted())
    keys.emplace_back(keys_.next().value());
  RowDigests found = compare_keys(keys);
  rows_compared_ += keys.size();
  is_done_ = keys_.exhausted() && listed_ == references_.size();
  return found;
}

// From FROM on. A bare name in a subquery is the referring table's.
std::string JoinedPair::replaceable_rows(std::string_view key, bool is_in_zone) {
  const std::string table = mysql::quote_name(target_.name());
  const TableSchema& schema = target_.description().schema;
  std::string sql = fmt::format(
      " FROM {} WHERE {} AND EXISTS (SELECT 1 FROM tailrace.joined_rows WHERE owner = {} AND "
      "row_key = {})",
      table, mysql::KeyMatcher{target_.description(), is_in_zone}.matching({&key, 1}), owner_,
      short_digest_sql(key));
  for (const auto& [referrer, column] : references_) {
    const std::string& predicate = sides_.tenant(referrer).sql();
    if (predicate.empty()) continue;
    sql += fmt::format(
        " AND NOT EXISTS (SELECT 1 FROM {} referrer WHERE {} = {}.{} AND {} IS NOT TRUE)",
        mysql::quote_name(sides_.renames().of(referrer)), mysql::quote_name(column), table,
        mysql::quote_name(schema.columns[schema.key.front()].name), predicate);
  }
  return sql;
}

bool JoinedPair::may_replace(std::string_view key) {
  return !sides_.target().query("SELECT 1" + replaceable_rows(key, false)).empty();
}

void JoinedPair::write(std::span<const std::string_view> keys, std::size_t most_bytes) {
  mysql::Connection& target = sides_.target();
  const bool is_in_zone = mysql::zone_use_of(target_.description().create_table).affects_writes();
  const RowDigests found = look_at({keys.begin(), keys.end()});
  std::vector<std::string_view> absent;
  std::vector<std::string> entries;
  for (const auto& [key, digest] : found) {
    if (!digest.source) continue;
    if (digest.target) {
      // The plain SELECT waits for no other tenant's lock.
      if (!may_replace(key)) continue;
      const mysql::ApplicationZone zone{target, is_in_zone};
      target.execute("DELETE" + replaceable_rows(key, is_in_zone));
      if (target.matched_rows() == 0) continue;
    }
    absent.emplace_back(key);
    entries.push_back(fmt::format("({}, {})", owner_, short_digest_sql(key)));
  }
  if (absent.empty()) return;
  insert_rows(absent, {.description = target_.description(), .predicate = "(FALSE)"}, most_bytes);
  target.execute("REPLACE INTO tailrace.joined_rows VALUES " + join(entries, ", "));
}

void JoinedPair::repair(const std::vector<std::string_view>& keys,
                        const std::function<void()>& confirm) {
  const std::size_t most_bytes = prepare_writes();
  mysql::ensure_own_table(sides_.target(), "joined_rows",
                          "(owner BINARY(16), row_key BINARY(16), PRIMARY KEY (owner, row_key))");
  mysql::in_statements(keys, [&](std::span<const std::string_view> some) {
    for (int attempt = 1;; ++attempt) {
      mysql::Connection& target = sides_.target();
      const mysql::ReadTransaction transaction{target};
      try {
        write(some, most_bytes);
        confirm();
        return target.execute("COMMIT");
      } catch (const mysql::KeyClash&) {
        if (attempt == most_joined_attempts) throw;
      }
    }
  });
}

void JoinedPair::forget_added() {
  if (mysql::open_table(sides_.target(), {"tailrace", "joined_rows"}) == mysql::Access::granted)
    sides_.target().execute("DELETE FROM tailrace.joined_rows WHERE owner = " + owner_);
}

}  // namespace tailrace::migrate
