// Iceberg as a kind of sink: its options, and what it needs of a feed.
#include "feed/sink_type.h"

#include "lake/sink/iceberg_sink.h"

namespace tailrace::lake {
namespace {

constexpr std::string_view iceberg_title = "an Iceberg sink";

constexpr Duration default_commit_gap = std::chrono::seconds{60};
// Past this the checkpoint may move inside a transaction. Readers still see only its end.
constexpr std::uint64_t unsplit_transaction_bytes = 256 << 20;
constexpr std::uint64_t most_kept_snapshots = 10'000;

constexpr std::string_view upkeep_answers[] = {"off", "on"};

// None of them decides what a feed delivers, so it may change them.
constexpr OptionRule<LakeOptions> iceberg_rules[] = {
    {{"on_invalid_value"}, read_word<&LakeOptions::on_invalid_value, invalid_value_answers>},
    {{"upkeep"}, read_word<&LakeOptions::has_upkeep, upkeep_answers>},
    {{"keep_snapshots"}, [](const Setting& option, LakeOptions& options) {
       options.kept_snapshots = option.count(2, most_kept_snapshots);
     }}};

SinkPlan plan_iceberg(const CatalogAddress& address, const OptionList& given, FeedOptions& feed) {
  refuse_any(given, "resolved ddl scan_markers schema_change_policy", iceberg_title);
  if (feed.transform.has(&sql::Expr::depends_on_event)) {
    throw UsageError{
        "a table in Iceberg holds rows, and this query asks for events or their times",
        Fix{"leave out cdc_prev, event_op() and crdb_internal_mvcc_timestamp, or send it to files "
            "with format = 'parquet'"}};
  }
  feed.refuse_gap_messages(iceberg_title);
  feed.full_table_name = feed.scan_markers = true;
  feed.sink.keeps_output = feed.sink.keeps_tables = feed.sink.shows_whole_transactions = true;
  feed.sink.whole_transaction_bytes = unsplit_transaction_bytes;
  if (!feed.min_checkpoint_frequency) feed.min_checkpoint_frequency = default_commit_gap;

  LakeOptions options{.has_upkeep = !address.keeps_itself,
                      .may_reuse = feed.reuse_sink,
                      .exclusions = spelling(feed.excluded_columns)};
  read_options(iceberg_rules, given, options);
  return {[open = address.open, options](const std::stop_token& stop) {
    return make_iceberg_sink(open(stop), options);
  }};
}

SinkAddress iceberg_address(const SinkUri& uri) {
  const CatalogAddress catalog = CatalogAddress::parse(uri);
  SinkAddress address = catalog.sink;
  address.plan = std::bind_front(plan_iceberg, catalog);
  return address;
}

}  // namespace
}  // namespace tailrace::lake

namespace tailrace {

SinkType iceberg_sink_type() {
  return {lake::iceberg_title, lake::catalog_schemes, "iceberg+file:///folder",
          option_names(lake::iceberg_rules), lake::iceberg_address};
}

}  // namespace tailrace
