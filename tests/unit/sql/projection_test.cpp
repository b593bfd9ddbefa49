#include "sql/projection.h"

#include "refusal.h"
#include "sql/statement.h"

namespace tailrace {
namespace {

using testing::ElementsAre;

TableFilter excluding(std::string_view columns) {
  return {.excluded_columns = parse_excluded_columns(columns)};
}

std::vector<Value> row_from(int first) {
  return {Value::of_int(first), Value::of_int(first + 1), Value::of_int(first + 2),
          Value::of_int(first + 3)};
}

std::vector<std::int64_t> numbers(Row row) {
  std::vector<std::int64_t> all;
  for (const Value& value : row) all.push_back(value.as_int());
  return all;
}

const SchemaPtr visits = std::make_shared<TableSchema>(
    TableSchema{{"db", "t"}, {{"pin"}, {"day"}, {"token"}, {"id"}}, {3, 1}});

TEST(KeptColumns, AreThoseThatNoPatternMatches) {
  const TableSchema schema{
      {"db", "t"}, {{"id"}, {"Password"}, {"api_token"}, {"note"}, {"age"}}, {0}};
  EXPECT_THAT(kept_columns(schema, excluding("password, t.*_token, db.t.age, other.t.note")),
              ElementsAre(0, 3));
}

TEST(Projection, RefusesToExcludePartOfTheKey) {
  EXPECT_THAT(refusal<Error>([] {
                return Projection{visits, excluding("i*")};
              }),
              testing::HasSubstr("db.t.id, which is part of the table's key"));
}

TEST(Projection, RenumbersTheKeyAndKeepsItsOrder) {
  const Projection projection{visits, excluding("pin, token")};
  EXPECT_THAT(projection.schema()->columns, ElementsAre(testing::Field(&Column::name, "day"),
                                                        testing::Field(&Column::name, "id")));
  EXPECT_THAT(projection.schema()->key, ElementsAre(1, 0));
}

TEST(Projection, NarrowsEachImageThatARowHas) {
  Projection projection{visits, excluding("pin, token")};
  const std::vector<Value> before = row_from(10);
  const std::vector<Value> after = row_from(20);
  const Change update = projection.apply({Change::Kind::update, visits, before, after});
  EXPECT_EQ(update.schema, projection.schema());
  EXPECT_THAT(numbers(update.before), ElementsAre(11, 13));
  EXPECT_THAT(numbers(update.after), ElementsAre(21, 23));

  const Change removal = projection.apply({Change::Kind::remove, visits, after});
  EXPECT_THAT(numbers(removal.before), ElementsAre(21, 23));
  EXPECT_TRUE(removal.after.empty());
  EXPECT_TRUE(projection.apply({.schema = visits, .after = after}).before.empty());
}

TEST(Projection, KeepsWhatElseIsKnownOfARow) {
  Projection projection{visits, excluding("pin")};
  const std::vector<Value> before = row_from(10);
  const RowOrigin origin;
  const Change row = projection.apply({.kind = Change::Kind::remove,
                                       .schema = visits,
                                       .before = before,
                                       .is_half_of_update = true,
                                       .image_number = 7,
                                       .origin = &origin});
  EXPECT_EQ(row.kind, Change::Kind::remove);
  EXPECT_TRUE(row.is_half_of_update);
  EXPECT_EQ(row.image_number, 7U);
  EXPECT_EQ(row.origin, &origin);
}

TEST(Projection, PassesTheRowItselfIfNothingIsExcluded) {
  Projection projection{visits, excluding("other.pin")};
  const Change row{.schema = visits};
  EXPECT_EQ(&projection.apply(row), &row);
}

}  // namespace
}  // namespace tailrace
