#include "copy/copy_store.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/mysql_sink.h"
#include "connectors/mysql/sink/progress_table.h"
#include "connectors/mysql/sink/tenants/tenant_table.h"

namespace tailrace::migrate {
namespace {

constexpr std::string_view stage_names[] = {"following",      "locking",   "locking read-only",
                                            "locking admins", "unlocking", "done"};

std::string stage_sql(CopyStore::Stage stage, const std::string& source) {
  return "source = X'" + to_hex(source) +
         "', stage = " + mysql::quote_text(stage_names[static_cast<std::size_t>(stage)]);
}

}  // namespace

std::uint64_t CopyStore::id_of(const std::string& identity) {
  return parse_number<std::uint64_t>(sha256_hex(identity).substr(0, 15), 16).value();
}

std::string CopyStore::cutover_source(const mysql::Target& target, const std::string& identity,
                                      const std::stop_token& stop) {
  mysql::Connection server{target.address, target.address.timeout, stop};
  if (mysql::open_table(server, {"tailrace", "copies"}) != mysql::Access::granted) return "";
  const mysql::Rows found = server.query(
      fmt::format("SELECT source FROM tailrace.copies WHERE job_id = {} AND stage <> 'following'",
                  id_of(identity)));
  return found.empty() ? "" : found[0][0];
}

CopyStore::CopyStore(const mysql::Target& target, const std::string& identity)
    : target_{target}, id_{id_of(identity)} {
  mysql::ensure_own_table(connection(), "copies",
                          "(job_id BIGINT UNSIGNED PRIMARY KEY, description LONGBLOB NOT NULL, "
                          "stage VARBINARY(32) NOT NULL, pause LONGBLOB NOT NULL, decisions "
                          "LONGBLOB NOT NULL, source BLOB NOT NULL)");
  mysql::ensure_own_table(connection(), "copy_definitions",
                          "(job_id BIGINT UNSIGNED, name VARBINARY(600), digest VARBINARY(64) NOT "
                          "NULL, PRIMARY KEY (job_id, name))");
  ensure_cutover_table(connection());
  connection().execute(
      fmt::format("INSERT INTO tailrace.copies VALUES ({}, {}, 'following', '', '', '') ON "
                  "DUPLICATE KEY UPDATE job_id = job_id",
                  id_, mysql::quote_text(identity)));
}

// No stop interrupts this connection: a cutover must be able to record how it ended.
mysql::Connection& CopyStore::connection() {
  if (connection_ && connection_->is_usable() && connection_->is_quiet()) return *connection_;
  auto fresh = std::make_unique<mysql::Connection>(target_.address, target_.address.timeout,
                                                   std::stop_token{});
  connection_.reset();
  const std::string lock = fmt::format("'tailrace.copy.{}'", id_);
  // The server takes a moment to notice that a killed process has gone.
  const auto wait = std::min<std::int64_t>(3, target_.address.timeout / std::chrono::seconds{2});
  if (fresh->value(fmt::format("SELECT GET_LOCK({}, {})", lock, wait)) != "1") {
    throw Error{"another process is running this copy",
                Fix{"stop that one; if its machine has died, KILL " +
                    fresh->value("SELECT IS_USED_LOCK(" + lock + ")") + " on the target"}};
  }
  return *(connection_ = std::move(fresh));
}

void CopyStore::update(const std::string& assignment) {
  const std::lock_guard lock{mutex_};
  connection().execute(update_sql(assignment));
}

std::string CopyStore::update_sql(const std::string& assignment) const {
  return fmt::format("UPDATE tailrace.copies SET {} WHERE job_id = {}", assignment, id_);
}

CopyStore::Stage CopyStore::stage() {
  const std::lock_guard lock{mutex_};
  const std::string name =
      connection().value(fmt::format("SELECT stage FROM tailrace.copies WHERE job_id = {}", id_));
  const auto* found = std::ranges::find(stage_names, name);
  if (found != std::end(stage_names)) return static_cast<Stage>(found - stage_names);
  throw Error{"this copy's stage in tailrace.copies is unknown",
              Fix{"use the version of tailrace that began it"}};
}

std::string CopyStore::stage_source() {
  const std::lock_guard lock{mutex_};
  return connection().value(
      fmt::format("SELECT source FROM tailrace.copies WHERE job_id = {}", id_));
}

void CopyStore::save_stage(Stage stage, const std::string& source) {
  update(stage_sql(stage, source));
}

void CopyStore::hand_over(const std::string& source, const std::vector<TableName>& tables) {
  const std::lock_guard lock{mutex_};
  mysql::Connection& target = connection();
  const mysql::ReadTransaction transaction{target};
  record_cutover(target, tables);
  if (target_.is_shared()) mysql::record_tenant_cutover(target, id_);
  target.execute(update_sql(stage_sql(Stage::unlocking, source)));
  target.execute("COMMIT");
}

void CopyStore::take_back(const std::vector<TableName>& tables) {
  if (target_.is_shared()) return;  // They are still the other tenants' application's.
  const std::lock_guard lock{mutex_};
  forget_cutover(connection(), tables);
}

void CopyStore::start_anew() {
  {
    const std::lock_guard lock{mutex_};
    mysql::forget_progress(connection(), id_);
  }
  forget_definitions();
  update("stage = 'following', pause = '', decisions = ''");
}

CopyStore::Definitions CopyStore::definitions() {
  const std::lock_guard lock{mutex_};
  Definitions found;
  for (const auto& row : connection().query(fmt::format(
           "SELECT name, digest FROM tailrace.copy_definitions WHERE job_id = {}", id_)))
    found[row[0]] = row[1];
  return found;
}

void CopyStore::save_definitions(const Definitions& definitions) {
  if (definitions.empty()) return;
  std::vector<std::string> rows;
  for (const auto& [name, digest] : definitions)
    rows.push_back(fmt::format("({}, X'{}', '{}')", id_, to_hex(name), digest));
  const std::lock_guard lock{mutex_};
  connection().execute("REPLACE INTO tailrace.copy_definitions VALUES " + join(rows, ", "));
}

void CopyStore::forget_definitions(const std::optional<TableName>& table) {
  const std::lock_guard lock{mutex_};
  connection().execute(
      fmt::format("DELETE FROM tailrace.copy_definitions WHERE job_id = {}{}", id_,
                  table ? " AND name = X'" + to_hex(mysql::quote_name(*table)) + "'" : ""));
}

StoredFeed CopyStore::begin_epoch() {
  const std::lock_guard lock{mutex_};
  const std::optional<mysql::Progress> progress = mysql::read_progress(connection(), id_);
  if (!progress || progress->sequence == 0) return {.epoch = 1};
  return {
      progress->epoch + 1, progress->checkpoint, mysql::notes_at(progress->sequence),
      connection().value(fmt::format("SELECT pause FROM tailrace.copies WHERE job_id = {}", id_))};
}

void CopyStore::save_pause(Bytes pause, std::string_view /*message*/) {
  update("pause = X'" + to_hex(pause) + "'");
}

void CopyStore::record_decision(std::string_view text) {
  update("decisions = CONCAT(decisions, X'" + to_hex(text) + "0a')");
}

}  // namespace tailrace::migrate
