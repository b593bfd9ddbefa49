#include "feed/selector.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/log.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "feed/checkpoint/stable_hash.h"
#include "feed/former_names.h"

namespace tailrace {
namespace {

using sql::Expr;

std::string key_check_of(const Transform& transform) {
  constexpr std::size_t check_bytes = 4;  // Enough to catch a mistake, and too few to find the key.
  return to_hex(Hmac{transform.hash_key}.of("hash_key").substr(0, check_bytes));
}

}  // namespace

void require_same_hash_key(const Transform& transform, const Checkpoint& state) {
  if (!transform.needs_hash_key() || state.hash_key_check.empty() ||
      state.hash_key_check == key_check_of(transform))
    return;
  throw UsageError{
      "this feed has made its hashes with another hash_key, so every pseudonym would change",
      Fix{"give the key that it started with, in that option or in TAILRACE_HASH_KEY"}};
}

Selector::Selector(const FeedOptions& options, const TableFilter& filter, Checkpoint& state,
                   Source& source, std::function<void()> on_outage)
    : options_{options},
      transform_{options.transform},
      filter_{filter},
      state_{state},
      source_{source},
      on_outage_{std::move(on_outage)},
      dialect_{[this](const std::string& expression) {
        return ask_source([&] { return source_.evaluate(expression); });
      }} {}

// The catalog gives labels in UTF-8, whatever their charset.
bool Selector::has_charset_of(const ColumnTraits& traits, const Column& column) {
  if (!column.labels.empty()) return !traits.collation.empty() || column.charset.is_binary();
  if (column.type != ColumnType::text && column.type != ColumnType::json)
    return traits.collation.empty();
  if (traits.collation.empty()) return column.type == ColumnType::json;
  const auto charset = Charset::named(cut(traits.collation, '_').before, Flavor::mysql);
  return charset && charset->name() == column.charset.name();
}

// The column that had this name has been renamed, and another has taken it.
bool Selector::is_retaken(const RenamedColumns& renamed, const TableSchema& schema,
                          const std::string& given) {
  const std::optional<std::size_t> own = schema.find(given);
  return own && renamed.find(schema, given) != own;
}

std::uint64_t Selector::digest_of(const TableName& table) const {
  Transform own{.query = transform_.query};
  if (const Expr* predicate = transform_.predicate_of(table)) own.predicates = {{{}, *predicate}};
  std::ranges::copy_if(transform_.masks, std::back_inserter(own.masks),
                       [&](const ColumnPattern& mask) { return mask.table.matches(table, true); });
  if (own.is_empty()) return 0;
  StableHash hash;
  hash.add(own.spelled_query() + ";" + own.spelled_predicates() + ";" + own.spelled_masks());
  return hash.value | 1;
}

Selector::Names Selector::judged_names(const TableName& table) const {
  Names names;
  for (const Expr* condition : transform_.conditions_of(table))
    names.merge(column_names_in(*condition));
  names.erase(std::string{sql::change_time_column});
  return names;
}

Selector::Names Selector::used_names(const TableName& table) const {
  Names names = judged_names(table);
  if (transform_.query) {
    for (const sql::SelectItem& item : transform_.query->list)
      names.merge(column_names_in(item.value));
  }
  names.erase(std::string{sql::change_time_column});
  return names;
}

std::set<std::size_t> Selector::columns_named(const Names& names, const TableSchema& schema) const {
  std::set<std::size_t> columns;
  for (const std::string& name : names) {
    if (const auto found = state_.renamed_columns.find(schema, name)) columns.insert(*found);
  }
  return columns;
}

std::set<std::size_t> Selector::judged_columns(const TableSchema& schema) const {
  return columns_named(judged_names(schema.name), schema);
}

std::set<std::size_t> Selector::read_columns(const TableSchema& schema) const {
  if (!transform_.selects_all_columns() && filter_.watches(schema.name))
    return columns_named(used_names(schema.name), schema);
  std::set<std::size_t> columns = judged_columns(schema);
  const TableFilter followed = with_followed_exclusions(filter_, state_, schema);
  for (std::size_t i = 0; i < schema.columns.size(); ++i) {
    if (!followed.excludes(schema.name, schema.columns[i].name)) columns.insert(i);
  }
  return columns;
}

BoundTransform Selector::bind(SchemaPtr schema, const RenamedColumns& renamed,
                              TableTraits& traits) {
  const TableSchema& table = *schema;
  for (const std::string& name : used_names(table.name)) {
    const std::optional<std::size_t> index = renamed.find(table, name);
    if (!index) continue;
    const std::string& now = table.columns[*index].name;
    if (is_retaken(renamed, table, name)) {
      throw Error{
          fmt::format("the column {} has been renamed to {}, and another has its name now", name,
                      now),
          Fix{fmt::format("to stay with the first, write {} in the query or the predicate", now)}};
    }
    if (filter_.skips(table.name, now) && judged_names(table.name).contains(name)) {
      throw Error{fmt::format("the predicate's column {} is now {}, which is excluded", name, now),
                  Fix{"write the new name in the predicate"}};
    }
  }
  std::optional<TableTraits> today;
  const auto traits_of = [&](const std::string& given, const Column& column) {
    const auto known = traits.find(fold_case(given));
    if (known != traits.end() && has_charset_of(known->second, column)) return known->second;
    if (!today) today = ask_source([&] { return source_.column_traits(table.name); });
    const auto found = today->find(fold_case(column.name));
    if (found == today->end() || !has_charset_of(found->second, column)) return ColumnTraits{};
    return traits[fold_case(given)] = found->second;
  };
  return bind_transform(
      std::move(schema), with_followed_exclusions(filter_, state_, table), transform_,
      {table, dialect_, transform_.hash_key,
       [&](const std::string& name) { return renamed.find(table, name); }, traits_of});
}

// To name such a column in a query is to say that it may go out.
std::optional<Error> Selector::generated_copy_in(const TableName& table) {
  if (!filter_.has_mask_columns() || !transform_.selects_all_columns()) return std::nullopt;
  const auto today =
      ask_source([&] { return source_.now() ? source_.describe_table(table) : std::nullopt; });
  if (!today) return std::nullopt;
  const TableFilter followed = with_followed_exclusions(filter_, state_, today->schema);
  std::vector<std::string> telling;
  for (const ColumnPattern& each : followed.excluded_columns) {
    if (each.mask != Mask::exclude) telling.push_back(each.column.name());
  }
  for (std::size_t i = 0; i < today->facts.size(); ++i) {
    const std::string& name = today->schema.columns[i].name;
    const auto input = std::ranges::find_if(telling, [&](const std::string& each) {
      return fold_case(today->facts[i].generated_as).find(fold_case(sql::name_sql(each))) !=
             std::string::npos;
    });
    if (input == telling.end()) continue;
    if (!followed.conceals(table, name)) {
      return Error{fmt::format("{}.{} is generated from {}, and may show masked values",
                               table.text(), name, *input),
                   Fix{"mask or exclude it too, or name it in a query"}};
    }
    telling.push_back(name);
  }
  return std::nullopt;
}

Projection Selector::projection_for(SchemaPtr schema) {
  const TableFilter followed = with_followed_exclusions(filter_, state_, *schema);
  const TableName table = schema->name;
  const std::uint64_t digest = digest_of(table);
  // A mask may also have come with a rename.
  if (digest == 0 && !followed.has_mask_columns()) return {std::move(schema), followed};

  SelectedTable known =
      state_.selected.contains(table) ? state_.selected.at(table) : SelectedTable{digest};
  BoundTransform bound = bind(std::move(schema), state_.renamed_columns, known.traits);
  if (!state_.selected.contains(table) || state_.selected.at(table) != known)
    state_.selected.edit(table) = known;
  // CockroachDB tells inserts from updates only under `diff`. Here, naming either is enough.
  const bool tells_updates =
      options_.sink.needs_before_images || transform_.has([](const Expr& part) {
        return part.kind == Expr::Kind::previous ||
               (part.kind == Expr::Kind::string &&
                (part.text == "insert" || part.text == "update"));
      });
  return {std::move(bound),
          {options_.sink.needs_before_images || options_.sink.keeps_tables, tells_updates}};
}

void Selector::require_named_tables(const std::vector<TableSummary>& tables) const {
  for (const TablePredicate& predicate : transform_.predicates) {
    for (const TablePattern& pattern : predicate.tables) {
      const auto matches = [&](const TableSummary& table) {
        return pattern.matches(table.name, true);
      };
      if (!pattern.must_match || std::ranges::any_of(tables, matches)) continue;
      throw UsageError{
          fmt::format("a predicate is for {}, which is none of the watched tables", pattern.text()),
          Fix{fmt::format(
              "check its spelling. If it need not match now, end it with a question mark: {}?",
              pattern.text())}};
    }
  }
}

void Selector::check_tables() {
  if (transform_.is_empty()) return;
  if (const auto& query = transform_.query) {
    TablePattern named = query->table;
    if (named.database.name().empty()) named.database = NamePattern::anything();
    const std::optional<TableName> only = filter_.only_table();
    if (!only || !named.matches(*only, filter_.ignore_case)) {
      throw UsageError{
          "a feed with a query has just the table that the query names",
          Fix{"for several tables, use the options where, exclude_columns and mask_columns"}};
    }
  }
  if (!source_.now()) return;
  const std::vector<TableSummary> tables = source_.tables(filter_);
  require_named_tables(tables);
  std::ignore = take_changed_tables();
  for (const TableSummary& table : tables) {
    const SchemaPtr today = digest_of(table.name) != 0 ? source_.schema(table.name) : nullptr;
    try {
      if (const auto copy = today ? generated_copy_in(table.name) : std::nullopt)
        throw Error{*copy};
      const SchemaPtr sent = today ? projection_for(today).schema() : nullptr;
      if (sent && options_.sink.omits_keys && !options_.sink.shows_keys &&
          options_.initial_scan != InitialScan::only && !transform_.asks_for_events() &&
          std::ranges::any_of(sent->columns, &Column::is_hidden)) {
        log::warn(
            "the query leaves out part of the key, so a delete will not say which row has gone; "
            "select the key, or add key_in_value");
      }
    } catch (const Error& error) {
      if (has_outage_) throw;
      throw UsageError{error.what(), error.fix()};
    }
  }
}

std::vector<TableName> Selector::take_changed_tables() {
  require_same_hash_key(transform_, state_);
  if (transform_.needs_hash_key()) {
    if (transform_.hash_key.empty())
      throw UsageError{"these hashes need a key", Fix{"give the option hash_key"}};
    state_.hash_key_check = key_check_of(transform_);
  }
  std::vector<TableName> changed;
  if (transform_.is_empty() && state_.selected.empty()) return changed;
  state_.selected.erase_if([&](const TableName& table, auto&) { return !filter_.watches(table); });
  for (const auto& [name, topic] : state_.topics) {
    const TableName& table = topic.owner;
    const std::uint64_t digest = digest_of(table);
    if (table.table.empty() || !filter_.watches(table) ||
        digest == (state_.selected.contains(table) ? state_.selected.at(table).digest : 0)) {
      continue;
    }
    // A table that ALTER has added is new to the Transform, and nothing about it has changed.
    if (state_.selected.contains(table) || topic.columns_digest != 0) changed.push_back(table);
    SelectedTable& known = state_.selected.edit(table);
    known.digest = digest;
    // A name that has gone out of use must mean itself when it comes back.
    const Names used = used_names(table);
    std::erase_if(known.traits, [&](const auto& column) { return !used.contains(column.first); });
    std::erase_if(state_.renamed_columns.names, [&](const auto& entry) {
      const auto& [its_table, given] = entry.first;
      return its_table == table && !used.contains(given) && !options_.routing.routes_by(given);
    });
  }
  return changed;
}

std::string Selector::present_name(const TableName& table, const std::string& given) const {
  const auto known = state_.renamed_columns.names.find({table, fold_case(given)});
  return known == state_.renamed_columns.names.end() ? given : known->second.front();
}

}  // namespace tailrace
