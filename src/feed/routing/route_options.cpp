#include "feed/routing/route_options.h"

#include "base/text/typed_text.h"
#include "change/table_filter.h"
#include "sql/statement.h"

namespace tailrace {
namespace {

constexpr std::string_view virtual_column_choices[] = {"sent", "omitted", "null"};

// The value is the name itself, or that in backticks or double quotes.
template <auto member>
void read_column_name(const Setting& option, RouteOptions& options) {
  const std::string_view name = trim_typed(option.text("aggregate_id"));
  if (name.empty()) option.refuse("give the name of a column");
  options.*member = name;
  if (name.front() != '`' && name.front() != '"') return;
  const std::vector<ColumnPattern> parsed = parse_excluded_columns(name);
  if (parsed.size() != 1 || parsed[0].column.has_wildcard() ||
      !parsed[0].table.table.has_wildcard())
    option.refuse("give the name of one column, without its table");
  options.*member = parsed[0].column.name();
}

template <auto member>
std::optional<std::string> spell_column_name(const RouteOptions& options) {
  if ((options.*member).empty()) return std::nullopt;
  return NamePattern::exactly(fold_case(options.*member)).text();
}

template <auto member>
constexpr OptionRule<RouteOptions> column_rule(OptionName option) {
  return {option, read_column_name<member>, spell_column_name<member>};
}

constexpr OptionRule<RouteOptions> route_rules[] = {
    column_rule<&RouteOptions::key_column>({"key_column"}),
    column_rule<&RouteOptions::topic_column>({"topic_column", OptionName::Use::everywhere}),
    column_rule<&RouteOptions::headers_column>({"headers_json_column_name"}),
    {{"virtual_columns", OptionName::Use::everywhere},
     read_word<&RouteOptions::virtual_columns, virtual_column_choices>,
     spell_word<&RouteOptions::virtual_columns, virtual_column_choices>},
    {{"transaction_markers", OptionName::Use::everywhere},
     read_flag<&RouteOptions::transaction_markers>,
     spell_flag<&RouteOptions::transaction_markers>},
};

}  // namespace

RouteOptions RouteOptions::read(const OptionList& given) {
  RouteOptions options;
  read_options(route_rules, given, options);
  return options;
}

OptionList RouteOptions::spelled() const { return spell_options(route_rules, *this); }

std::vector<OptionName> RouteOptions::names(std::vector<OptionName> others) {
  return option_names(route_rules, std::move(others));
}

}  // namespace tailrace
