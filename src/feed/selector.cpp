#include "feed/selector.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/log.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "feed/checkpoint/stable_hash.h"
#include "feed/former_names.h"
#include "feed/pause.h"

namespace tailrace {
namespace {

using sql::Expr;

std::string key_check_of(const Transform& transform) {
  constexpr std::size_t check_bytes = 4;  // Enough to catch a mistake, and too few to find the key.
  return to_hex(Hmac{transform.hash_key}.of("hash_key").substr(0, check_bytes));
}

// The catalog gives labels in UTF-8, whatever their charset.
bool has_charset_of(const ColumnTraits& traits, const Column& column) {
  if (!column.labels.empty()) return !traits.collation.empty() || column.charset.is_binary();
  if (column.type != ColumnType::text && column.type != ColumnType::json)
    return traits.collation.empty();
  if (traits.collation.empty()) return column.type == ColumnType::json;
  const auto charset = Charset::named(cut(traits.collation, '_').before, Flavor::mysql);
  return charset && charset->name() == column.charset.name();
}

void add_terms(const Expr& condition, std::vector<const Expr*>& terms) {
  if (!condition.is_call("and")) return terms.push_back(&condition);
  for (const Expr& each : condition.arguments) add_terms(each, terms);
}

// MD5 and SHA1 are missing from the newest MySQL, and those for UUIDs from MariaDB.
bool is_known_to_servers(const Expr& term) {
  return !term.depends_on_event() && !term.has([](const Expr& part) {
    return std::ranges::any_of(split("keyed_hash md5 sha sha1 bin_to_uuid uuid_to_bin", ' '),
                               [&](std::string_view name) { return part.is_call(name); });
  });
}

bool is_column_range(const Expr& term) {
  const auto is_literal = [](const Expr& each) {
    return each.kind == Expr::Kind::number || each.kind == Expr::Kind::string;
  };
  return term.kind == Expr::Kind::call &&
         std::ranges::count(split("= < <= > >= in between", ' '), term.text) != 0 &&
         term.arguments[0].kind == Expr::Kind::column &&
         std::all_of(term.arguments.begin() + 1, term.arguments.end(), is_literal);
}

// In lower case, by their new names. A rename alone changes no value.
std::set<std::string> columns_with_new_values(const Notice& ddl) {
  const SchemaChange& change = ddl.schema_change;
  std::set<std::string> names;
  for (const std::string& name : change.changed_columns) {
    const auto renamed = std::ranges::find(ddl.renaming.columns, name, &Renaming::ColumnRename::to);
    if (renamed != ddl.renaming.columns.end() && change.before && change.after) {
      const auto before = change.before->find(renamed->from);
      const auto after = change.after->find(name);
      Column old = before ? change.before->columns[*before] : Column{};
      old.name = name;
      if (after && old == change.after->columns[*after]) continue;
    }
    names.insert(fold_case(name));
  }
  return names;
}

bool has_any(const RenamedColumns& renamed, const TableSchema& schema,
             const std::set<std::string>& given, const std::set<std::string>& columns) {
  return std::ranges::any_of(given, [&](const std::string& name) {
    const std::optional<std::size_t> index = renamed.find(schema, name);
    return !index || columns.contains(fold_case(schema.columns[*index].name));
  });
}

// The column that had this name has been renamed, and another has taken it.
bool is_retaken(const RenamedColumns& renamed, const TableSchema& schema,
                const std::string& given) {
  const std::optional<std::size_t> own = schema.find(given);
  return own && renamed.find(schema, given) != own;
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

// A predicate that names the table itself is the operator's word on it.
std::optional<Error> Selector::lost_predicate_at(const Notice& ddl) const {
  const TableName& table = ddl.table.value();
  if (!ddl.renaming.old_name) return std::nullopt;
  TableName origin = *ddl.renaming.old_name;
  if (is_shadow(origin.table)) origin.table = std::string{shadowed_name(origin.table)};
  const Expr* before = filter_.watches(origin) ? transform_.predicate_of(origin) : nullptr;
  if (before == nullptr || before == transform_.predicate_of(table) || sql::to_sql(*before) == "1")
    return std::nullopt;
  for (const TablePredicate& predicate : transform_.predicates) {
    if (std::ranges::any_of(predicate.tables, [&](const TablePattern& pattern) {
          return !pattern.table.has_wildcard() && pattern.matches(table, true);
        })) {
      return std::nullopt;
    }
  }
  return Error{fmt::format("{} has been given this name, under which it loses its predicate",
                           ddl.renaming.old_name->text()),
               Fix{"name it in the option where, or in exclude_tables"}};
}

void Selector::admit(const Notice& ddl) {
  const TableName& table = ddl.table.value();
  if (transform_.is_empty() ||
      (state_.guarded.contains(table) && state_.guarded.at(table).is_accepted))
    return;
  std::optional<Error> exposure = lost_predicate_at(ddl);
  const std::optional<TableName>& origin = ddl.renaming.old_name;
  if (!exposure && ddl.kind == Notice::Kind::arrived && origin && !filter_.watches(*origin) &&
      !is_shadow(origin->table))
    exposure = generated_copy_in(table);
  if (exposure)
    throw TableError{{Pause::Kind::exposure, table, table.text() + ": " + exposure->what()},
                     exposure->fix()};
}

Projection Selector::projection_for(SchemaPtr schema) {
  const TableFilter followed = with_followed_exclusions(filter_, state_, *schema);
  const TableName table = schema->name;
  const std::uint64_t digest = digest_of(table);
  // A mask may also have come with a rename.
  if (digest == 0 && !followed.has_mask_columns()) {
    return {std::move(schema), followed};
  }

  SelectedTable known =
      state_.selected.contains(table) ? state_.selected.at(table) : SelectedTable{digest};
  BoundTransform bound = bind(std::move(schema), state_.renamed_columns, known.traits);
  if (!state_.selected.contains(table) || state_.selected.at(table) != known)
    state_.selected.edit(table) = known;
  // CockroachDB tells the two apart only where it has the old row, but a query that names them
  // must.
  const bool tells_updates =
      options_.sink.needs_before_images || transform_.has([](const Expr& part) {
        return part.kind == Expr::Kind::previous ||
               (part.kind == Expr::Kind::string &&
                (part.text == "insert" || part.text == "update"));
      });
  return {std::move(bound),
          {options_.sink.needs_before_images || options_.sink.applies_ddl, tells_updates}};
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

std::vector<ScanCondition> Selector::scan_conditions(const TableName& table) const {
  std::vector<const Expr*> terms;
  for (const Expr* condition : transform_.conditions_of(table)) add_terms(*condition, terms);
  const auto name_of = std::bind_front(&Selector::present_name, this, table);
  std::vector<ScanCondition> conditions;
  for (const Expr* term : terms) {
    if (!is_known_to_servers(*term)) continue;
    conditions.push_back({sql::to_sql(*term, name_of), {}, is_column_range(*term)});
    for (const std::string& name : column_names_in(*term))
      conditions.back().columns.insert(name_of(name));
  }
  return conditions;
}

std::string Selector::predicate_sql(const TableName& table) const {
  const Expr* predicate = transform_.predicate_of(table);
  return predicate == nullptr
             ? ""
             : sql::to_sql(*predicate, std::bind_front(&Selector::present_name, this, table));
}

RenamedColumns Selector::renamed_after(const Notice& ddl) const {
  RenamedColumns renamed = state_.renamed_columns;
  for (const std::string& name : used_names(ddl.table.value())) renamed.follow(ddl, name);
  return renamed;
}

std::optional<Error> Selector::misfit_of(const SchemaPtr& schema,
                                         const RenamedColumns& renamed) try {
  TableTraits traits = state_.selected.contains(schema->name)
                           ? state_.selected.at(schema->name).traits
                           : TableTraits{};
  std::ignore = bind(schema, renamed, traits);
  return std::nullopt;
} catch (const Error& error) {
  if (has_outage_) throw;
  return error;
}

// A table that never fitted is left to its first row, as a migration may be about to complete it.
std::optional<Error> Selector::objection_to(const Notice& ddl) {
  const TableName& table = ddl.table.value();
  const SchemaChange& change = ddl.schema_change;
  if (!change.before || !change.after || change.after->name != table || digest_of(table) == 0)
    return std::nullopt;
  const std::optional<Error> misfit = misfit_of(change.after, renamed_after(ddl));
  if (!misfit || misfit_of(change.before, state_.renamed_columns)) return std::nullopt;
  return Error{fmt::format("this DDL breaks what the feed selects: {}", misfit->what()),
               Fix{"change the query or the option to fit the new table, and resume; or " +
                   misfit->fix().text}};
}

bool Selector::is_unmoved_by(const Notice& ddl) const {
  const SchemaChange& change = ddl.schema_change;
  return transform_.query && ddl.kind == Notice::Kind::columns_changed && change.after &&
         change.effect != SchemaChange::Effect::unknown && !change.changes_keys &&
         !transform_.selects_all_columns() &&
         !has_any(renamed_after(ddl), *change.after, used_names(change.after->name),
                  columns_with_new_values(ddl));
}

// The log has no collations, so the catalog stands in. It may be ahead, which a rescan makes up
// for.
bool Selector::refresh_traits(const Notice& ddl) {
  const TableName& table = ddl.table.value();
  const SchemaPtr& after = ddl.schema_change.after;
  if (state_.selected.at(table).traits.empty()) return false;
  const TableTraits today = ask_source([&] { return source_.column_traits(table); });
  bool has_changed = false;
  for (auto& [given, traits] : state_.selected.edit(table).traits) {
    const auto found = today.find(fold_case(present_name(table, given)));
    const std::optional<std::size_t> index =
        after ? state_.renamed_columns.find(*after, given) : std::nullopt;
    if (found == today.end() || found->second == traits ||
        (index && !has_charset_of(found->second, after->columns[*index])))
      continue;
    traits = found->second;
    has_changed = true;
  }
  return has_changed;
}

bool Selector::follow(const Notice& ddl) {
  const TableName& table = ddl.table.value();
  const SchemaChange& change = ddl.schema_change;
  if (transform_.is_empty() || table.table.empty()) return false;
  for (const std::string& name : used_names(table)) {
    if (!options_.routing.routes_by(name)) state_.renamed_columns.follow(ddl, name);
    // The operator has passed the pause at this DDL, so the name means the new column.
    if (change.after && is_retaken(state_.renamed_columns, *change.after, name))
      state_.renamed_columns.names.erase({table, name});
  }
  bool is_new = false;
  if (ddl.kind == Notice::Kind::created ||
      (ddl.kind == Notice::Kind::dropped && !change.is_half_of_swap))
    state_.selected.erase(table);
  // A table of which no row is chosen must be known too, for a change of the predicate.
  if (change.after || ddl.kind == Notice::Kind::created || ddl.kind == Notice::Kind::arrived) {
    if (const std::uint64_t digest = digest_of(table);
        digest != 0 && !state_.selected.contains(table)) {
      state_.selected.edit(table).digest = digest;
      is_new = true;
    }
  }
  // Without exclusions, nothing else uses up the operator's word.
  if (!filter_.conceals_columns() && filter_.excluded_tables.empty()) state_.guarded.erase(table);
  if (is_new || !state_.selected.contains(table) || ddl.kind == Notice::Kind::truncated ||
      change.is_half_of_swap)
    return false;
  const bool has_new_traits = refresh_traits(ddl);
  if (!transform_.filters(table)) return has_new_traits;
  if (change.effect == SchemaChange::Effect::unknown)
    return has_new_traits || ddl.kind == Notice::Kind::columns_changed;
  return has_new_traits ||
         (change.after && has_any(state_.renamed_columns, *change.after, judged_names(table),
                                  columns_with_new_values(ddl)));
}

}  // namespace tailrace
