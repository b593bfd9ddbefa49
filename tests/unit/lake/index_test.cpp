#include <random>

#include "lake/index/row_index.h"
#include "lake/rig.h"

namespace tailrace::lake {
namespace {

RowId id_of(const std::vector<parquet::Field>& fields, auto fill) {
  Buffer record;
  fill(record);
  return RowIdMaker{fields, fields}.of(record.view());
}

RowId id_of_texts(Bytes first, std::optional<Bytes> second) {
  return id_of({{.id = 1}, {.id = 2}}, [&](Buffer& record) {
    parquet::append_sized_cell(record, first);
    second ? parquet::append_sized_cell(record, *second) : parquet::append_null_cell(record);
  });
}

TEST(RowId, TellsApartValuesThatRunTogether) {
  const std::string lengthy(40, 'x');
  const std::set<RowId> ids{id_of_texts("ab", "c"),      id_of_texts("a", "bc"),
                            id_of_texts("a", ""),        id_of_texts("a", std::nullopt),
                            id_of_texts({"a\0", 2}, ""), id_of_texts(lengthy, "1"),
                            id_of_texts(lengthy, "2"),   id_of_texts(lengthy + "1", "")};
  EXPECT_EQ(ids.size(), 8U);
}

// Staged batches hold ids, so a later release must make the same.
TEST(RowId, KeepsItsFormatAndTheOrderOfNumbers) {
  const auto of = [](std::int64_t number) {
    return id_of({{.type = parquet::Type::int32, .id = 1}},
                 [&](Buffer& record) { parquet::append_number_cell(record, number); });
  };
  EXPECT_LT(of(-1), of(0));
  EXPECT_LT(of(255), of(256));
  EXPECT_EQ(of(5), (RowId{0x8000000000000005, {1, 0}}));
  EXPECT_EQ(id_of_texts("a", std::nullopt), (RowId{0x6100000000000000, {0x610000000101, 0}}));
}

TEST(RowIndex, FindsWhatAMapFindsThroughMergesAndReopening) {
  const ScratchFolder scratch;
  std::mt19937_64 random{1};
  std::optional<RowIndex> index{std::in_place, scratch.path, 700};
  std::map<std::string, std::vector<RowId>, std::less<>> files;
  for (int round = 0; round < 60; ++round) {
    std::string name = std::to_string(round);
    std::vector<RowId>& ids = files[name];
    ids.resize(1 + random() % (round % 10 == 0 ? 3000 : 200));
    for (RowId& id : ids) id = {random() % 2000, {random() % 2}};
    index->add("1", [&](const auto& take) {
      std::ranges::for_each(ids, take);
      return name;
    });
    if (round % 3 == 2) files.erase(std::to_string(random() % round));
    index->tidy("1", [&](const std::string& file) { return files.contains(file); });
    if (round % 7 == 0) index.emplace(scratch.path, 700);
    EXPECT_LE(index->runs(), 12U);

    std::set<IndexEntry> wanted;
    for (std::uint64_t i = random() % 300; i-- > 0;)
      wanted.insert(IndexEntry{RowId{random() % 2100, {random() % 2}}});
    const std::vector sorted(wanted.begin(), wanted.end());
    RowIndex::Numbers numbers;
    std::multiset<IndexEntry> expected;
    for (const auto& [file, rows] : files) {
      ASSERT_TRUE(index->has("1", file));
      const auto number = static_cast<std::uint32_t>(numbers[file] = std::stoul(file));
      for (std::uint32_t i = 0; i < rows.size(); ++i) {
        if (wanted.contains({rows[i]})) expected.insert({rows[i], number, i});
      }
    }
    std::multiset<IndexEntry> found;
    index->find("1", sorted, numbers, [&](std::size_t i, std::size_t file, std::uint32_t position) {
      found.insert({sorted[i].id, static_cast<std::uint32_t>(file), position});
      return true;
    });
    ASSERT_EQ(found, expected) << "round " << round;
  }
}

}  // namespace
}  // namespace tailrace::lake
