#include "compat/adopt/table_choice.h"

#include <algorithm>

#include "base/log.h"
#include "sql/projection.h"

namespace tailrace::migrate {
namespace {

TableFilter every_table(Source& source) {
  TableFilter filter{.tables = {{NamePattern::anything(), NamePattern::anything()}}};
  source.prepare(filter, {.streams = false, .is_new = false});
  return filter;
}

}  // namespace

TableChoice choose_tables(Source& source, std::optional<TableFilter> translation,
                          const std::function<bool(const TableName&)>& is_wanted) {
  const TableFilter everything = every_table(source);
  TableChoice choice{.is_wanted = is_wanted, .is_only_todays = true};
  if (translation) translation->ignore_case = everything.ignore_case;
  for (const TableSummary& table : source.tables(everything)) {
    if (is_wanted(table.name)) choice.tables.push_back(table.name);
    if (translation && translation->watches(table.name) != is_wanted(table.name))
      translation.reset();
  }
  if (choice.tables.empty()) {
    throw Error{
        "the config chooses none of the tables that this user sees on " + source.name(),
        Fix{"check its filters, which name tables as db.table, and the user's SELECT grants"}};
  }
  if (!translation) {
    log::warn(
        "the config's filter does not go into wildcards, so the statement names today's "
        "tables, and would not follow new ones");
    choice.filter.ignore_case = everything.ignore_case;
    for (const TableName& name : choice.tables) {
      choice.filter.tables.push_back(
          {NamePattern::exactly(name.database), NamePattern::exactly(name.table)});
    }
    return choice;
  }
  const std::size_t left_out = std::erase_if(translation->tables, [&](const TablePattern& pattern) {
    const TableFilter one{.tables = {pattern}, .ignore_case = everything.ignore_case};
    const auto is_named = [&](const TableName& name) { return one.watches(name); };
    if (pattern.has_wildcard() || std::ranges::any_of(choice.tables, is_named)) return false;
    log::warn("the statement leaves out {}, which does not exist or is excluded", pattern.text());
    return true;
  });
  choice.is_only_todays = left_out != 0;
  choice.filter = std::move(*translation);
  return choice;
}

void exclude_columns(Source& source, TableChoice& choice,
                     const std::optional<std::vector<ColumnPattern>>& patterns,
                     const std::function<bool(const TableName&, const std::string&)>& is_excluded) {
  const Fix fix{"adopt from a copy of the config that names them plainly, with .* at most"};
  if (!patterns)
    throw Error{"the columns that the config leaves out do not go into wildcards", fix};
  choice.filter.excluded_columns = *patterns;
  if (patterns->empty()) return;
  for (const TableName& table : choice.tables) {
    const SchemaPtr today = source.schema(table);
    if (!today) continue;
    std::ignore = kept_columns(*today, choice.filter);
    for (const Column& column : today->columns) {
      if (choice.filter.excludes(table, column.name) == is_excluded(table, column.name)) continue;
      throw Error{
          fmt::format("the config and our reading of it differ on whether to leave out {}.{}",
                      table.text(), column.name),
          fix};
    }
  }
}

TableFilter with_required_exclusions(Source& source, TableFilter filter) {
  const auto require = [&](bool& must_match) {
    must_match = true;
    try {
      source.prepare(filter, {.streams = false, .is_new = false, .has_new_exclusions = true});
    } catch (const TransientError&) {
      throw;
    } catch (const Error&) {
      must_match = false;
    }
  };
  for (TablePattern& table : filter.excluded_tables) require(table.must_match);
  for (ColumnPattern& column : filter.excluded_columns) require(column.must_match);
  return filter;
}

}  // namespace tailrace::migrate
