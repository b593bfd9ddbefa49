#include "connectors/mysql/client/time_zone.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "change/table_filter.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql {
namespace {

// No zone has set its clocks back by more since 1970.
constexpr std::int64_t longest_repeat_seconds = 8 * 3600;

bool at_name(const SqlTokens& tokens) { return tokens.spelling().starts_with('`'); }

std::string name_at(SqlTokens tokens) { return fold_case(tokens.take_text().value_or("")); }

// Where each column, index and constraint begins.
std::vector<SqlTokens> definitions_of(SqlTokens tokens) {
  std::vector<SqlTokens> definitions;
  while (!tokens.at_end() && !tokens.at('(')) tokens.next();
  while (tokens.accept('(') || tokens.accept(',')) {
    definitions.push_back(tokens);
    while (!tokens.at_end() && !tokens.at(',') && !tokens.at(')')) tokens.skip();
  }
  return definitions;
}

// When in doubt, reports a use, which costs only time.
class ZoneUseFinder {
 public:
  ZoneUse find(const std::vector<SqlTokens>& definitions) {
    for (const SqlTokens& definition : definitions) {
      SqlTokens type = definition;
      type.next();
      if (at_name(definition) && type.at("TIMESTAMP")) zoned_.insert(name_at(definition));
    }
    for (const SqlTokens& definition : definitions) {
      if (at_name(definition)) {
        read_column(definition);
      } else {
        read_index_or_check(definition);
      }
    }
    return std::move(use_);
  }

 private:
  struct Needs {
    bool zone = false;
    bool clock = false;
  };

  // Goes past a word, or past parentheses, and notes what is in them.
  void take(SqlTokens& tokens, Needs& needs) const {
    SqlTokens each = tokens;
    tokens.skip();
    for (; !each.at_end() && each.spelling().data() != tokens.spelling().data(); each.next()) {
      if (at_name(each)) {
        needs.zone |= zoned_.contains(name_at(each));
        needs.clock |= clocked_.contains(name_at(each));
      }
      needs.zone |= each.at_any({"FROM_UNIXTIME", "UNIX_TIMESTAMP"}) ||
                    (!each.at_quoted() && name_at(each) == "time_zone");
      needs.clock |= each.at_any({"CURRENT_TIMESTAMP", "NOW", "SYSDATE", "CURDATE", "CURTIME",
                                  "UTC_TIMESTAMP", "UTC_DATE", "UTC_TIME"});
      // MariaDB takes these too in a virtual column.
      needs.clock |= each.at('@') ||
                     each.at_any({"RAND", "RANDOM_BYTES", "UUID", "UUID_SHORT", "SYS_GUID",
                                  "ENCRYPT", "USER", "CURRENT_USER", "SESSION_USER", "CURRENT_ROLE",
                                  "CONNECTION_ID", "DATABASE", "SCHEMA", "VERSION"});
      SqlTokens call = each;
      needs.clock |= call.accept("UNIX_TIMESTAMP") && call.accept('(') && call.at(')');
    }
  }

  Needs take_one(SqlTokens& tokens) const {
    Needs needs;
    take(tokens, needs);
    return needs;
  }

  void read_column(SqlTokens tokens) {
    const std::string name = name_at(tokens);
    tokens.next();
    const bool is_timestamp = tokens.at("TIMESTAMP");
    const auto at_last = [&] { return tokens.at_end() || tokens.at(',') || tokens.at(')'); };
    while (!at_last()) {
      if (tokens.accept("AS")) {
        if (tokens.at("ROW")) continue;  // The start or the end of a versioned row.
        const Needs needs = take_one(tokens);
        if (!needs.zone && !needs.clock && !is_timestamp) continue;
        use_.generated.push_back(
            {.name = name, .is_virtual = tokens.at("VIRTUAL"), .reads_clock = needs.clock});
        zoned_.insert(name);
        if (needs.clock) clocked_.insert(name);
      } else if (tokens.accept("CHECK")) {
        use_.has_index_or_check |= take_one(tokens).zone;
      } else if (tokens.accept("DEFAULT")) {
        Needs needs;
        while (!at_last() && !tokens.at("CHECK")) take(tokens, needs);
        // The clock is the same instant in any zone.
        if (needs.zone || (needs.clock && !is_timestamp)) use_.defaults.insert(name);
      } else {
        tokens.skip();
      }
    }
  }

  // An index lists bare names, and has each expression in parentheses of its own.
  void read_index_or_check(SqlTokens tokens) {
    while (!tokens.at_end() && !tokens.at('(') && !tokens.at(',') && !tokens.at("CHECK"))
      tokens.next();
    if (tokens.accept("CHECK")) {
      use_.has_index_or_check |= take_one(tokens).zone;
      return;
    }
    if (!tokens.accept('(')) return;
    while (!tokens.at_end() && !tokens.at(')')) {
      if (!at_name(tokens)) {
        use_.has_index_or_check |= take_one(tokens).zone;
        continue;
      }
      for (ZoneUse::GeneratedColumn& column : use_.generated)
        column.is_indexed |= column.name == name_at(tokens);
      tokens.next();
    }
  }

  ZoneUse use_;
  std::set<std::string> zoned_;    // Columns that read differently in another zone.
  std::set<std::string> clocked_;  // And at another time.
};

// As SQL. Some hosted servers set the zone in `init_connect`; their admins' sessions skip that.
std::string zone_of_new_sessions(Connection& connection) {
  const std::string statements = connection.value("SELECT @@GLOBAL.init_connect");
  const SqlContext context{.flavor = connection.flavor()};
  std::string zone = "DEFAULT";
  for (SqlTokens tokens{statements, context}; !tokens.at_end();) {
    const bool is_variable = name_at(tokens) == "time_zone";
    tokens.next();
    if (is_variable && tokens.accept('=') && tokens.at_quoted())
      zone = quote_text(tokens.take_text().value());
  }
  return zone;
}

// The local time at `seconds` past 1970, by the offset that the zone has `shift` seconds later.
std::string local_time_sql(std::int64_t seconds, unsigned microseconds, std::int64_t shift) {
  const std::int64_t last = seconds > INT32_MAX ? std::int64_t{UINT32_MAX} : INT32_MAX;
  const std::int64_t then = std::clamp<std::int64_t>(seconds + shift, 1, last);
  return fmt::format("FROM_UNIXTIME({}) + INTERVAL {} MICROSECOND", then,
                     (seconds - then) * 1'000'000 + microseconds);
}

}  // namespace

bool ZoneUse::affects_reads() const {
  return std::ranges::any_of(generated, &GeneratedColumn::is_virtual);
}

ZoneUse zone_use_of(std::string_view create_table) {
  const SqlContext context;
  return ZoneUseFinder{}.find(definitions_of({create_table, context}));
}

ApplicationZone::ApplicationZone(Connection& connection, bool is_needed)
    : connection_{is_needed ? &connection : nullptr} {
  if (is_needed) connection.execute("SET time_zone = " + zone_of_new_sessions(connection));
}

ApplicationZone::~ApplicationZone() {
  if (connection_ == nullptr || !connection_->is_usable()) return;
  try {
    connection_->execute("SET time_zone = '+00:00'");
  } catch (const std::exception&) {
    connection_->interrupt();  // So that nothing else runs in the wrong zone.
  }
}

// UNIX_TIMESTAMP takes a column's stored number as it is. NULL and zero read alike in every zone.
std::string utc_value_sql(const std::string& column) {
  return fmt::format(
      "IF(UNIX_TIMESTAMP({0}) > 0, TIMESTAMP'1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({0}) "
      "SECOND, {0})",
      column);
}

// The servers compare a TIMESTAMP by its local time, and look a local time up in an index as just
// one of the instants that have it. So the index gets bounds that lie outside the instant under
// either reading, and the stored number decides. Except beside a repeat, both bounds are its time.
std::string compare_instant_sql(const std::string& column, char relation, CivilTime utc) {
  using namespace std::chrono;
  if (utc.year == 0) return fmt::format("{} {} '0000-00-00 00:00:00'", column, relation);
  const sys_days date{year{static_cast<int>(utc.year)} / month{static_cast<unsigned>(utc.month)} /
                      day{static_cast<unsigned>(utc.day)}};
  const std::int64_t at = seconds{date.time_since_epoch()}.count() +
                          static_cast<std::int64_t>(utc.hour * 3600 + utc.minute * 60 + utc.second);
  const auto fraction = static_cast<unsigned>(utc.microsecond);
  const auto bound = [&](std::string_view how, std::int64_t shift) {
    return fmt::format("{} {}({}, {}) AND ", column, how, local_time_sql(at, fraction, 0),
                       local_time_sql(at, fraction, shift));
  };
  return fmt::format("{}{}IFNULL(UNIX_TIMESTAMP({}), 0) {} {}.{:06}",
                     relation == '<' ? "" : bound(">= LEAST", longest_repeat_seconds),
                     relation == '>' ? "" : bound("<= GREATEST", -longest_repeat_seconds), column,
                     relation, at, fraction);
}

}  // namespace tailrace::mysql
