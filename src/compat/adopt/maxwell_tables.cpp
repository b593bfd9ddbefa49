#include "compat/adopt/maxwell_tables.h"

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "format/java/wildcards.h"

namespace tailrace::migrate {
namespace {

// Takes one name off the front of `text`, with its quotes or slashes.
std::string take_name(std::string_view& text) {
  const bool is_enclosed =
      !text.empty() && std::string_view{"/`'\""}.find(text.front()) != std::string_view::npos;
  const std::size_t close = is_enclosed ? text.find(text.front(), 1) : std::string_view::npos;
  const std::string_view name =
      text.substr(0, close != std::string_view::npos ? close + 1 : text.find_first_of(".,"));
  text = trim(text.substr(name.size()));
  return std::string{trim(name)};
}

bool take_separator(std::string_view& text, char separator) {
  const bool is_next = text.starts_with(separator);
  if (is_next) text = trim(text.substr(1));
  return is_next;
}

}  // namespace

MaxwellTables::Name MaxwellTables::Name::of(const std::string& text) {
  if (text == "*") return {NamePattern::anything()};
  const bool is_enclosed =
      text.size() > 1 && text.front() == text.back() && text.find_first_of("/`'\"") == 0;
  const std::string inner = is_enclosed ? text.substr(1, text.size() - 2) : text;
  if (!is_enclosed || text.front() != '/') return {NamePattern::exactly(inner)};
  const auto parts = java::patterns_of((inner.starts_with('^') ? "" : ".*") + inner +
                                       (inner.ends_with('$') ? "" : ".*"));
  return {parts && parts->size() == 1 ? std::optional{parts->front()} : std::nullopt,
          java::Pattern{inner, "a part of Maxwell's filter"}};
}

bool MaxwellTables::Name::matches(const std::string& name) const {
  return expression ? expression->is_found_in(name) : pattern.value().matches(name, false);
}

MaxwellTables::MaxwellTables(Settings& settings, const std::string& own_database) {
  const std::string filter = settings.take_text("filter").value_or("");
  std::vector<Rule> blacklist;  // No later rule overrides these.
  for (std::string_view rest = trim(unquoted(filter)); !rest.empty();) {
    const Cut rule = cut(rest, ':');
    const std::string verb = lower_case(trim(rule.before));
    rest = trim(rule.after.value_or(""));
    const std::string database = take_name(rest);
    const std::string table = take_separator(rest, '.') ? take_name(rest) : "";
    const bool is_known = verb == "include" || verb == "exclude" || verb == "blacklist";
    if (!is_known || database.empty() || table.empty() ||
        !(rest.empty() || take_separator(rest, ','))) {
      throw Error{"Maxwell's filter has a rule that is not like 'include: db.table'",
                  Fix{"tailrace does not filter rows by their values; check the rule's spelling"}};
    }
    (verb == "blacklist" ? blacklist : rules_)
        .push_back({verb == "include", Name::of(database), Name::of(table)});
  }
  rules_.insert(rules_.end(), blacklist.begin(), blacklist.end());
  rules_.push_back({false, {NamePattern::exactly(own_database)}, Name::of("*")});
  for (const std::string& column : settings.take_list("exclude_columns")) {
    // These must match a whole name.
    const bool is_expression = column.size() > 1 && column.starts_with('/');
    excluded_columns_.push_back(
        Name::of(is_expression ? "/^" + column.substr(1, column.size() - 2) + "$/" : column));
  }
}

std::optional<TableFilter> MaxwellTables::translation() const {
  const TablePattern everything{NamePattern::anything(), NamePattern::anything()};
  TableFilter filter{.tables = {everything}};
  for (const Rule& rule : rules_) {
    if (!rule.database.pattern || !rule.table.pattern) return std::nullopt;
    const TablePattern pattern{*rule.database.pattern, *rule.table.pattern};
    if (pattern.text() == everything.text()) filter = {};
    const auto may_overlap = [&](const TablePattern& included) {
      return pattern.database.has_wildcard() ||
             included.database.matches(pattern.database.name(), true);
    };
    if (rule.includes) {
      filter.tables.push_back(pattern);
    } else if (std::ranges::any_of(filter.tables, may_overlap)) {
      filter.excluded_tables.push_back(pattern);
    }
  }
  return filter;
}

TableChoice MaxwellTables::choose(Source& source) const {
  TableChoice choice =
      choose_tables(source, translation(), [rules = rules_](const TableName& name) {
        const auto last = std::find_if(rules.rbegin(), rules.rend(), [&](const Rule& rule) {
          return rule.database.matches(name.database) && rule.table.matches(name.table);
        });
        return last == rules.rend() || last->includes;
      });
  std::optional<std::vector<ColumnPattern>> columns{std::in_place};
  for (const Name& name : excluded_columns_) {
    if (!name.pattern) columns.reset();
    if (columns)
      columns->push_back({{NamePattern::anything(), NamePattern::anything()}, *name.pattern});
  }
  exclude_columns(source, choice, columns, [&](const TableName&, const std::string& column) {
    return std::ranges::any_of(excluded_columns_,
                               [&](const Name& name) { return name.matches(column); });
  });
  return choice;
}

}  // namespace tailrace::migrate
