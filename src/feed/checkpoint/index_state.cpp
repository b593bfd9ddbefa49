#include "feed/checkpoint/index_state.h"

#include "feed/checkpoint/stored_record.h"

namespace tailrace {

IndexState IndexState::of(const boost::json::value& record) {
  using namespace stored;
  const json::object& members = record.as_object();
  const auto each_of = [&](std::string_view name, auto use) {
    if (const json::value* list = members.if_contains(name))
      std::ranges::for_each(list->as_array(), use);
  };
  IndexState state{.key = members.contains("key") ? text_of(members.at("key")) : "",
                   .has_gap = members.contains("has_gap"),
                   .has_met_cascade = members.contains("has_met_cascade")};
  if (members.contains("derived_rows"))
    state.derived_rows = member<std::uint64_t>(record, "derived_rows");
  each_of("middle_tables", [&](auto& name) { state.reads.middle_tables.insert(table_of(name)); });
  each_of("columns", [&](auto& name) { state.reads.columns.insert(text_of(name)); });
  each_of("doubted", [&](auto& name) { state.doubted.insert(table_of(name)); });
  each_of("given_up", [&](auto& name) { state.given_up.insert(table_of(name)); });
  each_of("files", [&](const json::value& file) {
    state.files.push_back({text_of(file.at(0)), file.at(1).to_number<std::uint64_t>(),
                           file.at(2).to_number<std::uint64_t>()});
  });
  return state;
}

boost::json::value IndexState::to_json() const {
  namespace json = boost::json;
  json::object record;
  const auto add = [&](std::string_view name, json::value item) {
    json::value& list = record[name];
    (list.is_null() ? list.emplace_array() : list.as_array()).push_back(std::move(item));
  };
  for (const TableName& table : reads.middle_tables) add("middle_tables", stored::to_json(table));
  for (const std::string& column : reads.columns) add("columns", json::value_from(column));
  for (const TableName& table : doubted) add("doubted", stored::to_json(table));
  for (const TableName& table : given_up) add("given_up", stored::to_json(table));
  for (const auto& [name, bytes, frees] : files) add("files", json::array{name, bytes, frees});
  if (!key.empty()) record["key"] = key;
  if (derived_rows != 0) record["derived_rows"] = derived_rows;
  if (has_gap) record["has_gap"] = true;
  if (has_met_cascade) record["has_met_cascade"] = true;
  return record;
}

}  // namespace tailrace
