#include "connectors/mysql/binlog/rows/table_layout.h"

#include <algorithm>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "base/log.h"
#include "base/text/text.h"

namespace tailrace::mysql::binlog {
namespace {

// A table's logged columns, while it is being worked out which are whose.
struct Draft {
  std::vector<LoggedColumn> columns;
  std::vector<std::size_t> key;
  std::set<std::size_t> hidden;
  std::optional<std::size_t> row_end;
};

template <typename T>
const T& required(const std::optional<T>& fact, const MappedColumn& column) {
  if (fact) return *fact;
  throw DecodeError{"the table map names column " + column.name + " but does not describe it"};
}

ColumnType type_of(const MappedColumn& column) {
  switch (column.type) {
    case FieldType::year: return ColumnType::year;
    case FieldType::bit: return ColumnType::bit;
    case FieldType::float32: return ColumnType::float32;
    case FieldType::float64: return ColumnType::float64;
    case FieldType::decimal: return ColumnType::decimal;
    case FieldType::enumeration: return ColumnType::enumeration;
    case FieldType::set: return ColumnType::set;
    case FieldType::date: return ColumnType::date;
    case FieldType::time: return ColumnType::time;
    case FieldType::datetime: return ColumnType::datetime;
    case FieldType::timestamp: return ColumnType::timestamp;
    case FieldType::json: return ColumnType::json;
    case FieldType::geometry: return ColumnType::geometry;
    case FieldType::vector: return ColumnType::vector;
    case FieldType::string:
    case FieldType::varchar:
    case FieldType::blob:
      return required(column.charset, column).is_binary() ? ColumnType::binary : ColumnType::text;
    default:
      return required(column.is_unsigned, column) ? ColumnType::unsigned_integer
                                                  : ColumnType::signed_integer;
  }
}

Draft as_logged(const TableMap& map) {
  Draft draft{.key = map.key};
  for (const MappedColumn& mapped : map.columns) {
    Column column{.name = mapped.name,
                  .type = type_of(mapped),
                  .charset = mapped.charset.value_or(Charset{}),
                  .labels = mapped.labels,
                  .bits = mapped.type == FieldType::bit ? mapped.width : 0};
    // Early MySQL 8 releases log the columns behind functional indexes.
    if (mapped.name.starts_with("!hidden!")) draft.hidden.insert(draft.columns.size());
    draft.columns.push_back({mapped, std::move(column)});
  }
  return draft;
}

bool is_binary_of(const LoggedColumn& logged, unsigned bytes) {
  return logged.column.type == ColumnType::binary && logged.mapped.type == FieldType::string &&
         logged.mapped.width == bytes;
}

// Whether MariaDB logs a column of type `declared` just as it logged this one.
bool may_be(const LoggedColumn& logged, ColumnType declared) {
  switch (declared) {
    case ColumnType::json: return logged.column.type == ColumnType::text;
    case ColumnType::uuid:
    case ColumnType::inet6: return is_binary_of(logged, 16);
    case ColumnType::inet4: return is_binary_of(logged, 4);
    case ColumnType::vector:
      return logged.column.type == ColumnType::binary && logged.mapped.type == FieldType::varchar;
    default: return false;
  }
}

bool looks_like_hash(const MappedColumn& column) {
  return column.type == FieldType::long_long && column.name.starts_with("DB_ROW_HASH_");
}

bool looks_like_period(const MappedColumn& column) {
  return column.type == FieldType::timestamp && column.scale == 6;
}

bool looks_like_implicit_period(const MappedColumn& column) {
  return looks_like_period(column) && (column.name == "row_start" || column.name == "row_end");
}

bool is_ambiguous(const LoggedColumn& logged) {
  const bool longtext = logged.mapped.type == FieldType::blob && logged.mapped.width == 4;
  return (longtext && logged.column.charset.name() == "utf8mb4") || is_binary_of(logged, 16) ||
         is_binary_of(logged, 4) || looks_like_hash(logged.mapped) ||
         looks_like_implicit_period(logged.mapped);
}

const ColumnDefinition* find_column(const TableDefinition* definition, std::string_view name) {
  if (definition == nullptr) return nullptr;
  const auto found = std::ranges::find_if(definition->columns, [&](const ColumnDefinition& each) {
    return equal_ignoring_case(each.column.name, name);
  });
  return found == definition->columns.end() ? nullptr : &*found;
}

// Versioning needs two such columns, and adds the one that ends a row to the key.
bool may_end_rows(const TableMap& map, std::size_t column) {
  return looks_like_period(map.columns[column]) &&
         (map.key.empty() || (map.key.size() > 1 && map.key.back() == column)) &&
         may_be_versioned(map);
}

// Rows that end in the past are dropped as history, so today's catalog is not proof enough that the
// table was versioned: the logged key must bear it out, or else the log must hold no DDL since.
std::optional<std::size_t> find_row_end(const TableMap& map, Definitions& definitions,
                                        const FileCoordinate& coordinate) {
  const TableDefinition* definition = definitions.latest(map.name);
  if (definition == nullptr) return std::nullopt;
  const auto found = std::ranges::find_if(map.columns, [&](const MappedColumn& each) {
    return looks_like_period(each) && equal_ignoring_case(each.name, definition->row_end);
  });
  if (found == map.columns.end()) return std::nullopt;
  const auto column = static_cast<std::size_t>(found - map.columns.begin());
  if (!map.key.empty()) {
    return std::ranges::count(map.key, column) != 0 ? std::optional{column} : std::nullopt;
  }
  try {
    const bool is_versioned =
        equal_ignoring_case(definitions.at(map, coordinate).row_end, found->name);
    return is_versioned ? std::optional{column} : std::nullopt;
  } catch (const DecodeError&) {
    return std::nullopt;
  }
}

// Whether the catalog shows an ordinary column, in the key just if the logged one is.
bool is_ordinary(const TableMap& map, const ColumnDefinition& declared,
                 const TableDefinition& definition) {
  const auto index = static_cast<std::size_t>(&declared - definition.columns.data());
  return declared.column.name != definition.row_end &&
         (map.key.empty() || std::ranges::count(definition.key, index) != 0);
}

// The catalog may be several ALTERs ahead, so the map wins: columns are matched by name, and a
// fact is used only where the logged type agrees with it.
void refine_for_mariadb(Draft& draft, const TableMap& map, const TableDefinition* definition) {
  std::vector<std::string> unsure;
  for (std::size_t i = 0; i < draft.columns.size(); ++i) {
    LoggedColumn& logged = draft.columns[i];
    const MappedColumn& mapped = logged.mapped;
    const bool may_mark_history = !draft.row_end && may_end_rows(map, i);
    if (const ColumnDefinition* declared = find_column(definition, mapped.name)) {
      if (may_be(logged, declared->column.type)) logged.column.type = declared->column.type;
      if (may_mark_history && !is_ordinary(map, *declared, *definition))
        unsure.push_back(mapped.name);
    } else if ((definition != nullptr && looks_like_hash(mapped)) ||
               (draft.row_end && looks_like_implicit_period(mapped))) {
      draft.hidden.insert(i);
    } else if (may_mark_history || is_ambiguous(logged)) {
      unsure.push_back(mapped.name);
    }
  }
  if (unsure.empty()) return;
  log::warn(
      "{}: columns go out as logged, because no catalog describes them now: {}. MariaDB logs JSON "
      "as text, UUID and INET as bytes, and its hidden columns and history rows like any other",
      map.name.text(), join(unsure, ", "));
}

bool agrees(const MappedColumn& mapped, const ColumnDefinition& declared) {
  const ColumnType type = declared.column.type;
  if (mapped.type != declared.logged_as) return false;
  switch (type) {
    case ColumnType::signed_integer: return mapped.is_unsigned != true;
    case ColumnType::unsigned_integer: return mapped.is_unsigned != false;
    case ColumnType::text: return !mapped.charset || mapped.charset == declared.column.charset;
    case ColumnType::binary: return !mapped.charset || mapped.charset->is_binary();
    case ColumnType::bit: return mapped.width == declared.column.bits;
    case ColumnType::uuid:
    case ColumnType::inet6: return mapped.width == 16;
    case ColumnType::inet4: return mapped.width == 4;
    default: return true;
  }
}

// Without logged names, columns are matched by their order. Hidden ones come last: an implicit
// period's two, then the hashes.
Draft as_defined(const TableMap& map, const TableDefinition& definition) {
  const auto mismatch = [&](const std::string& how) {
    return DecodeError{
        "the binlog has no column names, and its rows do not fit the table's definition: " + how,
        full_metadata_fix()};
  };
  const std::size_t declared = definition.columns.size();
  const bool implicit_period =
      !definition.row_end.empty() && find_column(&definition, definition.row_end) == nullptr;
  const std::size_t first_hash = declared + (implicit_period ? 2 : 0);
  if (map.columns.size() < first_hash || map.columns.size() > first_hash + definition.hash_keys) {
    throw mismatch(fmt::format("they have {} columns, not {}", map.columns.size(), first_hash));
  }

  Draft draft{.key = definition.key};
  for (std::size_t i = 0; i < map.columns.size(); ++i) {
    const MappedColumn& mapped = map.columns[i];
    ColumnDefinition column{{.type = ColumnType::signed_integer}, FieldType::long_long};
    if (i < declared) {
      column = definition.columns[i];
    } else {
      draft.hidden.insert(i);
      if (i < first_hash) column = {{.type = ColumnType::timestamp}, FieldType::timestamp};
      if (i + 2 == first_hash) column.column.name = Period{}.start;
      if (i + 1 == first_hash) column.column.name = definition.row_end;
    }
    if (i < first_hash ? !agrees(mapped, column) : mapped.type != column.logged_as) {
      throw mismatch(fmt::format("column {} ({}) has another type", i + 1, column.column.name));
    }
    if (looks_like_period(mapped) && !definition.row_end.empty() &&
        column.column.name == definition.row_end) {
      draft.row_end = i;
    }
    draft.columns.push_back({mapped, column.column, column.doubtful_labels});
  }
  return draft;
}

TableLayout finish(Draft draft, const TableMap& map, const TableFilter& filter) {
  TableSchema schema{.name = map.name, .flavor = map.flavor};
  const bool has_history = draft.row_end && filter.keeps_history;
  if (has_history)
    std::erase_if(draft.hidden, [&](std::size_t i) { return looks_like_period(map.columns[i]); });
  std::size_t next_hidden_slot = draft.columns.size() - draft.hidden.size();
  for (std::size_t i = 0; i < draft.columns.size(); ++i) {
    LoggedColumn& logged = draft.columns[i];
    const bool hidden = draft.hidden.contains(i);
    logged.slot = hidden ? next_hidden_slot++ : schema.columns.size();
    logged.column.declared = declaration_of(logged.column.type, logged.mapped);
    if (const std::string& word = logged.column.declared.type; word.ends_with("char")) {
      logged.column.declared.unlogged.length =
          logged.mapped.width / logged.column.charset.max_bytes_per_character();
    }
    if (has_history && i == draft.row_end) logged.column.declared.type = row_end_type;
    logged.is_wanted = !hidden && !filter.skips(schema.name, logged.column.name);
    if (!hidden) schema.columns.push_back(logged.column);
  }
  // Every current row has the same end, so that column tells none apart.
  std::erase(draft.key, draft.row_end);
  if (has_history && !draft.key.empty()) draft.key.push_back(*draft.row_end);
  if (std::ranges::none_of(draft.key, [&](std::size_t i) { return draft.hidden.contains(i); })) {
    for (const std::size_t i : draft.key) schema.key.push_back(draft.columns[i].slot);
  }

  TableLayout layout{.schema = std::make_shared<const TableSchema>(std::move(schema)),
                     .flavor = map.flavor,
                     .marks_json = filter.keeps_json_types};
  if (draft.row_end) layout.row_end_slot = draft.columns[*draft.row_end].slot;
  layout.columns = std::move(draft.columns);
  return layout;
}

}  // namespace

bool may_be_versioned(const TableMap& map) {
  return map.flavor == Flavor::mariadb && std::ranges::count_if(map.columns, looks_like_period) > 1;
}

void mark_dispensable(TableLayout& layout, const TableDefinition* definition,
                      const TableFilter& filter, bool computes_generated) {
  std::set<std::string> generated;
  if (definition != nullptr && definition->declared) {
    for (const DeclaredColumn& column : definition->declared->columns) {
      if (!column.generated.empty()) generated.insert(fold_case(column.name));
    }
  }
  const TableSchema& schema = *layout.schema;
  for (LoggedColumn& logged : layout.columns) {
    const std::string name = fold_case(logged.column.name);
    logged.is_generated = generated.contains(name);
    if (logged.slot == layout.row_end_slot || std::ranges::count(schema.key, logged.slot) != 0)
      continue;
    logged.may_be_absent =
        !logged.is_wanted || (computes_generated && logged.is_generated &&
                              !filter.conceals(schema.name, logged.column.name) &&
                              !filter.judged_columns.contains(name));
  }
}

Fix full_metadata_fix() {
  return {
      "run SET GLOBAL binlog_row_metadata = 'FULL' and set it in my.cnf too; rows logged from "
      "then on describe themselves"};
}

TableLayout lay_out(const TableMap& map, Definitions* definitions, const FileCoordinate& coordinate,
                    const TableFilter& filter) {
  if (!map.is_full) {
    if (definitions == nullptr) {
      throw DecodeError{"the binlog has no column names, and there is no catalog to ask",
                        Fix{"read it through its server, or " + full_metadata_fix().text}};
    }
    return finish(as_defined(map, definitions->at(map, coordinate)), map, filter);
  }
  Draft draft = as_logged(map);
  if (map.flavor == Flavor::mariadb) {
    if (definitions != nullptr) draft.row_end = find_row_end(map, *definitions, coordinate);
    refine_for_mariadb(draft, map,
                       definitions != nullptr ? definitions->latest(map.name) : nullptr);
  }
  return finish(std::move(draft), map, filter);
}

}  // namespace tailrace::mysql::binlog
