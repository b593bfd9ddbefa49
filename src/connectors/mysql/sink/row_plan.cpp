#include "connectors/mysql/sink/row_plan.h"

#include <fmt/format.h>
#include <cmath>

#include "base/text/digits.h"
#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/versioning.h"
#include "connectors/mysql/ddl/schema/follow.h"
#include "connectors/mysql/sink/literals.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"
#include "connectors/mysql/sink/versioned_rows.h"
#include "feed/sink.h"

namespace tailrace::mysql {
namespace {

// The nearest float can lie above it, and the server would refuse that as out of range.
double largest_in(const TableDescription& table, std::size_t index) try {
  const DeclaredColumn column =
      read_shown_table(table.create_table, table.schema.name, table.flavor).columns.at(index);
  return std::pow(10.0, column.length - column.scale) - 1 / std::pow(10.0, column.scale);
} catch (const CannotFollow&) {
  return 0;
}

std::optional<Parameter> parameter_for(ColumnType type) {
  using enum ColumnType;
  switch (type) {
    case signed_integer: return Parameter::signed_integer;
    case unsigned_integer:
    case year:
    case bit: return Parameter::unsigned_integer;
    case float32:
    case float64: return Parameter::real;
    case decimal: return Parameter::decimal;
    case date:
    case datetime:
    case timestamp: return Parameter::datetime;
    case binary: return Parameter::bytes;
    case text:
    case json:
    case time:
    case uuid:
    case inet4:
    case inet6: return Parameter::text;
    default: return std::nullopt;
  }
}

bool have_equal_labels(const Column& a, const Column& b) {
  return std::ranges::equal(a.labels, b.labels, [&](const std::string& x, const std::string& y) {
    return a.charset.to_utf8(x) == b.charset.to_utf8(y);
  });
}

}  // namespace

RowPlan::RowPlan(SchemaPtr schema, const TargetTable& target, Versions versions)
    : schema_{std::move(schema)},
      table_{quote_name(target.description.schema.name)},
      predicate_{target.predicate},
      versions_{versions} {
  if (find_row_end(*schema_)) {
    versioned_ = std::make_shared<const VersionedPlan>(*schema_, target);
    return;
  }
  const TableDescription& to = target.description;
  const auto refuse = [&](const std::string& problem) {
    return Refused{
        fmt::format("{} on the target {}", to.schema.name.text(), problem),
        Fix{predicate_.empty() ? "alter it to match the source, or drop it before a rescan"
                               : "alter it to match the source"}};
  };
  std::vector<std::string> names;
  const ColumnMatch match = match_columns(*schema_, to.schema);
  if (match.missing) throw refuse("has no column " + *match.missing);
  for (const auto [i, there] : match.pairs) {
    const Column& column = schema_->columns[i];
    const TableDescription::ColumnFacts& facts = to.facts[there];
    if (facts.is_generated) continue;
    const Column& theirs = to.schema.columns[there];
    if (!is_of_one_kind(column, theirs))
      throw refuse("has another type or charset for " + column.name);
    // Two labels can be equal under the collation, and only their numbers tell them apart.
    const bool by_number =
        !column.labels.empty() && !facts.has_doubtful_labels && have_equal_labels(column, theirs);
    // Naming some charsets draws a warning, which would hide among those that matter.
    const bool is_in_own_charset = column.type == ColumnType::text && !column.charset.is_utf8();
    written_.push_back({i, by_number                   ? Form::label_number
                           : facts.data_type == "json" ? Form::document
                           : is_in_own_charset         ? Form::stored_bytes
                                                       : Form::literal});
    has_documents_ |= written_.back().form == Form::document;
    if (theirs.declared.unlogged.has_fixed_digits) written_.back().largest = largest_in(to, there);
    names.push_back(quote_name(column.name));
  }
  if (!match.has_same_key) throw refuse("has another key than these rows");
  columns_ = join(names, ",");
  plan_zone(to, zone_use_of(to.create_table));
  key_.emplace(to, is_in_zone_);
  plan_exact_key(target);
  plan_updates(to);
  if (!is_keyless()) return;
  for (const auto [i, form, largest] : written_) {
    const Column& column = schema_->columns[i];
    digester_.add_column(i, column, to, to.schema.find(column.name).value(),
                         form == Form::label_number, is_in_zone_);
  }
}

// In a zone with a repeated hour, a local time does not name one instant. MySQL takes a literal
// with an offset instead. MariaDB has none, but a variable that was set in UTC keeps its instant.
void RowPlan::plan_zone(const TableDescription& to, const ZoneUse& use) {
  const auto is_left_to_default = [&](const std::string& name) { return !schema_->find(name); };
  is_in_zone_ = use.affects_writes() || std::ranges::any_of(use.defaults, is_left_to_default);
  if (!is_in_zone_) return;
  for (Written& each : written_) {
    if (schema_->columns[each.index].type == ColumnType::timestamp)
      each.form = to.flavor == Flavor::mariadb ? Form::variable : Form::with_offset;
  }
  for (const ZoneUse::GeneratedColumn& generated : use.generated) {
    if (generated.reads_clock || is_left_to_default(generated.name)) continue;
    const std::size_t index = schema_->find(generated.name).value();
    const std::size_t there = to.schema.find(generated.name).value();
    const Column& theirs = to.schema.columns[there];
    // Such values may read differently on the two servers although they are equal.
    if (!is_of_one_kind(schema_->columns[index], theirs) || theirs.type == ColumnType::json ||
        to.facts[there].has_doubtful_labels) {
      continue;
    }
    const bool is_kept = !generated.is_virtual || generated.is_indexed;
    computed_.insert(is_kept ? computed_.begin() : computed_.end(), {index, theirs});
    kept_ += is_kept ? 1 : 0;
  }
}

// The log has a virtual column as its writer's session saw it, which need not be as others do.
std::span<const RowPlan::Computed> RowPlan::computed(bool is_scanned) const {
  return std::span{computed_}.first(is_scanned ? computed_.size() : kept_);
}

void RowPlan::require_logged(Row row) const {
  if (std::ranges::none_of(row, &Value::is_unlogged)) [[likely]]
    return;
  const auto require = [&](std::size_t index) {
    if (!row[index].is_unlogged()) return;
    throw Error{fmt::format("the source leaves the generated column {} of {} out of the updates "
                            "and deletes in its binlog, and the target needs its value",
                            schema_->columns[index].name, schema_->name.text()),
                Fix{"leave it out with exclude_columns"}};
  };
  for (const Written& each : written_) require(each.index);
  for (const Computed& each : computed(false)) require(each.index);
}

// A word that is found in a name or a comment costs only time.
void RowPlan::plan_updates(const TableDescription& to) {
  for (std::size_t i = 0; i < to.facts.size(); ++i) {
    const std::string& name = to.schema.columns[i].name;
    if (to.facts[i].is_generated) {
      generated_.push_back(name);
    } else if (!schema_->find(name) && versions_ == Versions::none) {
      own_columns_.push_back(quote_name(name));
    }
  }
  const auto has = [&](std::string_view words) {
    return to.create_table.find(words) != Bytes::npos;
  };
  const auto is_generated = [&](std::size_t index) { return to.facts[index].is_generated; };
  has_other_unique_key_ = has("UNIQUE ");
  // MariaDB checks the last two kinds of key itself, beside its engine.
  may_upsert_ = !is_keyless() && std::ranges::none_of(to.schema.key, is_generated) &&
                !has(" USING HASH") && !has(" WITHOUT OVERLAPS") && !has("SYSTEM VERSIONING");
  const auto is_integer = [&](std::size_t index) {
    return schema_->columns[index].type <= ColumnType::unsigned_integer;
  };
  may_insert_early_ = may_upsert_ && std::ranges::all_of(schema_->key, is_integer) && is_merged() &&
                      !has_other_unique_key_ && !is_in_zone_;
  has_integer_key_ = !is_keyless() && std::ranges::all_of(schema_->key, is_integer);
  deletes_by_join_ =
      may_insert_early_ || (!predicate_.empty() && has_integer_key_ && has("\n  PRIMARY KEY ("));
}

void RowPlan::plan_exact_key(const TargetTable& target) {
  for (const std::size_t index : schema_->key) {
    const Column& column = schema_->columns[index];
    const auto written = std::ranges::find(written_, index, &Written::index);
    // A SET of 64 compares as a signed number.
    const bool by_number = written != written_.end() && written->form == Form::label_number &&
                           (column.type != ColumnType::set || column.labels.size() < 64);
    const bool by_bytes = column.type == ColumnType::text && target.may_confuse_keys;
    exact_key_.push_back({index, by_number  ? Form::label_number
                                 : by_bytes ? Form::stored_bytes
                                            : Form::literal});
  }
  const auto is_plain = [](const Written& part) { return part.form == Form::literal; };
  if (std::ranges::all_of(exact_key_, is_plain)) exact_key_.clear();
}

void RowPlan::append_exact_key(Buffer& out, Row row) const {
  for (const Written& part : exact_key_) {
    const Column& column = schema_->columns[part.index];
    const Value& value = row[part.index];
    const std::string name = quote_name(column.name);
    const auto index = static_cast<std::size_t>(&part - exact_key_.data());
    if (index != 0) out.append(" AND ");
    if (part.form == Form::label_number) {
      out.append(name + "=" + std::to_string(value.as_uint()));
      continue;
    }
    // For the index, even where the bytes decide.
    const std::size_t start = out.size();
    append_literal(out, column, value);
    const std::string condition = key_->equals(index, out.view().substr(start));
    out.truncate(start);
    out.append(condition);
    if (part.form != Form::stored_bytes) continue;
    out.append(" AND CAST(" + name + " AS BINARY)=_binary");
    append_quoted(out, value.as_bytes());
  }
}

unsigned RowPlan::append_values(Buffer& out, Row row, Buffer& declarations) const {
  unsigned zero_enums = 0;
  out.append('(');
  for (const Written& each : written_) {
    if (&each != written_.data()) out.append(',');
    const Column& column = schema_->columns[each.index];
    const Value& value = row[each.index];
    zero_enums += column.type == ColumnType::enumeration && value == Value::of_uint(0) ? 1 : 0;
    if (each.largest != 0 && !value.is_null() &&
        std::abs(value.as_double()) == static_cast<float>(each.largest)) {
      append_literal(out, column, Value::of_double(std::copysign(each.largest, value.as_double())));
    } else if (each.form == Form::literal || value.is_null()) {
      append_literal(out, column, value);
    } else if (each.form == Form::stored_bytes) {
      out.append("_binary");
      append_quoted(out, value.as_bytes());
    } else if (each.form == Form::document) {
      append_document(out, value.as_bytes());
    } else if (each.form == Form::label_number) {
      out.advance_to(write_integer(out.room(max_integer_bytes), value.as_uint()));
    } else if (value.as_civil().year == 0) {
      append_literal(out, column, value);  // The zero TIMESTAMP is in no zone.
    } else if (each.form == Form::with_offset) {
      append_literal(out, column, value);
      out.truncate(out.size() - 1);
      out.append("+00:00'");
    } else {
      const std::string variable = fmt::format("v{}", declarations.size());
      out.append(variable);
      declarations.append("DECLARE " + variable + " TIMESTAMP(6) DEFAULT ");
      append_literal(declarations, column, value);
      declarations.append(';');
    }
  }
  out.append(')');
  return zero_enums;
}

std::vector<Parameter> RowPlan::parameters() const {
  // Without a key, the rows' order is all that a SELECT goes by.
  if (is_keyless()) return {};
  std::vector<Parameter> parameters;
  for (const Written& each : written_) {
    const auto parameter = each.form == Form::stored_bytes ? Parameter::bytes
                           : each.form == Form::label_number
                               ? Parameter::unsigned_integer
                               : parameter_for(schema_->columns[each.index].type);
    if (!parameter) return {};
    parameters.push_back(*parameter);
  }
  return parameters;
}

std::string RowPlan::insert_sql() const {
  return fmt::format("INSERT {}INTO {} ({}) VALUES ", versions_ == Versions::past ? "IGNORE " : "",
                     table_, columns_);
}

// The server updates whichever row it meets first, in any unique key. If that has another key than
// ours, or is another tenant's, an overflow stops it: unlike most errors, that is one in a lenient
// session too.
std::string RowPlan::upsert_sql(const Connection& target) const {
  const bool has_alias = !target.is_mariadb() && target.version() >= 80019;
  const auto name_of = [&](std::size_t index) { return quote_name(schema_->columns[index].name); };
  // The new row's columns get other names, or the predicate's would be ambiguous.
  const auto given = [&](std::size_t index) {
    return has_alias ? fmt::format("`new {}`", index) : "VALUES(" + name_of(index) + ")";
  };
  std::vector<std::string> differences;
  bool may_meet_others = has_other_unique_key_;
  for (const std::size_t index : schema_->key) {
    const Column& column = schema_->columns[index];
    const bool is_text = column.type == ColumnType::text;
    may_meet_others |= is_text || column.type == ColumnType::binary;
    const auto exact = [&](const std::string& sql) {
      return is_text ? "CAST(" + sql + " AS BINARY)" : column.labels.empty() ? sql : sql + "+0";
    };
    differences.push_back(exact(table_ + "." + name_of(index)) + "<>" + exact(given(index)));
  }
  if (!predicate_.empty()) differences.push_back("(" + predicate_ + " IS NOT TRUE)");
  std::vector<std::string> parts;
  if (may_meet_others || !predicate_.empty()) {
    // This leaves a column as it is, and a number best survives that.
    const auto number = std::ranges::find_if(written_, [&](const Written& each) {
      return schema_->columns[each.index].type <= ColumnType::unsigned_integer;
    });
    const std::string name = name_of(number != written_.end() ? number->index : schema_->key[0]);
    parts.push_back(fmt::format("{0}=IF(~0+({1}),{2}.{0},{2}.{0})", name,
                                fmt::join(differences, " OR "), table_));
  }
  std::vector<std::string> aliases;
  for (const Written& each : written_) {
    aliases.push_back(given(each.index));
    parts.push_back(name_of(each.index) + "=" + aliases.back());
  }
  return fmt::format("{} ON DUPLICATE KEY UPDATE {}",
                     has_alias ? " AS `new row` (" + join(aliases, ",") + ")" : "",
                     fmt::join(parts, ","));
}

std::string RowPlan::assignments(Bytes values) const {
  values = values.substr(1, values.size() - 2);
  std::string sql;
  for (const Written& each : written_) {
    if (!sql.empty()) sql += ',';
    sql.append(quote_name(schema_->columns[each.index].name)).append("=");
    sql.append(take_literal(values));
  }
  return sql;
}

std::string RowPlan::matching(std::span<const std::string_view> keys) const {
  return within(predicate_, exact_key_.empty() ? key_->matching(keys)
                                               : fmt::to_string(fmt::join(keys, " OR ")));
}

std::string with_variables(std::string_view declarations, std::string_view insert) {
  return fmt::format(
      "BEGIN NOT ATOMIC DECLARE own_zone TEXT DEFAULT @@time_zone; SET time_zone = '+00:00'; "
      "BEGIN {} SET time_zone = own_zone; {}; END; END",
      declarations, insert);
}

}  // namespace tailrace::mysql
