// What a table of MyISAM, Aria or MEMORY needs in order to be one of InnoDB.

#include <fmt/core.h>

#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/sink/rewrite/rewriter.h"

namespace tailrace::mysql::rewrite {
namespace {

// A row must fit into half a page, but for columns that may hold more than 255 bytes. InnoDB moves
// those elsewhere, unless they are short.
constexpr unsigned most_row_bytes = 8000;
constexpr unsigned most_inline_bytes = 255;
constexpr unsigned moved_column_bytes = 41;

// Of a CHAR, VARCHAR or VARBINARY that `definition` is at; otherwise 0.
unsigned declared_bytes(const Column& column, Phrase definition) {
  if (!definition.accept_any({"CHAR", "VARCHAR", "VARBINARY"})) return 0;
  const unsigned length = parse_number<unsigned>(definition.take_group().text()).value_or(0);
  return length *
         (column.type == ColumnType::binary ? 1 : column.charset.max_bytes_per_character());
}

bool may_overflow_page(const TableDescription& table, const SqlContext& context) {
  Phrase sql{table.create_table, context};
  while (!sql.at_end() && !sql.at('(')) sql.next();
  unsigned total = 0;
  for (Phrase definition : sql.take_group().take_list()) {
    const auto index =
        definition.at_quoted() ? table.schema.find(definition.take_name()) : std::nullopt;
    if (!index) continue;
    const unsigned bytes = declared_bytes(table.schema.columns[*index], definition);
    total += bytes == 0 || bytes > most_inline_bytes ? moved_column_bytes : bytes + 1;
  }
  return total > most_row_bytes;
}

}  // namespace

void Rewriter::note_engine(Phrase options) {
  if (!options.skip_past("ENGINE")) return;
  options.accept('=');
  const std::string engine = options.take_name();
  if (equal_ignoring_case(engine, "InnoDB")) return;
  engine_ = equal_ignoring_case(engine, "HEAP") ? "MEMORY" : engine;
  note(engine_ + " becomes InnoDB");
  is_too_wide_ = input_.table != nullptr && may_overflow_page(*input_.table, input_.context);
}

// Empty unless the column that `definition` is at the type of must be wider to leave the page.
std::string Rewriter::widened_type(const ColumnHead& head, const Phrase& definition) {
  if (!is_too_wide_ || head.described == nullptr || indexed_.contains(lower_case(head.name)))
    return "";
  const unsigned bytes = declared_bytes(*head.described, definition);
  if (bytes <= moved_column_bytes || bytes > most_inline_bytes) return "";
  note("its strings may be 256 bytes long, as InnoDB holds so wide a row in no other way");
  is_too_wide_ = false;
  const std::string original = quote_name(head.name) + " " + definition.text();
  undone_.push_back("MODIFY " + column({original, input_.context}));
  is_too_wide_ = true;
  if (head.described->type == ColumnType::binary) return "varbinary(256)";
  return fmt::format("varchar({})",
                     most_inline_bytes / head.described->charset.max_bytes_per_character() + 1);
}

// MyISAM and Aria take one that is a key's second column, and count for each value of the first.
void Rewriter::key_auto_increment(const std::string& column) {
  if (engine_.empty() || leading_.contains(lower_case(column))) return;
  note(column + " counts through the whole table, and not within each group of its key");
  added_.push_back("KEY `tailrace_auto_increment` (" + quote_name(column) + ")");
  undone_.emplace_back("DROP KEY `tailrace_auto_increment`");
}

void Rewriter::plan_restore() {
  if (engine_.empty() || (to_mysql_ && equal_ignoring_case(engine_, "Aria"))) return;
  undone_.insert(undone_.begin(), "ENGINE=" + quote_name(engine_));
  result_.restore_engine = "ALTER TABLE " + quote_name(target_) + " " + join(undone_, ", ");
}

}  // namespace tailrace::mysql::rewrite
