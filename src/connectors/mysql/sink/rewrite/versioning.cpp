#include "connectors/mysql/client/versioning.h"
#include "base/text/text.h"
#include "connectors/mysql/sink/rewrite/rewriter.h"

// MySQL has no system versioning, so there such a table is a plain one of its current rows.
namespace tailrace::mysql::rewrite {

std::optional<std::string> Rewriter::unversioned(Phrase& rest) {
  if (!to_mysql_) return std::nullopt;
  if (rest.accept_phrase({"WITHOUT", "SYSTEM", "VERSIONING"})) return "";
  if (rest.accept_phrase({"WITH", "SYSTEM", "VERSIONING"}) ||
      rest.accept_phrase({"SYSTEM", "VERSIONING"})) {
    note("it gets only its current rows and keeps no history, as MySQL has no system versioning");
    return "";
  }
  if (rest.at_phrase({"PERIOD", "FOR", "SYSTEM_TIME"}) ||
      rest.at_phrase({"PARTITION", "BY", "SYSTEM_TIME"})) {
    while (!rest.at_end()) rest.next();
    return "";
  }
  Phrase ahead = rest;
  ahead.accept_phrase({"GENERATED", "ALWAYS"});
  if (!ahead.accept_phrase({"AS", "ROW"})) return std::nullopt;
  const bool is_start = ahead.at("START");
  ahead.next();
  rest = ahead;
  return is_start ? "NOT NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6)"
                  : "NOT NULL DEFAULT '2038-01-19 03:14:07.999999'";
}

// MariaDB adds that column to every unique key, and all current rows have one value in it.
bool Rewriter::is_needless_row_end(Phrase key_part) const {
  if (!to_mysql_ || input_.table == nullptr || !input_.table->is_versioned) return false;
  return equal_ignoring_case(key_part.take_text().value_or(""),
                             period_of(input_.table->create_table).value().end);
}

}  // namespace tailrace::mysql::rewrite
