#include "copy/objects/sequences.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"

namespace tailrace::migrate {
namespace {

bool is_moving_sequence(const PlannedObject& object) {
  return object.moves() && object.source.id.kind == ObjectKind::sequence;
}

}  // namespace

void create_sequences(const ObjectPlan& plan, ObjectSession& session) {
  if (session.flavor() != Flavor::mariadb || std::ranges::none_of(plan.objects, is_moving_sequence))
    return;
  session.take_turn([&] {
    TargetObjects target{session};
    for (const PlannedObject& object : plan.objects) {
      const ObjectId& id = object.copy.id;
      if (!is_moving_sequence(object) || target.has_table(id.name)) continue;
      try {
        target.put(object.copy, plan);
      } catch (const mysql::SqlError& error) {
        throw Error{object.source.id.text() + " cannot be moved: " + error.what(),
                    Fix{"mend that; or add " + leave_flag(object.source.id)}};
      }
    }
  });
}

// A sequence is a table of one row: next_not_cached_value, its settings, and last its cycle_count.
// An INSERT replaces that row, as on a replica. Another's sequence may have given out values of its
// own, so it gets SETVAL, which never goes back.
void carry_over_sequences(const ObjectPlan& plan, mysql::Connection& source,
                          ObjectSession& session) {
  for (const PlannedObject& object : plan.objects) {
    if (!is_moving_sequence(object)) continue;
    const std::vector<std::string> row =
        source.query("SELECT * FROM " + mysql::quote_name(object.source.id.name)).at(0);
    const TableName& copy = object.copy.id.name;
    const std::string name = mysql::quote_name(copy);
    session.connection().execute(
        !session.is_shared() &&
                session.ledger().entries().contains({name_of(ObjectKind::sequence), copy})
            ? fmt::format("INSERT INTO {} VALUES ({})", name, join(row, ", "))
            : fmt::format("DO SETVAL({}, {}, 0, {})", name, row.front(), row.back()));
  }
}

}  // namespace tailrace::migrate
