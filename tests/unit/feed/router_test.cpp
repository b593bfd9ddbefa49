#include "feed/routing/router.h"

#include <gmock/gmock.h>

namespace tailrace {
namespace {

using testing::ElementsAre;
using testing::Pair;

RecordHeaders headers_in(Bytes json) {
  RecordHeaders headers;
  EXPECT_TRUE(add_json_headers(headers, json)) << json;
  return headers;
}

TEST(JsonHeaders, StringsLoseTheirQuotesAndOtherValuesKeepTheirText) {
  EXPECT_THAT(
      headers_in(R"({"a\":":"x,\n\\","n":1.50,"no":null,"o":{"k":["}",1]},"":"","n":true})"),
      ElementsAre(Pair("a\":", "x,\n\\"), Pair("n", "1.50"), Pair("o", R"({"k": ["}", 1]})"),
                  Pair("", ""), Pair("n", "true")));
  for (const Bytes none : {"", "null", " { } "}) EXPECT_THAT(headers_in(none), ElementsAre());
}

TEST(JsonHeaders, OnlyAnObjectWillDo) {
  RecordHeaders headers;
  for (const std::string text : {"[1]", "\"a\"", "{\"a\": 1", "7"})
    EXPECT_FALSE(add_json_headers(headers, text)) << text;
  EXPECT_FALSE(add_json_headers(headers, std::string(1000, '[')));
}

// Notes each row as its kind and its topic, and refuses the topic `refused`.
class NotingSink final : public Sink {
 public:
  void probe() override {}
  void recover(const SinkRun& /*run*/) override {}
  void commit(const Commit& /*commit*/) override {}
  std::size_t write(const TableEvent& /*event*/) override { return 1; }
  void check(const RowEvent& row) override {
    if (row.topic.name == "refused") throw RowRefused{"no"};
  }
  std::size_t write(const RowEvent& row) override {
    check(row);
    rows.push_back("+~-"[static_cast<int>(row.change.kind)] + std::string{row.topic.name});
    return 1;
  }

  std::vector<std::string> rows;
};

class RoutedRows : public testing::Test {
 protected:
  void write(std::optional<Bytes> before, std::optional<Bytes> after) {
    using enum Change::Kind;
    const Value images[] = {Value::of_bytes(before.value_or("")),
                            Value::of_bytes(after.value_or(""))};
    const Change::Kind with_before = after ? update : remove;
    const Change change{before ? with_before : insert, schema, Row{images}.first(1),
                        Row{images}.last(1)};
    router.write(sink, RowEvent{change, {"t"}, Stamp{}});
  }

  void rename(const char* from, const char* to, bool is_planned = false) {
    Notice ddl{.kind = Notice::Kind::columns_changed, .table = schema->name};
    ddl.renaming = {.columns = {{from, to}}, .is_planned = is_planned};
    router.follow(ddl);
  }

  [[nodiscard]] std::optional<std::size_t> found_among(std::initializer_list<const char*> names) {
    TableSchema table{schema->name};
    for (const char* name : names) table.columns.push_back({name});
    const Checkpoint stored = Checkpoint::parse(state.store([] { return true; }));
    return stored.renamed_columns.find(table, "Kind");
  }

  SchemaPtr schema =
      std::make_shared<const TableSchema>(TableSchema{{"db", "t"}, {{"kind", ColumnType::text}}});
  FeedOptions options{.routing = {.topic_column = "Kind"}};
  Checkpoint state;
  Router router{options, state};
  NotingSink sink;
};

TEST_F(RoutedRows, AMoveIsWrittenWholeOrNotAtAll) {
  write("a", "a");
  write("a", "b");
  EXPECT_THROW(write("b", "refused"), RowRefused);
  EXPECT_THAT(sink.rows, ElementsAre("~a", "-a", "+b"));
  EXPECT_THAT(router.topics(), ElementsAre("a", "b"));
}

TEST_F(RoutedRows, ARowWithABadTopicCanBeMendedOrDeleted) {
  schema = std::make_shared<const TableSchema>(
      TableSchema{schema->name, {{"kind", ColumnType::binary}}});
  for (const std::string& bad : {std::string(250, 'x'), std::string{"\xff"}}) {
    EXPECT_THROW(write({}, bad), RowRefused);
    write(bad, {});
    write(bad, "a");
  }
  EXPECT_THAT(sink.rows, ElementsAre("~a", "~a"));
}

TEST_F(RoutedRows, TopicsAreBoundedAndStored) {
  for (std::size_t i = 0; i < Router::most_topics; ++i) write({}, std::to_string(i));
  EXPECT_THROW(write({}, "one more"), RowRefused);
  write("1", "2");
  for (const bool takes_parts : {true, false}) {
    EXPECT_EQ(Checkpoint::parse(state.store([&] { return takes_parts; })).routed_topics,
              state.routed_topics);
  }
  EXPECT_EQ(state.routed_topics.size(), Router::most_topics);
}

TEST_F(RoutedRows, TheOptionStaysWithItsColumnWhenAnotherTakesItsName) {
  rename("kind", "sort");
  EXPECT_EQ(found_among({"kind", "sort"}), 1);
  rename("kind", "other");
  rename("sort", "type");
  EXPECT_EQ(found_among({"other", "kind", "type"}), 2);
}

TEST_F(RoutedRows, APlannedNameCountsOnlyOnceTheOldOneIsGone) {
  rename("kind", "sort", true);
  EXPECT_EQ(found_among({"sort", "kind"}), 1);
  EXPECT_EQ(found_among({"id", "sort"}), 1);
}

}  // namespace
}  // namespace tailrace
