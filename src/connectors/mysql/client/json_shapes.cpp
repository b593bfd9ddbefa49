#include "connectors/mysql/client/json_shapes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "connectors/mysql/client/json_types.h"
#include "connectors/mysql/client/sql_text.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t sampled_rows = 200;
constexpr std::size_t most_sample_bytes = 4096;
constexpr std::size_t least_samples_of_shape = sampled_rows / 8;
constexpr std::size_t most_shapes = 4;
constexpr std::size_t most_values = 64;

// A scalar that takes the place of another of its class still fits.
std::string scalar_sql(const std::string& value, Bytes sample, bool checks_size) {
  const std::string type = "JSON_TYPE(" + value + ")";
  if (is_parsed_as_unsigned(sample))
    return fmt::format("{} = 'UNSIGNED INTEGER' AND {} >= {}", type, value,
                       least_parsed_as_unsigned);
  if (!parse_number<std::int64_t>(sample))
    return type + " IN ('STRING', 'NULL', 'BOOLEAN', 'DOUBLE')";
  return type + " = 'INTEGER'" +
         (checks_size ? fmt::format(" AND {} < {}", value, least_parsed_as_unsigned) : "");
}

// Every member is looked at, and each container's length shows that it has no others. A path takes
// a lone value for an array of one, which leaves nothing unseen either. Empty for an odd shape.
std::string case_sql(const std::string& column, Bytes sample) {
  std::vector<std::pair<std::string, std::size_t>> containers;  // Each path, and its length.
  std::vector<std::pair<std::string, Bytes>> scalars;
  for (JsonWalk walk{sample}; walk.next();) {
    if (containers.size() + scalars.size() == most_values) return "";
    if (!walk.steps().empty()) ++containers.at(walk.steps().back().container).second;
    const std::string path = walk.path();
    // A path may not take every name as a document's text spells it.
    if (path.find('\\') != Bytes::npos || path.find("\"\"") != Bytes::npos) return "";
    if (walk.value() == "{" || walk.value() == "[") {
      containers.emplace_back(quote_text(path), 0);
    } else {
      scalars.emplace_back(quote_text(path), walk.value());
    }
  }
  const bool has_unsigned = std::ranges::any_of(
      scalars, [](const auto& each) { return is_parsed_as_unsigned(each.second); });
  std::vector<std::string> conditions;
  for (const auto& [path, length] : containers)
    conditions.push_back(fmt::format("JSON_LENGTH({}, {}) = {}", column, path, length));
  for (const auto& [path, text] : scalars)
    conditions.push_back(
        scalar_sql(fmt::format("JSON_EXTRACT({}, {})", column, path), text, has_unsigned));
  return fmt::format(" WHEN {} THEN '{}'", join(conditions, " AND "),
                     has_unsigned ? no_hidden_types : only_signed_integers);
}

std::string usual_cases_sql(const std::string& column, const Rows& samples) {
  std::map<std::string, std::size_t> counts;
  for (const auto& row : samples) {
    if (!row.at(0).empty()) ++counts[case_sql(column, row[0])];
  }
  counts.erase("");
  std::string cases;
  for (std::size_t taken = 0; taken < most_shapes && !counts.empty(); ++taken) {
    const auto most =
        std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
    if (most->second < least_samples_of_shape) break;
    cases += counts.extract(most).key();
  }
  return cases;
}

}  // namespace

JsonShapes::JsonShapes(Connection& connection, const TableDefinition& table,
                       const TableFilter& filter) {
  for (std::size_t i = 0; i < table.columns.size() && filter.keeps_json_types; ++i) {
    const std::string& name = table.columns[i].column.name;
    if (table.columns[i].logged_as != FieldType::json || filter.excludes(table.name, name))
      continue;
    const std::string column = quote_name(name);
    const Rows samples = connection.query(
        fmt::format("SELECT IF(JSON_STORAGE_SIZE({0}) < {1}, {0}, NULL) FROM {2} LIMIT {3}", column,
                    most_sample_bytes, quote_name(table.name), sampled_rows));
    if (std::string cases = usual_cases_sql(column, samples); !cases.empty())
      cases_[i] = std::move(cases);
  }
}

std::string JsonShapes::types_sql(std::size_t index, const std::string& column) const {
  const auto found = cases_.find(index);
  if (found == cases_.end()) return json_types_sql(column);
  return fmt::format("CASE{} ELSE {} END", found->second, json_types_sql(column));
}

}  // namespace tailrace::mysql
