#include "connectors/mysql/sink/exact_write.h"

#include <fmt/core.h>

#include <algorithm>

// A source holds rows for which a generated column warns: they are older than the column, or their
// writer was not strict. A strict session can neither insert nor delete those. So a statement that
// it refuses is run again without strictness, and the warnings tell whether that was all.
namespace tailrace::mysql {
namespace {

constexpr std::string_view set_savepoint = "SAVEPOINT tailrace_rows";
constexpr std::string_view undo_to_savepoint = "ROLLBACK TO tailrace_rows";
constexpr std::size_t largest_packet_bytes = 8 << 20;

// While it lives, warnings are not errors, and are in the words that `changes_value` reads.
class LenientSession {
 public:
  explicit LenientSession(Connection& connection) : connection_{connection} {
    connection.execute(
        "SET @tailrace_mode = @@sql_mode, lc_messages = 'en_US', "
        "sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'");
  }
  ~LenientSession() {
    try {
      if (connection_.is_usable()) connection_.execute("SET sql_mode = @tailrace_mode");
    } catch (const std::exception&) {
      connection_.interrupt();  // So that nothing else runs without strictness.
    }
  }
  LenientSession(const LenientSession&) = delete;
  LenientSession& operator=(const LenientSession&) = delete;

 private:
  Connection& connection_;
};

// A warning about storing ends with the column: `... for column 'c' at row 7`.
bool changes_value(const RowPlan& plan, std::string_view code, std::string_view words) {
  const auto is_generated = [&](const auto& names) {
    return std::ranges::any_of(plan.generated_names(), names);
  };
  if (code == "1048" || code == "1364") {  // No value for a column that is NOT NULL.
    return !is_generated([&](auto& name) { return words.find(" '" + name + "' ") != words.npos; });
  }
  if (code == "1301") return true;  // A result past max_allowed_packet has become NULL.
  if (code == "1292" && words.starts_with("Truncated incorrect ")) return false;
  const std::size_t end = words.rfind(" at row ");
  if (end == words.npos) return code == "1264" || code == "1265" || code == "1366";
  const std::string_view head = words.substr(0, end);
  if (head.find("column ") == head.npos) return false;
  return !is_generated([&](const std::string& name) {
    return head.ends_with(" '" + name + "'") || head.ends_with(".`" + name + "`");
  });
}

Fix fix_for(const RowPlan& plan, std::string_view text) {
  return Fix{plan.is_in_zone() ? fmt::format("{}; or {}", zone_fix, text) : std::string{text}};
}

// RowPlan::upsert_sql says where the overflow comes from.
bool is_clash(const SqlError& error) {
  return error.is({Refusal::duplicate_entry}) ||
         (error.is({Refusal::out_of_range}) &&
          std::string_view{error.what()}.find('~') != std::string_view::npos);
}

[[noreturn]] void throw_unwritten(const RowPlan& plan, const SqlError& error) {
  const std::string cause = "cannot write rows of " + plan.schema().name.text() + ": ";
  const std::string words = error.what();
  if (!is_clash(error)) {
    throw Error{cause + words, fix_for(plan,
                                       "give the target's table the source's definition, and this "
                                       "user the right to write it")};
  }
  // The server's words quote the row.
  const std::string key = words.substr(std::min(words.rfind(" for key"), words.size()));
  if (!plan.predicate().empty()) {
    throw KeyClash{cause + "another tenant has the same value on the target" + key,
                   Fix{"change that value in the other tenant's row there, or change it on the "
                       "source and add --rescan"}};
  }
  throw KeyClash{
      cause + "the target finds a duplicate entry" + key,
      fix_for(
          plan,
          "make that key no stricter than the source's, and see that nothing else writes there")};
}

}  // namespace

std::optional<std::vector<std::uint64_t>> try_together(Connection& connection,
                                                       std::span<const std::string> statements,
                                                       std::size_t most_bytes,
                                                       std::span<const BoundRows> bound) {
  const std::size_t packet_bytes = std::min(most_bytes / 2, largest_packet_bytes);
  std::vector<std::uint64_t> matched;
  std::string packet{set_savepoint};
  bool is_clean = true;
  const auto send = [&] {
    for (const Connection::Outcome& outcome : connection.execute_all(packet)) {
      matched.push_back(outcome.matched_rows);
      is_clean &= outcome.warnings == 0;
    }
    packet.clear();
  };
  try {
    for (const std::string& sql : statements) {
      if (packet.size() + sql.size() > packet_bytes) send();
      if (!is_clean) break;
      packet.append(packet.empty() ? "" : ";").append(sql);
    }
    if (is_clean) send();
    for (const BoundRows& rows : bound) {
      for (const std::string& run : rows.runs)
        is_clean = is_clean && connection.execute_prepared(rows.sql, run).warnings == 0;
    }
  } catch (const SqlError&) {
    is_clean = false;
  }
  if (!is_clean) {
    connection.execute(undo_to_savepoint);
    return std::nullopt;
  }
  matched.erase(matched.begin());
  return matched;
}

void remove_rows(Connection& connection, const RowPlan& plan, const std::string& sql) try {
  connection.execute(sql);
} catch (const SqlError&) {
  const LenientSession lenient{connection};
  try {
    connection.execute(sql);
  } catch (const SqlError& error) {
    throw_unwritten(plan, error);
  }
}

std::uint64_t write_exactly(Connection& connection, const RowPlan& plan, const std::string& sql,
                            unsigned zero_enums) {
  connection.execute(set_savepoint);
  std::optional<SqlError> refusal;
  if (zero_enums == 0 && !plan.has_warned()) {
    try {
      connection.execute(sql);
      if (connection.warning_count() == 0) return connection.matched_rows();
      // A strict server still rounds with a mere note.
      connection.execute(undo_to_savepoint);
    } catch (const SqlError& error) {
      if (is_clash(error)) throw_unwritten(plan, error);
      refusal = error;
    }
  }

  const LenientSession lenient{connection};
  try {
    connection.execute(sql);
  } catch (const SqlError& error) {
    throw_unwritten(plan, error);
  }
  const std::uint64_t matched = connection.matched_rows();
  const unsigned warnings = connection.warning_count();
  if (warnings == 0) return matched;
  const Rows shown = connection.query("SHOW WARNINGS");
  const std::string table = plan.schema().name.text();
  if (shown.size() < warnings) {
    connection.execute(undo_to_savepoint);
    throw TooManyWarnings{fmt::format("{} does not show all of its warnings for a row of {}",
                                      connection.name(), table),
                          Fix{"raise its max_error_count with SET GLOBAL"}};
  }
  const auto changes = std::ranges::count_if(
      shown, [&](const auto& row) { return changes_value(plan, row.at(1), row.at(2)); });
  if (changes == 0 || changes == zero_enums) {
    if (zero_enums == 0) plan.note_warning();
    return matched;
  }
  if (refusal) throw_unwritten(plan, *refusal);
  throw Error{fmt::format("{} would not store rows of {} as they are", connection.name(), table),
              Fix{"give the table there the source's column types and unique keys"}};
}

}  // namespace tailrace::mysql
