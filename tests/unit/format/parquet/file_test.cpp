#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <random>

#include "base/error.h"
#include "format/parquet/records.h"

namespace tailrace::parquet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Records = std::vector<std::string>;

struct Written {
  std::string file;
  FileSummary summary;
};

Written written(std::vector<Field> fields, const Records& records,
                Compression compression = Compression::zstd) {
  Written result;
  const auto writer =
      make_writer(std::move(fields), compression, [&](Bytes bytes) { result.file += bytes; });
  for (const std::string& record : records) writer->write(record);
  result.summary = writer->close();
  return result;
}

std::string floats_cell(const std::vector<float>& floats) {
  return sized_cell({reinterpret_cast<const char*>(floats.data()), 4 * floats.size()});
}

Int128 all_nines(unsigned digits) { return digits == 0 ? 0 : all_nines(digits - 1) * 10 + 9; }

std::string noise(std::size_t size, unsigned seed) {
  std::mt19937_64 random{seed};
  std::string bytes(size / 8 * 8, '\0');
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  return bytes;
}

TEST(ParquetFile, EachTypeKeepsItsExtremesAndIsBoundedByThem) {
  struct Case {
    Field field;
    std::string least;
    std::string greatest;
  };
  using Long = std::numeric_limits<std::int64_t>;
  std::vector<Case> cases{
      {{.type = Type::int32}, integer_cell(INT32_MIN), integer_cell(INT32_MAX)},
      {{.type = Type::int64}, integer_cell(Long::min()), integer_cell(Long::max())},
      {{.type = Type::uint64}, integer_cell(1), number_cell(UINT64_MAX)},
      {{.type = Type::float32}, number_cell(-1.5), number_cell(double{3.4e38F})},
      {{.type = Type::float64}, number_cell(-1e308), number_cell(5e-324)},
      {{.type = Type::date}, integer_cell(-719'528), integer_cell(2'932'896)},
      {{.type = Type::timestamp}, integer_cell(-1), integer_cell(1)},
      {{.type = Type::timestamptz}, integer_cell(-1), integer_cell(1)},
      {{.type = Type::string, .has_few_values = true}, sized_cell(""), sized_cell("é")},
      {{.type = Type::json}, sized_cell("1"), sized_cell("{}")},
      {{.type = Type::binary}, sized_cell("\x7f"), sized_cell("\x80")}};
  for (unsigned digits = 1; digits <= 38; ++digits) {
    cases.push_back({{.type = Type::decimal, .precision = digits, .scale = digits / 2},
                     number_cell(-all_nines(digits)),
                     number_cell(all_nines(digits))});
  }
  for (auto& [field, least, greatest] : cases) {
    SCOPED_TRACE(testing::Message{} << static_cast<int>(field.type) << " " << field.precision);
    field.name = "c";
    const Records records{greatest, null_cell, least};
    const auto [file, summary] = written({field}, records);
    EXPECT_EQ(records_in(file, {field}), records);
    const std::size_t head = width_of(field.type) == 0 ? 5 : 1;
    EXPECT_EQ(summary.columns[0].least, least.substr(head));
    EXPECT_EQ(summary.columns[0].greatest, greatest.substr(head));
    EXPECT_EQ(summary.columns[0].nulls, 1);
    EXPECT_EQ(summary.rows, 3);
    EXPECT_EQ(summary.bytes, file.size());
  }
}

TEST(ParquetFile, ListsMayBeNullEmptyOrLong) {
  const std::vector<Field> fields{{"v", Type::float_list, 0, 0, 1, 2}};
  const Records records{floats_cell({1, 2}), null_cell, floats_cell({}),
                        floats_cell(std::vector<float>(100'000, 0.5)), floats_cell({3})};
  for (const auto compression : {Compression::none, Compression::gzip, Compression::zstd})
    EXPECT_TRUE(records_in(written(fields, records, compression).file, fields) == records);
}

TEST(ParquetFile, MayHaveNoRows) {
  const auto [file, summary] = written({{"a"}}, {});
  EXPECT_THAT(records_in(file, {{"a"}}), ElementsAre());
  EXPECT_EQ(summary.columns[0].least, std::nullopt);
}

TEST(ParquetFile, IsReadByIdAndWidened) {
  const std::string record = integer_cell(-7) + number_cell(0.25) + number_cell(Int128{-5});
  const std::string file =
      written({{.name = "a", .type = Type::int32, .id = 1, .is_required = true},
               {.name = "b", .type = Type::float32, .id = 2},
               {"c", Type::decimal, 5, 2, 3}},
              {record})
          .file;
  EXPECT_THAT(
      records_in(file, {{"a", Type::decimal, 30, 2, 3},
                        {.name = "c", .id = 9},
                        {.name = "x", .type = Type::int64, .id = 1},
                        {.name = "y", .type = Type::float64, .id = 2}}),
      ElementsAre(number_cell(Int128{-5}) + null_cell + integer_cell(-7) + number_cell(0.25)));
  for (const Field& other : {Field{"c", Type::decimal, 9, 3, 3}, Field{"c", Type::decimal, 4, 2, 3},
                             Field{"c", Type::int64, 0, 0, 3}, Field{.name = "a", .id = 1}}) {
    EXPECT_THAT([&] { records_in(file, {other}); },
                ThrowsMessage<DecodeError>(HasSubstr("is of another type")));
  }
}

TEST(ParquetFile, WithoutIdsIsNotReadAsNulls) {
  const std::string file = written({{"a"}}, {sized_cell("x")}).file;
  EXPECT_THAT(([&] { records_in(file, {{.name = "a", .id = 1}}); }),
              ThrowsMessage<DecodeError>(HasSubstr("have no ids")));
}

TEST(ParquetFile, RefusesNullInARequiredColumn) {
  EXPECT_THAT(([] { written({{.name = "k", .is_required = true}}, {null_cell}); }),
              ThrowsMessage<Error>(HasSubstr("required Parquet column k")));
}

TEST(ParquetFile, BoundsSpanRowGroupsAndReadsAreFew) {
  const std::vector<Field> fields{
      {"n", Type::int64}, {"late", Type::string}, {"long", Type::binary}};
  Records records;
  for (int i = 0; i < 40; ++i) {
    records.push_back(integer_cell(i == 20 ? -1 : i) + (i < 35 ? null_cell : sized_cell("z")) +
                      sized_cell(noise(i == 39 ? 20 << 20 : 1 << 20, i)));
  }
  const auto [file, summary] = written(fields, records);
  EXPECT_EQ(summary.row_group_offsets.size(), 3);
  EXPECT_EQ(summary.row_group_offsets[0], 4);
  EXPECT_EQ(summary.columns[0].least, integer_cell(-1).substr(1));
  EXPECT_EQ(summary.columns[0].greatest, integer_cell(39).substr(1));
  EXPECT_EQ(summary.columns[1].least, "z");
  EXPECT_EQ(summary.columns[1].nulls, 35);
  EXPECT_FALSE(summary.columns[2].greatest);
  int reads = 0;
  EXPECT_TRUE(records_in(file, fields, &reads) == records);
  EXPECT_LT(reads, 40);
  reads = 0;
  EXPECT_EQ(records_in(file, {fields[0]}, &reads).size(), 40);
  EXPECT_LE(reads, 4);
}

TEST(ParquetFile, BoundsLeaveOutNanAndCoverBothZeros) {
  const auto summary = written({{"f", Type::float64}},
                               {number_cell(std::nan("")), number_cell(0.0), number_cell(-0.0)})
                           .summary;
  EXPECT_EQ(summary.columns[0].least, number_cell(-0.0).substr(1));
  EXPECT_EQ(summary.columns[0].greatest, number_cell(0.0).substr(1));
}

TEST(ParquetFile, DamageIsAnErrorAndNeverOtherValues) {
  const std::vector<Field> fields{{.name = "a", .type = Type::int64, .id = 1},
                                  {.name = "b", .id = 2}};
  const Records records{integer_cell(1) + sized_cell("first"),
                        integer_cell(2) + sized_cell("middle"),
                        integer_cell(3) + sized_cell("zenith")};
  const std::string file = written(fields, records, Compression::none).file;
  for (std::size_t size = 0; size < file.size(); size += 7)
    EXPECT_THROW(records_in(file.substr(0, size), fields), DecodeError) << size;
  std::string changed = file;
  changed[changed.find("middle")] = 'f';
  EXPECT_THAT([&] { records_in(changed, fields); },
              ThrowsMessage<DecodeError>(HasSubstr("a.parquet")));
  // The footer has no checksum, so a change there need only do no harm to the process.
  for (std::size_t at = 0; at < file.size(); ++at) {
    changed = file;
    changed[at] = static_cast<char>(changed[at] ^ 0x55);
    try {
      records_in(changed, fields);
    } catch (const DecodeError&) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

TEST(ParquetFile, PassesOnWhatItsCallbacksThrow) {
  const std::vector<Field> fields{{"a", Type::binary}};
  const Records records(20, sized_cell(noise(1 << 20, 1)));
  const std::string file = written(fields, records, Compression::none).file;
  int reads = 0;
  const auto reader = make_reader(fields, {"a", file.size(), [&](auto offset, auto size) {
                                             if (++reads > 1) throw TransientError{"cut"};
                                             return file.substr(offset, size);
                                           }});
  EXPECT_THROW(std::ignore = reader->next(), TransientError);

  int calls = 0;
  auto writer = make_writer(fields, Compression::none, [&](Bytes) {
    ++calls;
    throw TransientError{"full"};
  });
  writer->write(records[0]);
  EXPECT_THROW(std::ignore = writer->close(), TransientError);
  writer.reset();
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace tailrace::parquet
