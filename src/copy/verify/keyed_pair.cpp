#include "copy/verify/keyed_pair.h"

#include <fmt/core.h>

#include <future>

#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/sink/batch.h"
#include "connectors/mysql/sink/target_tables.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"
#include "connectors/mysql/sink/versioned_rows.h"
#include "format/json/json_encoder.h"

// A digest only says where to look. It may differ for equal rows, as where two servers print a
// number or order a key differently; a difference is reported only from the values themselves.
namespace tailrace::migrate {
namespace {

using mysql::in_statements;

constexpr std::size_t range_rows = 20'000;

void drop_equal(RowDigests& digests) {
  std::erase_if(digests,
                [](const auto& entry) { return entry.second.source == entry.second.target; });
}

mysql::KeyRange range_after(const mysql::CatalogTable& table, mysql::Connection& connection,
                            std::optional<mysql::Key> key) {
  mysql::KeyRange range{.after = std::move(key)};
  range.through = mysql::KeyOrder{table, connection}.key_at(range, range_rows - 1);
  return range;
}

}  // namespace

KeyedPair::KeyedPair(Sides& sides, ComparedTable source, ComparedTable target,
                     const TableFilter& filter)
    : TablePair{sides, std::move(source), std::move(target), filter},
      digest_{digest_of(source_.description(), target_.description(), columns_,
                        {sides.source(), source_.catalog().definition, filter_})},
      target_order_{source_.catalog()} {
  target_order_.definition.name = target_.name();
  target_order_.key_index = target_.catalog().key_index;
}

bool KeyedPair::has_respelled_json() const {
  return std::ranges::any_of(columns_, [&](const ColumnPair& pair) {
    return is_binary_json(source_.description().facts[pair.source]) !=
           is_binary_json(target_.description().facts[pair.target]);
  });
}

// A collation that differs a little only costs a closer look at the ranges that it changes.
bool KeyedPair::are_keys_ordered_alike() const {
  const auto are_alike = [&](const mysql::KeyPart& a, const mysql::KeyPart& b) {
    const Column& ours = source_.description().schema.columns[a.column];
    const Column& theirs = target_.description().schema.columns[b.column];
    // An address or a UUID is ordered by its bytes, and otherwise as text.
    return a.descending == b.descending && ours.labels == theirs.labels &&
           (ours.type < ColumnType::uuid || ours.type == theirs.type);
  };
  return std::ranges::equal(source_.catalog().key, target_.catalog().key, are_alike);
}

RowDigests KeyedPair::compare_next() {
  if (!range_) range_ = range_after(source_.catalog(), sides_.source(), std::nullopt);
  return are_keys_ordered_alike() ? compare_range() : compare_listed_keys();
}

RowDigests KeyedPair::compare_range() {
  const mysql::KeyRange& range = *range_;
  mysql::Connection& source = sides_.source();
  mysql::Connection& target = sides_.target();
  const mysql::Selection ours = source_.chosen(
      mysql::KeyOrder{source_.catalog(), source}.select(range, source_.is_in_zone()));
  const mysql::Selection theirs =
      target_.chosen(mysql::KeyOrder{target_order_, target}.select(range, target_.is_in_zone()));
  auto pending = std::async(std::launch::async,
                            [&] { return target_.sum(target, digest_.on_target, theirs.rows); });
  const ComparedTable::Sum our_sum = source_.sum(source, digest_.on_source, ours.rows);
  mysql::KeyRange next =
      range.through ? range_after(source_.catalog(), source, range.through) : range;
  const ComparedTable::Sum their_sum = pending.get();

  RowDigests found;
  if (!our_sum.matches(their_sum) || target_rows_passed_ != 0) {
    found = narrow(ours, theirs, their_sum.rows);
    if (target_rows_passed_ != 0) return found;
    // No SQL prints a document alike on both servers, so later digests would be wasted too.
    if (found.empty() && has_respelled_json()) digest_ = {"NULL", "NULL"};
  }
  rows_compared_ += our_sum.rows;
  is_done_ = !range.through;
  range_ = std::move(next);
  return found;
}

RowDigests KeyedPair::compare_keys(const std::vector<std::string>& keys) {
  mysql::Connection& source = sides_.source();
  mysql::Connection& target = sides_.target();
  RowDigests found;
  in_statements(keys, [&](std::span<const std::string> texts) {
    const std::vector<std::string_view> some{texts.begin(), texts.end()};
    auto pending = std::async(std::launch::async, [&] {
      return target_.sum(target, digest_.on_target, target_.rows_with(some));
    });
    const ComparedTable::Sum ours = source_.sum(source, digest_.on_source, source_.rows_with(some));
    if (!ours.matches(pending.get())) found.merge(look_at(some));
  });
  return found;
}

// A range of one server's keys is scattered over the other's. So the source's keys are looked up
// one by one, and then the target's, which finds its extra rows.
RowDigests KeyedPair::compare_listed_keys() {
  mysql::Connection& source = sides_.source();
  mysql::Connection& target = sides_.target();
  const ComparedTable& listed = is_listing_target_ ? target_ : source_;
  mysql::Connection& lister = is_listing_target_ ? target : source;
  const std::vector<std::string> keys = listed.keys_in(lister, *range_);
  RowDigests found = compare_keys(keys);
  if (is_listing_target_)
    std::erase_if(found, [](const auto& entry) { return entry.second.source.has_value(); });

  const std::size_t source_rows = is_listing_target_ ? 0 : keys.size();
  if (range_->through) {
    range_ = range_after(listed.catalog(), is_listing_target_ ? sides_.target() : sides_.source(),
                         range_->through);
  } else if (is_listing_target_) {
    is_done_ = true;
  } else {
    range_ = range_after(target_.catalog(), sides_.target(), std::nullopt);
    is_listing_target_ = true;
  }
  rows_compared_ += source_rows;
  return found;
}

// The target may have any number of rows in the range, so it is gone through in pages. What seems
// to differ there is then looked up by key, which needs no order.
RowDigests KeyedPair::narrow(const mysql::Selection& ours, const mysql::Selection& theirs,
                             std::uint64_t target_rows) {
  constexpr std::size_t page_rows = 5 * range_rows;
  RowDigests found;
  if (target_rows_passed_ == 0) digest_rows(true, ours.rows, found);
  digest_rows(false,
              fmt::format("{}{} LIMIT {} OFFSET {}", theirs.rows, theirs.order, page_rows,
                          target_rows_passed_),
              found);
  drop_equal(found);
  RowDigests confirmed = look_again(found);
  target_rows_passed_ =
      target_rows_passed_ + page_rows < target_rows ? target_rows_passed_ + page_rows : 0;
  return confirmed;
}

RowDigests KeyedPair::look_at(const std::vector<std::string_view>& keys) {
  RowDigests all;
  in_statements(keys, [&](std::span<const std::string_view> some) {
    RowDigests found;
    digest_rows(true, source_.rows_with(some), found);
    digest_rows(false, target_.rows_with(some), found);
    drop_equal(found);
    all.merge(found);
  });
  return all;
}

void KeyedPair::digest_rows(bool on_source, const std::string& rows, RowDigests& digests) {
  std::unique_ptr<RowEncoder> encoder;
  Buffer text;
  const auto note = [&](const SchemaPtr& schema, Row row) {
    if (!is_compared(on_source, row)) return;
    text.clear();
    mysql::append_key(text, *schema, row);
    RowDigest& digest = digests[std::string{text.view()}];
    append_values(text, on_source, *schema, row);
    // The versions of a row add up.
    std::optional<std::size_t>& sum = on_source ? digest.source : digest.target;
    sum = sum.value_or(0) + std::hash<Bytes>{}(text.view());
    if (!digest.shown_key.empty()) return;
    if (!encoder) encoder = make_json_encoder(schema, "", {});
    text.clear();
    encoder->append_key(text, {.schema = schema, .after = row});
    digest.shown_key = text.view();
  };
  read(on_source, rows, note);
}

// The target finds rows by its collation, under which a key can stand for another row's.
void KeyedPair::require_no_key_collision(std::span<const std::string_view> some,
                                         std::span<const std::string_view> all) {
  RowDigests found;
  digest_rows(false, target_.rows_with(some), found);
  for (const auto& [key, digest] : found) {
    if (std::ranges::binary_search(all, key)) continue;
    throw Error{fmt::format("a repair would replace the row {} of {}, whose key the target takes "
                            "for that of another row",
                            digest.shown_key, target_.name().text()),
                Fix{"if it is extra, add --delete-extra; otherwise give the key a collation there "
                    "that tells the two apart"}};
  }
}

void KeyedPair::insert_rows(const std::vector<std::string_view>& keys,
                            const mysql::TargetTable& table, std::size_t most_bytes) {
  mysql::Connection& target = sides_.target();
  in_statements(keys, [&](std::span<const std::string_view> some) {
    mysql::Batch batch{most_bytes};
    mysql::Batch::Plan plan;
    read(true, source_.rows_with(some), [&](const SchemaPtr& schema, Row row) {
      if (!plan) plan = std::make_shared<const mysql::RowPlan>(schema, table);
      batch.add(plan, {.after = row}, true);
      if (batch.bytes() > most_bytes / 2)
        std::exchange(batch, mysql::Batch{most_bytes}).apply(target);
    });
    batch.apply(target);
  });
}

void KeyedPair::repair(const std::vector<std::string_view>& keys,
                       const std::function<void()>& confirm) {
  const std::size_t most_bytes = prepare_repair();
  mysql::Connection& target = sides_.target();
  const TableName& copy = target_.name();
  const mysql::ReadTransaction transaction{target};
  const mysql::TargetTable table = written_table();
  // All the rows are deleted first, as the rows may have swapped unique values.
  const bool is_in_zone = mysql::zone_use_of(table.description.create_table).affects_writes();
  const mysql::KeyMatcher matcher{table.description, is_in_zone};
  in_statements(keys, [&](std::span<const std::string_view> some) {
    require_no_key_collision(some, keys);
    const mysql::ApplicationZone zone{target, is_in_zone};
    const mysql::HistorySession history{target, target_.period().has_value()};
    target.execute("DELETE FROM " + mysql::quote_name(copy) + " WHERE " +
                   mysql::within(table.predicate, matcher.matching(some)));
  });
  insert_rows(keys, table, most_bytes);
  confirm();
  target.execute("COMMIT");
}

}  // namespace tailrace::migrate
