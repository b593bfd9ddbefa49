// definitions BINLOG PATTERN...
//
// Prints a JSON line for each transaction of binlog files that changes a table's definition, with
// the definitions as a checkpoint then has them.
#include <iostream>

#include "connectors/mysql/source/files/file_log.h"
#include "connectors/mysql/source/schema/stored_tables.h"
#include "feed/checkpoint/stored_record.h"
#include "sql/statement.h"

namespace tailrace {
namespace {

namespace json = boost::json;

json::value entry_of(const std::string& fact) {
  json::value entry = stored::parse_json(fact);
  const mysql::KnownTable table = mysql::known_from_json(entry);
  if (!table.definition) return entry;
  json::array& key = entry.as_object()["key"].emplace_array();
  for (const std::size_t i : table.definition->key)
    key.emplace_back(table.definition->columns[i].column.name);
  return entry;
}

json::array changes_between(const TableFacts& before, const TableFacts& after) {
  json::array tables;
  for (const auto& [key, fact] : after) {
    const auto old = before.find(key);
    if (key.starts_with("definitions ") && (old == before.end() || old->second != fact))
      tables.push_back(entry_of(fact));
  }
  for (const auto& [key, fact] : before) {
    if (!key.starts_with("definitions ") || after.contains(key)) continue;
    tables.push_back(json::object{{"table", stored::parse_json(fact).at("table")}, {"gone", true}});
  }
  return tables;
}

void print_definitions(std::span<char*> arguments) {
  const std::unique_ptr<Source> source = mysql::open_files_source(arguments[1], {});
  TableFilter filter;
  for (const char* pattern : arguments.subspan(2))
    filter.tables.push_back(parse_tables(pattern, "").at(0));
  source->prepare(filter, {});
  const std::unique_ptr<Stream> stream =
      source->stream({source->resolve(Earliest{}, CoordinateMode::file)}, {.filter = filter});
  std::shared_ptr<const TableFacts> last = SourceCheckpoint::no_facts();
  for (Stream::Step step; step.state != Stream::Step::State::ended;
       step = stream->advance(Deadline::max())) {
    if (step.transaction == nullptr) continue;
    bool has_ddl = false;
    while (const Change* change = step.transaction->next())
      has_ddl |= change->kind == Change::Kind::notice && change->notice->is_ddl();
    if (!has_ddl) continue;
    const SourceCheckpoint now = stream->checkpoint();
    std::cout << json::serialize(json::object{{"position", now.position.text()},
                                              {"tables", changes_between(*last, *now.tables)}})
              << '\n';
    last = now.tables;
  }
}

}  // namespace
}  // namespace tailrace

int main(int argc, char** argv) try {
  tailrace::print_definitions({argv, static_cast<std::size_t>(argc)});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
