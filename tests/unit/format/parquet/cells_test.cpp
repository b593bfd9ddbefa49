#include "format/parquet/cells.h"

#include <gmock/gmock.h>

#include "format/parquet/records.h"

namespace tailrace::parquet {
namespace {

Column column_of(ColumnType type, std::string word = "", unsigned precision = 0,
                 unsigned scale = 0) {
  return {.name = "c",
          .type = type,
          .declared = {.type = std::move(word), .precision = precision, .scale = scale}};
}

CellWriter writer_of(Column column, Typing typing = Typing::iceberg,
                     OnInvalidValue on_invalid = OnInvalidValue::pause,
                     std::vector<std::size_t> key = {}) {
  return {TableSchema{TableName{"d", "t"}, {std::move(column)}, std::move(key)}, 0, typing,
          on_invalid};
}

std::string cell_of(CellWriter writer, Value value) {
  Buffer out;
  writer.append(out, value);
  return std::string{out.view()};
}

Value day_of(unsigned year, unsigned month, unsigned day) {
  return Value::of_civil({.day = day, .month = month, .year = year});
}

TEST(ParquetCells, TypesFollowTheDeclaration) {
  const auto expect = [](const Column& column, Type changefeed, Type iceberg) {
    EXPECT_EQ(writer_of(column, Typing::changefeed).field().type, changefeed);
    EXPECT_EQ(writer_of(column).field().type, iceberg) << column.declared.type;
  };
  using enum ColumnType;
  expect(column_of(signed_integer, "int"), Type::int32, Type::int32);
  expect(column_of(signed_integer), Type::int64, Type::int64);
  expect(column_of(unsigned_integer, "mediumint"), Type::int32, Type::int32);
  expect(column_of(unsigned_integer, "int"), Type::int64, Type::int64);
  expect(column_of(unsigned_integer, "bigint"), Type::uint64, Type::decimal);
  expect(column_of(decimal, "decimal", 38, 30), Type::decimal, Type::decimal);
  expect(column_of(decimal, "decimal", 39), Type::string, Type::string);
  expect(column_of(decimal, "decimal"), Type::string, Type::string);
  expect(column_of(time), Type::string, Type::int64);
  expect(column_of(timestamp), Type::string, Type::timestamptz);
  expect(column_of(json), Type::json, Type::string);
}

TEST(ParquetCells, DecimalsAreExactOrRefused) {
  const auto cell = [](Bytes digits) {
    return cell_of(writer_of(column_of(ColumnType::decimal, "decimal", 5, 2)),
                   Value::of_bytes(digits));
  };
  EXPECT_EQ(cell("-999.99"), number_cell(Int128{-99'999}));
  EXPECT_EQ(cell("0.05"), number_cell(Int128{5}));
  EXPECT_EQ(cell("7"), number_cell(Int128{700}));
  EXPECT_EQ(cell("0007.5000"), number_cell(Int128{750}));
  for (const Bytes digits : {"1000.00", "1000", "0.001", "1e2", "1.2.3"})
    EXPECT_THROW(cell(digits), RowRefused) << digits;
  EXPECT_THROW(cell(std::string(65, '9')), RowRefused);
  EXPECT_EQ(cell_of(writer_of(column_of(ColumnType::unsigned_integer, "bigint")),
                    Value::of_uint(UINT64_MAX)),
            number_cell(Int128{UINT64_MAX}));
}

TEST(ParquetCells, AnIntegerIsNeverCut) {
  EXPECT_THROW(
      cell_of(writer_of(column_of(ColumnType::signed_integer, "int")), Value::of_int(1LL << 31)),
      RowRefused);
  EXPECT_THROW(cell_of(writer_of(column_of(ColumnType::unsigned_integer, "int")),
                       Value::of_uint(UINT64_MAX)),
               RowRefused);
}

TEST(ParquetCells, OldDaysAreGregorian) {
  const Column date = column_of(ColumnType::date);
  EXPECT_EQ(cell_of(writer_of(date), day_of(1582, 10, 10)), integer_cell(-141'432));
  EXPECT_EQ(cell_of(writer_of(date), day_of(0, 1, 1)), integer_cell(-719'528));
  EXPECT_EQ(cell_of(writer_of(column_of(ColumnType::datetime)),
                    Value::of_civil({999'999, 59, 59, 23, 31, 12, 1969})),
            integer_cell(-1));
}

TEST(ParquetCells, AnInvalidValueIsNullOnlyIfAskedAndNotInAKey) {
  const std::pair<ColumnType, Value> cases[] = {{ColumnType::date, day_of(0, 0, 0)},
                                                {ColumnType::datetime, day_of(2021, 2, 31)},
                                                {ColumnType::text, Value::of_bytes("\xff")},
                                                {ColumnType::json, Value::of_bytes("\"\xff\"")}};
  for (const auto& [type, value] : cases) {
    const Column column = column_of(type);
    EXPECT_THROW(cell_of(writer_of(column), value), RowRefused);
    EXPECT_EQ(cell_of(writer_of(column, Typing::iceberg, OnInvalidValue::null), value), null_cell);
    EXPECT_THROW(cell_of(writer_of(column, Typing::iceberg, OnInvalidValue::null, {0}), value),
                 RowRefused);
  }
}

TEST(ParquetCells, AChangefeedSpellsTimesAndKeepsItsJsonValid) {
  const auto cell = [](ColumnType type, Value value) {
    return cell_of(writer_of(column_of(type), Typing::changefeed), value);
  };
  EXPECT_EQ(cell(ColumnType::date, day_of(0, 0, 0)), sized_cell("0000-00-00"));
  EXPECT_EQ(cell(ColumnType::timestamp, day_of(2024, 2, 9)), sized_cell("2024-02-09 00:00:00+00"));
  EXPECT_EQ(cell(ColumnType::time, Value::of_int(-10'000)), sized_cell("-00:00:00.01"));
  EXPECT_EQ(cell(ColumnType::json, Value::of_bytes("[1,2]")), sized_cell("[1, 2]"));
  EXPECT_EQ(cell(ColumnType::json, Value::of_bytes("[1e]")), sized_cell("\"[1e]\""));
}

}  // namespace
}  // namespace tailrace::parquet
