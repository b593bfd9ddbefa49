#include "copy/verify/table_pair.h"

#include <fmt/core.h>

#include "base/text/json_text.h"
#include "base/text/text.h"
#include "connectors/mysql/client/json_types.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/client/versioning.h"
#include "connectors/mysql/sink/json_meaning.h"
#include "connectors/mysql/sink/literals.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"
#include "copy/verify/keyed_pair.h"
#include "copy/verify/keyless_pair.h"

namespace tailrace::migrate {
namespace {

bool is_real(const Column& column) {
  return column.type == ColumnType::float32 || column.type == ColumnType::float64;
}

// The log and a SELECT escape some characters differently.
void append_typed_json(Buffer& out, Bytes json) {
  for (mysql::JsonWalk walk{json}; walk.next();) {
    if (!walk.mark()) continue;
    const std::size_t container = walk.steps().empty() ? 0 : walk.steps().back().container;
    const std::size_t index = walk.steps().empty() ? 0 : walk.steps().back().index;
    out.append(fmt::format("<{} {} {}>", container, index, static_cast<int>(*walk.mark())));
  }
  const std::string text = mysql::without_json_marks(json);
  if (!is_utf8(text) || !append_respelled_json(out, text)) mysql::append_quoted(out, json);
}

}  // namespace

std::unique_ptr<TablePair> TablePair::of(Sides& sides, const TableName& table,
                                         const TableFilter& filter, ReadFeeds feeds) {
  ComparedTable source{sides.source(), table};
  ComparedTable target{sides.target(), sides.renames().of(table)};
  source.match_uuids(target);
  if (const std::string& predicate = sides.tenant(table).sql(); !predicate.empty()) {
    for (const Error& misfit :
         mysql::predicate_misfits(predicate, source.description(), &target.description(), filter,
                                  mysql::Dialect{sides.target()})) {
      throw Error{misfit};
    }
    source.choose_rows(predicate);
    target.choose_rows(predicate);
  }
  if (source.description().is_versioned && target.description().is_versioned) {
    source.add_history();
    target.add_history();
  }
  if (!source.description().schema.key.empty())
    return std::make_unique<KeyedPair>(sides, std::move(source), std::move(target), filter);
  return std::make_unique<KeylessPair>(sides, std::move(source), std::move(target), filter,
                                       std::move(feeds));
}

TablePair::TablePair(Sides& sides, ComparedTable source, ComparedTable target, TableFilter filter)
    : sides_{sides},
      source_{std::move(source)},
      target_{std::move(target)},
      filter_{std::move(filter)} {
  const TableSchema& ours = source_.description().schema;
  const TableSchema& theirs = target_.description().schema;
  const auto unlike = [&](const std::string& what) {
    return Error{fmt::format("{} on the target {}", theirs.name.text(), what),
                 Fix{"give it the definition of " + name().text()}};
  };
  const mysql::ColumnMatch match = mysql::match_columns(ours, theirs, filter_);
  if (match.missing) throw unlike("has no column " + *match.missing);
  columns_ = match.pairs;
  for (const auto [i, there] : columns_) {
    if (mysql::is_of_one_kind(ours.columns[i], theirs.columns[there])) continue;
    throw unlike("has another type or charset for " + ours.columns[i].name);
  }
  if (has_key() && !match.has_same_key) throw unlike("has another key");
  has_every_column_ =
      columns_.size() == ours.columns.size() && columns_.size() == theirs.columns.size();
  filter_.keeps_json_types = target_.description().flavor == Flavor::mysql;
  filter_.keeps_history = source_.period().has_value();

  // Such a column holds nothing, and reads differently each time.
  for (const auto& generated : mysql::zone_use_of(source_.description().create_table).generated) {
    if (!generated.is_virtual || !generated.reads_clock) continue;
    const std::optional<std::size_t> index = ours.find(generated.name);
    std::erase_if(columns_, [&](const ColumnPair& pair) { return pair.source == index; });
  }
}

RowDigests TablePair::look_again(const RowDigests& earlier) {
  std::vector<std::string_view> keys;
  for (const auto& [key, digest] : earlier) keys.emplace_back(key);
  return look_at(keys);
}

ComparedTable::Sum TablePair::sum_of_source() {
  mysql::Connection& source = sides_.source();
  const DigestSql digest = digest_of(source_.description(), target_.description(), columns_,
                                     {source, source_.catalog().definition, filter_});
  return source_.sum(source, digest.on_source, source_.all_rows());
}

bool TablePair::is_compared(bool on_source, Row row) const {
  const auto& period = (on_source ? source_ : target_).period();
  return !period || mysql::is_earlier(row[period->first], row[period->second]);
}

void TablePair::append_values(Buffer& out, bool on_source, const TableSchema& schema,
                              Row row) const {
  const bool is_across = source_.description().flavor != target_.description().flavor;
  for (const ColumnPair& pair : columns_) {
    const std::size_t index = on_source ? pair.source : pair.target;
    const Column& column = schema.columns[index];
    Value value = row[index];
    // Releases differ in when a current row ends.
    if (source_.period() && pair.source == source_.period()->second && mysql::is_open_end(value))
      value = {};
    // MariaDB has no -0.
    if (is_real(column) && !value.is_null() && is_across)
      value = Value::of_double(value.as_double() + 0.0);
    out.append(',');
    if (value.has_bytes() && (is_binary_json(source_.description().facts[pair.source]) ||
                              is_binary_json(target_.description().facts[pair.target]))) {
      append_json(out, pair, column, value);
    } else {
      mysql::append_literal(out, column, value);
    }
  }
}

// MySQL's JSON has no spelling of its own to compare with a text's, and a text has no types.
void TablePair::append_json(Buffer& out, const ColumnPair& pair, const Column& column,
                            Value value) const {
  const Bytes json = value.as_bytes();
  if (is_binary_json(source_.description().facts[pair.source]) &&
      is_binary_json(target_.description().facts[pair.target])) {
    return append_typed_json(out, json);
  }
  const auto meaning = mysql::json_meaning(mysql::without_json_marks(json));
  meaning ? out.append(*meaning) : mysql::append_literal(out, column, value);
}

void TablePair::read(bool on_source, const std::string& rows, const ComparedTable::UseRow& use) {
  if (on_source) return source_.read(sides_.source(), rows, filter_, use);
  target_.read(sides_.target(), rows, {.keeps_json_types = filter_.keeps_json_types}, use);
}

std::size_t TablePair::prepare_repair() {
  if (has_every_column_) return prepare_writes();
  throw Error{
      "a repair would reset the columns of " + target_.name().text() + " that are not compared",
      Fix{"mend the rows by hand"}};
}

std::size_t TablePair::prepare_writes() {
  mysql::Connection& target = sides_.target();
  const TableName& copy = target_.name();
  if (const std::optional<std::string> trigger = mysql::find_trigger(target, copy)) {
    throw Error{"a repair would fire the trigger " + *trigger + " of " + copy.text(),
                Fix{fmt::format("mend the rows by hand, or {}", mysql::guard_the_trigger)}};
  }
  return parse_number<std::size_t>(target.value("SELECT @@max_allowed_packet")).value();
}

}  // namespace tailrace::migrate
