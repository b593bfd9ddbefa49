#include "copy/verify/keyless_pair.h"

#include <algorithm>
#include <charconv>

#include "base/text/text.h"
#include "change/packed_row.h"
#include "connectors/mysql/client/json_types.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/client/versioning.h"
#include "connectors/mysql/sink/batch.h"
#include "format/json/json_encoder.h"

// Rows fall into buckets by their hash. One reading of both tables adds up each bucket's rows and
// hashes; a sum counts twins, which XOR would cancel. Only where those differ does another reading
// count the rows one by one.
namespace tailrace::migrate {
namespace {

constexpr std::size_t bucket_digits = 4;
constexpr std::size_t counted_bytes_at_once = 64 << 20;
constexpr std::size_t bytes_per_counted_row = 300;

std::uint64_t hex_number(Bytes digits) {
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  return number;
}

std::size_t bucket_of(Bytes hash) { return hex_number(hash.substr(0, bucket_digits)); }

}  // namespace

KeylessPair::KeylessPair(Sides& sides, ComparedTable source, ComparedTable target,
                         const TableFilter& filter, ReadFeeds feeds)
    : TablePair{sides, std::move(source), std::move(target), filter}, feeds_{std::move(feeds)} {
  filter_.tables = {{NamePattern::exactly(name().database), NamePattern::exactly(name().table)}};
  // The log has a virtual column as its writer's session saw it, if at all.
  const TableSchema& schema = source_.description().schema;
  for (const auto& row :
       sides.source().query("SELECT COLUMN_NAME" + mysql::from_catalog("COLUMNS", name()) +
                            " AND EXTRA LIKE '%VIRTUAL%'")) {
    std::erase_if(columns_,
                  [&](const ColumnPair& pair) { return pair.source == schema.find(row[0]); });
  }
}

RowDigests KeylessPair::compare_next() {
  if (uneven_.empty()) find_uneven_buckets();
  std::set<std::size_t> some;
  std::size_t bytes = 0;
  for (const auto& [bucket, size] : uneven_) {
    bytes += size;
    if (!some.empty() && bytes > counted_bytes_at_once) break;
    some.insert(bucket);
  }
  RowDigests found;
  if (!some.empty())
    found = differences(count(false, [&](Bytes hash) { return some.contains(bucket_of(hash)); }));
  for (const std::size_t bucket : some) uneven_.erase(bucket);
  is_done_ = uneven_.empty();
  return found;
}

void KeylessPair::find_uneven_buckets() {
  struct Bucket {
    std::int64_t rows = 0;
    std::uint64_t hashes = 0;  // Modulo 2^64.
    std::size_t bytes = 0;
    bool is_in_flight = false;
  };
  std::vector<Bucket> buckets(std::size_t{1} << 4 * bucket_digits);
  std::uint64_t rows = 0;
  read_both(false, [&](const SeenRow& row) {
    Bucket& bucket = buckets[bucket_of(row.hash)];
    const std::int64_t surplus = row.on_source - row.on_target;
    bucket.rows += surplus;
    bucket.hashes +=
        static_cast<std::uint64_t>(surplus) * hex_number(Bytes{row.hash}.substr(bucket_digits, 16));
    bucket.bytes += row.bytes + bytes_per_counted_row;
    bucket.is_in_flight |= row.is_in_flight();
    rows += row.on_source;
  });
  rows_compared_ = rows;
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    if (buckets[i].rows != 0 || buckets[i].hashes != 0 || buckets[i].is_in_flight)
      uneven_[i] = buckets[i].bytes;
  }
}

RowDigests KeylessPair::look_at(const std::vector<std::string_view>& keys) {
  if (keys.empty()) return {};
  const std::set<Bytes> wanted{keys.begin(), keys.end()};
  return differences(count(false, [&](Bytes hash) { return wanted.contains(hash); }));
}

KeylessPair::Census KeylessPair::count(bool with_stopped,
                                       const std::function<bool(Bytes hash)>& is_wanted) {
  Census census;
  census.match = read_both(with_stopped, [&](const SeenRow& row) {
    if (!is_wanted(row.hash)) return;
    Twins& twins = census.twins[row.hash];
    twins.on_source += row.on_source;
    twins.on_target += row.on_target;
    twins.is_in_flight |= row.is_in_flight();
    if (twins.schema) return;
    twins.schema = row.schema;
    twins.is_from_source = row.is_from_source;
    twins.packed = pack(row.row);
    twins.values.resize(row.row.size());
    unpack(twins.packed, twins.values);
  });
  std::erase_if(census.twins, [](const auto& entry) {
    return entry.second.on_source == entry.second.on_target && !entry.second.is_in_flight;
  });
  return census;
}

RowDigests KeylessPair::differences(const Census& census) {
  RowDigests found;
  last_lacking_.clear();
  for (const auto& [hash, twins] : census.twins) {
    const std::int64_t lacking = twins.on_source - twins.on_target;
    last_lacking_[hash] = lacking;
    found[hash] = {.source = static_cast<std::size_t>(twins.on_source),
                   .target = static_cast<std::size_t>(twins.on_target),
                   .shown_key = shown(twins),
                   .lacking = lacking,
                   .is_certain = census.match == Match::exact && !twins.is_in_flight,
                   .is_in_flight = twins.is_in_flight};
  }
  return found;
}

// As a key of all the columns that are compared.
std::string KeylessPair::shown(const Twins& twins) const {
  TableSchema schema{.name = name(), .flavor = twins.schema->flavor};
  std::vector<Value> values;
  std::vector<std::string> documents;
  documents.reserve(columns_.size());
  for (const ColumnPair& pair : columns_) {
    const std::size_t index = twins.is_from_source ? pair.source : pair.target;
    schema.key.push_back(values.size());
    const Column& column = schema.columns.emplace_back(twins.schema->columns[index]);
    Value& value = values.emplace_back(twins.values[index]);
    if (column.type == ColumnType::json && column.charset.is_utf8() && !value.is_null())
      value = Value::of_bytes(documents.emplace_back(mysql::without_json_marks(value.as_bytes())));
  }
  const auto keyed = std::make_shared<const TableSchema>(std::move(schema));
  Buffer text;
  make_json_encoder(keyed, "", {})->append_key(text, {.schema = keyed, .after = values});
  return std::string{text.view()};
}

// Adding and deleting twins commutes with what a feed does. So a repair is safe if it leaves to the
// feed the changes that the feed has yet to apply.
void KeylessPair::repair(const std::vector<std::string_view>& keys,
                         const std::function<void()>& confirm) {
  const std::size_t most_bytes = prepare_repair();
  const Census census =
      count(true, [&](Bytes hash) { return std::ranges::binary_search(keys, hash); });
  if (census.match == Match::uncertain) {
    throw Error{
        name().text() + " has no key, and a feed may yet write the rows that a repair would",
        Fix{"run this again while the copy runs and that table is not written"}};
  }
  mysql::Connection& target = sides_.target();
  const mysql::ReadTransaction transaction{target};
  const mysql::TargetTable table = written_table();
  // Deletes come first, as a unique key may stand in the way of an insert.
  for (const bool deletes : {true, false}) {
    std::map<SchemaPtr, std::vector<std::pair<const Twins*, std::int64_t>>> by_schema;
    for (const auto& [hash, twins] : census.twins) {
      // No more than was reported, or agreed to.
      const std::int64_t sign = deletes ? -1 : 1;
      const std::int64_t rows =
          std::min(sign * (twins.on_source - twins.on_target), sign * last_lacking_[hash]);
      // A past row cannot be deleted by itself.
      const auto& period = (twins.is_from_source ? source_ : target_).period();
      if (deletes && period && !mysql::is_open_end(twins.values[period->second])) continue;
      if (rows > 0 && !twins.is_in_flight) by_schema[twins.schema].emplace_back(&twins, rows);
    }
    for (const auto& [schema, listed] : by_schema) {
      const auto plan = std::make_shared<const mysql::RowPlan>(schema, table);
      mysql::Batch batch{most_bytes};
      for (const auto& [twins, rows] : listed) {
        const Change change{.kind = deletes ? Change::Kind::remove : Change::Kind::insert,
                            .schema = schema,
                            .before = twins->values,
                            .after = twins->values};
        for (std::int64_t i = 0; i < rows; ++i) {
          batch.add(plan, change, false);
          if (batch.bytes() > most_bytes / 2)
            std::exchange(batch, mysql::Batch{most_bytes}).apply(target);
        }
      }
      batch.apply(target);
    }
  }
  confirm();
  target.execute("COMMIT");
}

}  // namespace tailrace::migrate
