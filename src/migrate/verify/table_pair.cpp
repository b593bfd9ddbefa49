#include "migrate/verify/table_pair.h"

#include <fmt/core.h>

#include <future>

#include "base/json_text.h"
#include "base/text.h"
#include "format/encoder.h"
#include "sink/mysql/batch.h"
#include "sink/mysql/target_tables.h"
#include "source/mysql/describe.h"
#include "source/mysql/scan/selected_value.h"
#include "source/mysql/scan/spooled_chunk.h"
#include "source/mysql/sql_text.h"

// A checksum only says where to look. It may differ for equal rows, as where two servers print a
// number or order a key differently; a difference is reported only from the values themselves.
namespace tailrace::migrate {
namespace {

using mysql::quote_name;

constexpr std::size_t range_rows = 20'000;
constexpr Duration longest_checksum = std::chrono::minutes{10};

bool is_real(const Column& column) {
  return column.type == ColumnType::float32 || column.type == ColumnType::float64;
}

// Short, and without commas. Long values would make CONCAT_WS give up.
std::string checksum_part(const Column& column, bool is_nullable) {
  const std::string sql = mysql::select_sql(column);
  const std::string name = quote_name(column.name);
  std::string crc;
  if (!column.labels.empty()) {
    crc = fmt::format("CRC32({0}) * 2 + ({1} = 0)", name, sql);
  } else if (is_real(column)) {
    crc = "CRC32(POINT(" + name + ", 0))";  // That has its bits, which are slow to print.
  } else if (column.type == ColumnType::text || column.type == ColumnType::binary ||
             column.type >= ColumnType::json) {
    crc = "CRC32(" + name + ")";
  }
  if (crc.empty()) return is_nullable ? "IFNULL(CONCAT(" + sql + "), 'N')" : sql;
  return is_nullable ? "IFNULL(" + crc + ", -1)" : crc;
}

std::vector<std::string_view> keys_of(const Sightings& sightings) {
  std::vector<std::string_view> keys;
  for (const auto& [key, sighting] : sightings) keys.emplace_back(key);
  return keys;
}

void drop_equal(Sightings& sightings) {
  std::erase_if(sightings,
                [](const auto& entry) { return entry.second.source == entry.second.target; });
}

template <typename Work>
void in_statements(std::span<const std::string_view> keys, Work work) {
  for (std::size_t at = 0; at < keys.size(); at += mysql::keys_per_statement) {
    work(keys.subspan(at, std::min(mysql::keys_per_statement, keys.size() - at)));
  }
}

}  // namespace

mysql::Connection& Sides::use(std::unique_ptr<mysql::Connection>& slot,
                              const std::function<std::unique_ptr<mysql::Connection>()>& connect) {
  std::unique_ptr<mysql::Connection> fresh;
  if (!is_cut_off_ && (!slot || !slot->is_usable() || !slot->is_quiet())) fresh = connect();
  const std::lock_guard lock{mutex_};
  if (is_cut_off_) throw TransientError{"the time for it has run out"};
  if (fresh) slot = std::move(fresh);
  return *slot;
}

mysql::Connection& Sides::source() {
  return use(source_connection_, [&] {
    return std::make_unique<mysql::Connection>(
        source_address_, std::min(source_address_.timeout * 6, longest_checksum), stop_);
  });
}

mysql::Connection& Sides::target() {
  return use(target_connection_, [&] { return target_.connect(stop_); });
}

void Sides::cut_off() {
  const std::lock_guard lock{mutex_};
  is_cut_off_ = true;
  if (source_connection_) source_connection_->interrupt();
  if (target_connection_) target_connection_->interrupt();
}

TablePair::TablePair(Sides& sides, const TableName& table, const TableFilter& filter)
    : sides_{sides},
      source_{read_side(sides.source(), table)},
      target_{read_side(sides.target(), sides.renames().of(table))},
      target_order_{source_.table},
      key_{source_.description.schema} {
  target_order_.definition.name = target_.table.definition.name;
  target_order_.key_index = target_.table.key_index;
  pair_columns(filter);
}

TablePair::Side TablePair::read_side(mysql::Connection& connection, const TableName& name) {
  std::optional<TableDescription> description = mysql::describe_table(connection, name);
  if (!description) {
    throw Error{fmt::format("{} has no table {}", connection.name(), name.text()),
                Fix{"check the databases in the URLs, and --rename"}};
  }
  if (description->schema.key.empty()) {
    throw Error{fmt::format("{} on {} has no key, so its rows cannot be matched", name.text(),
                            connection.name()),
                Fix{"give it a primary key, or leave it out"}};
  }
  return {mysql::read_table(connection, name), std::move(*description)};
}

void TablePair::pair_columns(const TableFilter& filter) {
  TableSchema wanted = source_.description.schema;
  filter.mark_excluded_columns(wanted);
  const TableSchema& theirs = target_.description.schema;
  const auto unlike = [&](const std::string& what) {
    return Error{fmt::format("{} on the target {}", theirs.name.text(), what),
                 Fix{"give it the definition of " + name().text()}};
  };
  std::vector<std::size_t> places(wanted.columns.size());
  for (std::size_t i = 0; i < wanted.columns.size(); ++i) {
    const Column& column = wanted.columns[i];
    if (column.excluded) continue;
    const std::optional<std::size_t> there = mysql::find_column(theirs, column.name);
    if (!there) throw unlike("has no column " + column.name);
    if (!mysql::is_of_one_kind(column, theirs.columns[*there]))
      throw unlike("has another type or charset for " + column.name);
    source_.compared.push_back(i);
    target_.compared.push_back(places[i] = *there);
    // MySQL's JSON has no spelling of its own to compare with a text's.
    is_respelled_.push_back((source_.description.facts[i].data_type == "json") !=
                            (target_.description.facts[*there].data_type == "json"));
  }
  if (!std::ranges::equal(wanted.key, theirs.key, {}, [&](std::size_t i) { return places[i]; })) {
    throw unlike("has another key");
  }
  for (Side* side : {&source_, &target_}) {
    std::vector<std::string> parts;
    for (const std::size_t i : side->compared) {
      parts.push_back(checksum_part(side->description.schema.columns[i],
                                    side->description.facts[i].is_nullable));
    }
    // Under XOR, CRCs would cancel where two rows have swapped a value.
    side->checksum =
        "SELECT COUNT(*), SUM(CRC32(CONCAT_WS(_binary',', " + join(parts, ", ") + ")))";
  }
}

std::string TablePair::rows_in(const Side& side, const mysql::KeyRange& range) const {
  return mysql::KeyOrder{&side == &source_ ? source_.table : target_order_}.rows_in(range);
}

std::string TablePair::rows_with(const Side& side, std::span<const std::string_view> keys) const {
  return fmt::format(" FROM {} FORCE INDEX ({}) WHERE {}", quote_name(side.table.definition.name),
                     quote_name(side.table.key_index), key_.matching(keys));
}

mysql::KeyRange TablePair::range_after(std::optional<mysql::Key> key) {
  mysql::KeyRange range{.after = std::move(key)};
  mysql::Rows end = sides_.source().query(fmt::format("SELECT {}{} LIMIT 1 OFFSET {}",
                                                      mysql::KeyOrder{source_.table}.key_columns(),
                                                      rows_in(source_, range), range_rows - 1));
  if (!end.empty()) range.through = std::move(end.front());
  return range;
}

Sightings TablePair::compare_next() {
  if (!range_) range_ = range_after(std::nullopt);
  const mysql::KeyRange& range = *range_;
  mysql::Connection& source = sides_.source();
  mysql::Connection& target = sides_.target();
  const auto checksum = [&](mysql::Connection& connection, const Side& side) {
    const std::string rows = rows_in(side, range);
    return connection.query(side.checksum + rows.substr(0, rows.rfind(" ORDER BY t."))).at(0);
  };
  auto theirs = std::async(std::launch::async, checksum, std::ref(target), std::cref(target_));
  const std::vector<std::string> ours = checksum(source, source_);
  mysql::KeyRange next = range.through ? range_after(range.through) : range;
  const std::vector<std::string> copy = theirs.get();

  Sightings found;
  if (ours != copy) {
    const std::uint64_t target_rows = parse_number<std::uint64_t>(copy.front()).value();
    found = narrow(range, target_rows);
    if (target_rows_passed_ != 0) return found;
  }
  target_rows_passed_ = 0;
  rows_compared_ += parse_number<std::uint64_t>(ours.front()).value();
  is_done_ = !range.through;
  range_ = std::move(next);
  return found;
}

// The target may have any number of rows in the range, so it is gone through in pages. What seems
// to differ there is then looked up by key, which needs no order.
Sightings TablePair::narrow(const mysql::KeyRange& range, std::uint64_t target_rows) {
  constexpr std::size_t page_rows = 5 * range_rows;
  Sightings found;
  if (target_rows_passed_ == 0) sight(true, rows_in(source_, range), found);
  sight(
      false,
      fmt::format("{} LIMIT {} OFFSET {}", rows_in(target_, range), page_rows, target_rows_passed_),
      found);
  drop_equal(found);
  Sightings confirmed = look_again(found);
  target_rows_passed_ =
      target_rows_passed_ + page_rows < target_rows ? target_rows_passed_ + page_rows : 0;
  return confirmed;
}

Sightings TablePair::look_again(const Sightings& earlier) { return look_at(keys_of(earlier)); }

Sightings TablePair::look_at(const std::vector<std::string_view>& keys) {
  Sightings all;
  in_statements(keys, [&](std::span<const std::string_view> some) {
    Sightings found;
    sight(true, rows_with(source_, some), found);
    sight(false, rows_with(target_, some), found);
    drop_equal(found);
    all.merge(found);
  });
  return all;
}

void TablePair::select(mysql::Connection& connection, const Side& side, const std::string& rows,
                       const UseRow& use) const {
  mysql::SpooledChunk chunk{side.table.definition, {}};
  connection.for_each_row("SELECT " + chunk.select_list() + rows,
                          [&](const mysql::Fields& row) { chunk.add(row); });
  chunk.finish(nullptr);
  while (const std::optional<Row> row = chunk.next()) use(chunk.schema, *row);
}

void TablePair::sight(bool on_source, const std::string& rows, Sightings& sightings) {
  const Side& side = on_source ? source_ : target_;
  std::unique_ptr<RowEncoder> encoder;
  Buffer text;
  select(
      on_source ? sides_.source() : sides_.target(), side, rows,
      [&](const SchemaPtr& schema, Row row) {
        text.clear();
        key_.append(text, *schema, row);
        Sighting& sighting = sightings[std::string{text.view()}];
        for (std::size_t i = 0; i < side.compared.size(); ++i) {
          const Column& column = schema->columns[side.compared[i]];
          Value value = row[side.compared[i]];
          // MariaDB has no -0.
          if (is_real(column) && !value.is_null() &&
              source_.description.flavor != target_.description.flavor) {
            value = Value::of_double(value.as_double() + 0.0);
          }
          text.append(',');
          if (is_respelled_[i] && !value.is_null() && append_respelled_json(text, value.as_bytes()))
            continue;
          mysql::append_literal(text, column, value);
        }
        (on_source ? sighting.source : sighting.target) = std::hash<Bytes>{}(text.view());
        if (!sighting.shown_key.empty()) return;
        if (!encoder) encoder = make_row_encoder(schema, "", {});
        text.clear();
        encoder->append_key(text, {.schema = schema, .after = row});
        sighting.shown_key = text.view();
      });
}

// The target finds rows by its collation, under which a key can stand for another row's.
void TablePair::require_no_namesake(std::span<const std::string_view> some,
                                    std::span<const std::string_view> all) {
  Sightings found;
  sight(false, rows_with(target_, some), found);
  for (const auto& [key, sighting] : found) {
    if (std::ranges::binary_search(all, key)) continue;
    throw Error{fmt::format("a repair would replace the row {} of {}, whose key the target takes "
                            "for that of another row",
                            sighting.shown_key, target_.table.definition.name.text()),
                Fix{"if it is extra, add --delete-extra; otherwise give the key a collation there "
                    "that tells the two apart"}};
  }
}

void TablePair::repair(const std::vector<std::string_view>& keys,
                       const std::function<void()>& confirm) {
  mysql::Connection& target = sides_.target();
  const TableName& copy = target_.table.definition.name;
  const Fix by_hand{"mend the rows by hand"};
  if (target_.compared.size() != target_.description.facts.size() ||
      source_.compared.size() != source_.description.facts.size()) {
    throw Error{"a repair would reset the columns of " + copy.text() + " that are not compared",
                by_hand};
  }
  if (const std::optional<std::string> trigger = mysql::find_trigger(target, copy)) {
    throw Error{"a repair would fire the trigger " + *trigger + " of " + copy.text(), by_hand};
  }
  const auto most_bytes =
      parse_number<std::size_t>(target.value("SELECT @@max_allowed_packet")).value();
  const mysql::ReadTransaction transaction{target};
  // All go first, as the rows may have swapped unique values.
  in_statements(keys, [&](std::span<const std::string_view> some) {
    require_no_namesake(some, keys);
    target.execute("DELETE FROM " + quote_name(target_.table.definition.name) + " WHERE " +
                   key_.matching(some));
  });
  in_statements(keys, [&](std::span<const std::string_view> some) {
    mysql::Batch batch{most_bytes};
    mysql::Batch::Plan plan;
    select(sides_.source(), source_, rows_with(source_, some),
           [&](const SchemaPtr& schema, Row row) {
             if (!plan) {
               plan = std::make_shared<const mysql::RowPlan>(
                   schema, mysql::TargetTable{target_.description});
             }
             batch.add(plan, {.after = row}, true);
             if (batch.bytes() > most_bytes / 2)
               std::exchange(batch, mysql::Batch{most_bytes}).apply(target);
           });
    batch.apply(target);
  });
  confirm();
  target.execute("COMMIT");
}

}  // namespace tailrace::migrate
