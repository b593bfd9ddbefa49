#include "feed/options.h"

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "cli/commands.h"
#include "feed/sink_type.h"
#include "format/message.h"
#include "refusal.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

// `name=value;name`
OptionList list(std::string_view text) {
  OptionList options;
  for (const std::string_view option : split(text, ';')) {
    const auto [name, value] = cut(option, '=');
    if (!name.empty()) options.emplace(name, value);
  }
  return options;
}

SinkAddress folder() { return parse_sink_address("file:///feed"); }

FeedOptions changefeed(std::string_view text) { return plan_feed(folder(), list(text)).options; }
OptionList of_sink(std::string_view text) { return plan_feed(folder(), list(text)).sink.spelled; }
OptionList uncompressed(const MessageShape& shape) {
  return shape.spelled({{"compression", "none"}});
}
std::string defining(std::string_view text) {
  return to_text(defining_options(folder(), list(text)));
}

// The command reads its options before it finds that nothing reads such a source.
void tail(const std::string& options) {
  cli::TailArguments arguments;
  arguments.source = "none://";
  arguments.options = {options};
  std::ignore = cli::tail(arguments, {});
}

TEST(Options, DeadLettersNeedFilesOutsideTheSink) {
  const std::string keys = "?AWS_ACCESS_KEY_ID=a&AWS_SECRET_ACCESS_KEY=hunter2";
  const auto place = [](const std::string& sink, const std::string& uri) {
    return plan_feed(parse_sink_address(sink), {{"dead_letters", uri}})
        .options.dead_letters->identity;
  };
  EXPECT_EQ(place("file:///feed", " file:///feed-dead/\r\n"), "file:///feed-dead");
  EXPECT_EQ(place("s3://b/p" + keys, "s3://b/p" + keys + "&AWS_ENDPOINT=h"), "s3://b/p/ at h");
  expect_refusals(std::bind_front(place, "file:///feed"),
                  {{"file:///feed", "inside the sink"},
                   {"file:///feed/dead", "inside the sink"},
                   {"kafka://broker", "a folder or a bucket"},
                   {"iceberg+file:///lake", "a folder or a bucket"},
                   {"s3://b", "cannot use dead_letters: that URI has no credentials"},
                   {"hunter2", "a folder or a bucket"}});
  EXPECT_THAT(refusal([&] { return place("s3://b" + keys, "s3://b/dead" + keys); }),
              testing::HasSubstr("inside the sink"));
  EXPECT_THAT(refusal([&] { return place("mysql://me@target/db", "file:///dead"); }),
              testing::HasSubstr("dead_letters cannot be used"));
  EXPECT_EQ(defining("dead_letters=file:///dead"), "");
}

TEST(Options, ChangefeedDefaults) {
  const FeedOptions options = changefeed("");
  EXPECT_EQ(of_sink(""), uncompressed({.key_in_value = true}));
  EXPECT_EQ(options.initial_scan, InitialScan::yes);
  EXPECT_EQ(options.on_error, OnError::pause);
  EXPECT_EQ(options.schema_change_policy, std::nullopt);
  EXPECT_EQ(options.resolved, std::nullopt);
  EXPECT_FALSE(options.full_table_name);
}

TEST(Options, TailTakesEveryEnvelopeAndDoesNotScan) {
  MessageShape shape;
  const SinkAddress terminal{.plan =
                                 [&](const OptionList& given, FeedOptions& feed) {
                                   shape = read_shape(given, feed);
                                   return SinkPlan{};
                                 },
                             .options = shape_options()};
  const FeedOptions options =
      plan_tail(terminal, list("envelope=KEY_ONLY;mvcc_timestamp;key_in_value;resolved")).options;
  EXPECT_EQ(
      shape,
      (MessageShape{.envelope = Envelope::key_only, .key_in_value = true, .mvcc_timestamp = true}));
  EXPECT_EQ(options.initial_scan, InitialScan::no);
  EXPECT_EQ(options.resolved, 0s);
  std::ignore = plan_tail(terminal, list("envelope=deprecated_row"));
  EXPECT_EQ(shape.envelope, Envelope::row);
}

TEST(Options, EachWordSelectsItsOwnValue) {
  EXPECT_EQ(of_sink("envelope=Bare"),
            uncompressed({.envelope = Envelope::bare, .key_in_value = true}));
  EXPECT_EQ(of_sink("format=CSV;initial_scan=only"), uncompressed({.format = "csv"}));
  EXPECT_EQ(of_sink("compression=gzip").at("compression"), "gzip");
  EXPECT_EQ(of_sink("compression=zstd").at("compression"), "zstd");
  EXPECT_EQ(changefeed("coordinates=file").log.coordinates, CoordinateMode::file);
  EXPECT_EQ(changefeed("coordinates=GTID").log.coordinates, CoordinateMode::gtid);
  EXPECT_EQ(changefeed("on_error=fail").on_error, OnError::fail);
  EXPECT_EQ(changefeed("on_truncate=skip").on_truncate, OnGap::skip);
  EXPECT_EQ(changefeed("schema_change_policy=stop").schema_change_policy, SchemaChangePolicy::stop);
  EXPECT_EQ(changefeed("schema_change_policy=backfill").schema_change_policy,
            SchemaChangePolicy::backfill);
}

TEST(Options, ReadsFlagsNumbersAndPatterns) {
  const std::string_view text =
      "updated;diff;position;ddl;scan_markers;accept_current_schema;resolved=1m30s;scan_rate=500;"
      "scan_parallelism=16;min_checkpoint_frequency=0s;exclude_tables=a,b.c;exclude_columns=x;"
      "end_time=-1h";
  const FeedOptions options = changefeed(text);
  EXPECT_EQ(of_sink(text),
            uncompressed({.diff = true, .key_in_value = true, .updated = true, .position = true}));
  EXPECT_TRUE(options.ddl && options.scan_markers && options.log.accept_current_schema);
  EXPECT_EQ(options.resolved, 90s);
  EXPECT_EQ(options.min_checkpoint_frequency, 0s);
  EXPECT_EQ(options.scan_rate, 500U);
  EXPECT_EQ(options.scan_parallelism, 16U);
  EXPECT_EQ(options.excluded_tables.at(1).text(), "b.c");
  EXPECT_EQ(options.excluded_columns.at(0).column.name(), "x");
  EXPECT_EQ(std::get<FromNow>(options.end_time.value()).offset, -1h);
}

TEST(Options, ACursorTurnsTheScanOffAndSelectsTheMode) {
  EXPECT_EQ(changefeed("cursor=-1h").initial_scan, InitialScan::no);
  EXPECT_EQ(changefeed("cursor=-1h;initial_scan").initial_scan, InitialScan::yes);
  EXPECT_EQ(changefeed("no_initial_scan").initial_scan, InitialScan::no);
  EXPECT_EQ(changefeed("initial_scan_only").initial_scan, InitialScan::only);
  EXPECT_EQ(changefeed("cursor=0-1-5").log.coordinates, CoordinateMode::gtid);
}

TEST(Options, RefusesBadNamesAndValues) {
  expect_refusals(changefeed,
                  {{"updatd", "did you mean updated?"},
                   {"colour=hunter", "unknown option 'colour'"},
                   {"webhook_auth_header=Basic hunter", "cannot be used with files, S3 or Azure"},
                   {"format=Avro", "can only be written to Kafka"},
                   {"format=protobuf", "format = 'protobuf' is a CockroachDB feature"},
                   {"schema_change_policy=ignore", "CockroachDB feature"},
                   {"format=xml", "choose one of json, csv"},
                   {"format", "needs a value"},
                   {"diff=false", "takes no value"},
                   {"resolved=10", "duration"},
                   {"resolved=-1s", "duration"},
                   {"scan_rate=0", "from 1"},
                   {"scan_parallelism=17", "from 1 to 16"},
                   {"cursor=soon", "option cursor"},
                   {"end_time=binlog.000001:4", "--until"},
                   {"exclude_columns=a.b.c.d", "option exclude_columns"}});
}

TEST(Options, RefusesOptionsThatExcludeEachOther) {
  expect_refusals(changefeed, {{"diff;envelope=bare", "diff needs"},
                               {"envelope=row", "files, S3 or Azure"},
                               {"envelope=key_only", "files, S3 or Azure"},
                               {"format=csv", "needs initial_scan = 'only'"},
                               {"format=csv;initial_scan_only;scan_markers", "scan_markers cannot"},
                               {"format=csv;initial_scan_only;envelope=bare", "envelope cannot"},
                               {"initial_scan=only;resolved", "resolved cannot"},
                               {"initial_scan_only;updated", "updated cannot"},
                               {"initial_scan_only;cursor=-1h", "reads the present"},
                               {"initial_scan;no_initial_scan", "no_initial_scan cannot"},
                               {"initial_scan_only;no_initial_scan", "initial_scan_only cannot"},
                               {"cursor=2024-01-02;end_time=2024-01-01", "before cursor"},
                               {"cursor=-1h;end_time=-2h", "before cursor"},
                               {"cursor=0-1-5;coordinates=file", "cursor is a GTID"},
                               {"cursor=b.01:4;coordinates=gtid", "cursor is a file"}});
}

TEST(Options, TailRefusesWhatOnlyAChangefeedHas) {
  expect_refusals(tail, {{"cursor='-1h'", "use --since"},
                         {"initial_scan", "does not apply to tail"},
                         {"format=csv", "only JSON"},
                         {"diff,envelope=row", "diff needs"}});
}

TEST(Options, ThoseThatMeanNothingHereGiveANoticeAndDefineNothing) {
  const SinkAddress folder = parse_sink_address("file:///feed");
  const OptionList given{{"gc_protect_expires_after", "24h"}, {"unordered", {}}};
  EXPECT_THAT(plan_feed(folder, given).sink.notices,
              testing::ElementsAre(testing::HasSubstr("gc_protect_expires_after has no effect"),
                                   testing::HasSubstr("unordered has no effect")));
  EXPECT_TRUE(defining_options(folder, given).empty());
}

TEST(Options, RoutingIsRefusedWhereItCouldDoNothing) {
  const auto into = [](const char* uri) {
    return [uri](std::string_view text) {
      OptionList given;
      parse_option_list(text, given);
      return plan_feed(parse_sink_address(uri), given);
    };
  };
  expect_refusals(into("file:///feed"),
                  {{"key_column=c", "cannot be used with files"},
                   {"headers_json_column_name=c", "cannot be used with files"},
                   {"topic_column=''", "give the name of a column"},
                   {"topic_column=`t`.c", "without its table"},
                   {"transaction_markers,initial_scan=only", "initial_scan = 'only'"},
                   {"csv_header", "format = 'json'"}});
  expect_refusals(into("kafka://broker?topic_name=all"), {{"topic_column=c", "topic_name"}});
  expect_refusals(into("kafka://broker"),
                  {{"transaction_markers,envelope=maxwell", "has only rows"}});
  expect_refusals(into("mysql://root@target"), {{"topic_column=c", "cannot be used with"}});
}

TEST(DefiningOptions, LeaveOutDefaultsAndTuning) {
  EXPECT_EQ(defining("format=JSON;envelope=wrapped;key_in_value;initial_scan;coordinates=file;"
                     "resolved=1s;on_error=fail;on_truncate=skip;scan_rate=5;accept_current_schema;"
                     "schema_change_policy=stop;exclude_tables="),
            "");
  EXPECT_EQ(defining("cursor=0-1-5;coordinates=gtid;no_initial_scan"), "cursor = '0-1-5'");
}

TEST(DefiningOptions, HaveOneSpellingThatReadsBack) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"updated;envelope=BARE", "envelope = 'bare', updated"},
      {"no_initial_scan", "initial_scan = 'no'"},
      {"cursor=-60m;initial_scan", "cursor = '-1h', initial_scan = 'yes'"},
      {"cursor=-1h1s", "cursor = '-3601000000000ns'"},
      {"cursor=", "cursor = ''"},
      {"envelope=maxwell", "envelope = 'maxwell', full_table_name"},
      {"envelope=maxwell;full_table_name", "envelope = 'maxwell', full_table_name"},
      {"end_time=2024-01-02 01:00+01", "end_time = '2024-01-02T00:00:00Z'"},
      {"coordinates=Gtid;compression=GZIP", "compression = 'gzip', coordinates = 'gtid'"},
      {"exclude_tables=`b`.t, a,b.t", "exclude_tables = '*.a, b.t'"},
      {"exclude_columns=T.`It's`", "exclude_columns = '*.T.`it''s`'"}};
  for (const auto& [typed, spelled] : cases) {
    EXPECT_EQ(defining(typed), spelled);
    EXPECT_EQ(to_text(defining_options(folder(), defining_options(folder(), list(typed)))),
              spelled);
  }
}

TEST(Options, TextHidesValuesThatCouldBeSecret) {
  EXPECT_EQ(to_text(list("webhook_auth_header=Basic hunter;diff")),
            "diff, webhook_auth_header = 'redacted'");
}

}  // namespace
}  // namespace tailrace
