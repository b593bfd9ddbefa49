#include "lake/rig.h"
#include "lake/sink/compaction.h"
#include "lake/sink/ddl_effect.h"
#include "lake/table/bounds.h"
#include "lake/table/manifest.h"

namespace tailrace::lake {
namespace {

using parquet::Field;
using parquet::Type;
using testing::ElementsAre;
using testing::IsEmpty;

Layout layout_of(std::vector<Field> fields) {
  Layout layout{std::move(fields), {1}};
  for (Field& field : layout.fields) field.id = ++layout.last_id;
  return layout;
}

std::vector<int> ids_of(const Evolution& evolution) {
  std::vector<int> ids;
  for (const Field& field : evolution.layout.fields) ids.push_back(field.id);
  return ids;
}

TEST(Evolve, KeepsIdsThroughSwappedNamesAndPromotions) {
  const Layout old = layout_of({{"id", Type::int32}, {"a", Type::decimal, 9, 2}, {"b"}});
  const Evolution next =
      evolve(old, layout_of({{"id", Type::int64}, {"a"}, {"b", Type::decimal, 20, 2}, {"c"}}),
             {.columns = {{"A", "b"}, {"b", "a"}}});
  EXPECT_TRUE(next.keeps_rows);
  EXPECT_THAT(ids_of(next), ElementsAre(1, 3, 2, 4));
}

TEST(Evolve, GivesANameThatIsUsedAgainANewId) {
  const Layout old = layout_of({{"id"}, {"a"}});
  EXPECT_THAT(ids_of(evolve(old, old, {.dropped_columns = {"A"}})), ElementsAre(1, 3));
  EXPECT_THAT(ids_of(evolve(old, layout_of({{"id"}, {"a"}, {"b"}}), {.columns = {{"a", "b"}}})),
              ElementsAre(1, 3, 2));
}

TEST(Evolve, KeepsNoRowsThroughWhatIcebergCannotDo) {
  const Layout old = layout_of({{"id"}, {"a", Type::decimal, 9, 2}});
  for (const Field& field : {Field{"a", Type::decimal, 10, 3}, {"a", Type::decimal, 8, 2}, {"a"}}) {
    const Evolution next = evolve(old, layout_of({{"id"}, field}));
    EXPECT_FALSE(next.keeps_rows);
    EXPECT_THAT(ids_of(next), ElementsAre(1, 3));
  }
  EXPECT_FALSE(evolve(old, layout_of({{"id"}, {"b"}}), {.columns = {{"unsent", "b"}}}).keeps_rows);
  EXPECT_FALSE(
      evolve(old, layout_of({{"id"}, {"unsent"}}), {}, *schema_of({"unsent"}, false)).keeps_rows);
  EXPECT_FALSE(evolve(old, {old.fields, {2}}).keeps_rows);
}

TEST(Bounds, CutTextAtACharacterAndRoundUp) {
  const std::string start(15, 'a');
  EXPECT_EQ(lower_bound_of({}, start + "éz"), start + "é");
  EXPECT_EQ(upper_bound_of({}, start + "é"), start + "é");
  EXPECT_EQ(upper_bound_of({}, start + "éz"), start + "ê");
  EXPECT_EQ(upper_bound_of({}, start + "\U0010ffffz"), start.substr(1) + "b");
  EXPECT_EQ(upper_bound_of({}, start + "\ud7ffz"), start + "\ue000");
  EXPECT_EQ(upper_bound_of({.type = Type::binary}, std::string(17, '\xff')), std::nullopt);
}

TEST(Bounds, GiveADecimalItsShortestForm) {
  const auto of = [](parquet::Int128 number) {
    return lower_bound_of({.type = Type::decimal},
                          {reinterpret_cast<char*>(&number), sizeof number});
  };
  EXPECT_EQ(of(0), std::string(1, '\0'));
  EXPECT_EQ(of(128), std::string("\0\x80", 2));
  EXPECT_EQ(of(-128), "\x80");
  EXPECT_EQ(of(-129), "\xff\x7f");
}

TEST(Manifest, ReadsBackAndIsRefusedWhenCutAnywhere) {
  const ContentFile file =
      ContentFile::of("d", position_fields(), {2, 300, {4}, {{0, "x", "x"}, {}}}, "data");
  const std::string bytes = manifest_file(
      {.entries = {{ManifestEntry::Status::deleted, 5, 6, 7, file}}}, {{"schema-id", 0}});
  Manifest read;
  parse_entries(bytes, read);
  ASSERT_EQ(read.entries.size(), 1U);
  EXPECT_EQ(read.entries[0].sequence, 6);
  EXPECT_EQ(read.entries[0].file.referenced, "data");
  EXPECT_EQ(read.entries[0].file.encoded, file.encoded);
  for (std::size_t cut = 1; cut < file.encoded.size(); ++cut)
    EXPECT_THROW(parse_entries(Bytes{bytes}.substr(0, bytes.size() - cut), read), DecodeError);
}

TEST(Compaction, ChoosesSmallFilesOfLikeSizeAndWornOnes) {
  const FileLoad tiny{1000, 10};
  const FileLoad medium{8 << 20, 200'000};
  const FileLoad large{40 << 20, 1'000'000};
  EXPECT_THAT(choose_compaction({tiny, tiny, tiny, medium, large}), IsEmpty());
  EXPECT_THAT(choose_compaction({tiny, medium, tiny, tiny, tiny}), ElementsAre(0, 2, 3, 4));
  EXPECT_THAT(choose_compaction({large, large, large, large}), IsEmpty());
  EXPECT_THAT(choose_compaction({large, {40 << 20, 1'000'000, 300'000}}), ElementsAre(1));
  EXPECT_EQ(choose_compaction(std::vector(100, medium)).size(), 16U);
}

TEST(DdlEffect, RescansOnlyWhereSentValuesChange) {
  using enum SchemaChange::Effect;
  const SchemaPtr table = schema_of({"id", "a", "secret"}, true);
  const SchemaPtr sent = schema_of({"id", "a"}, true);
  const auto effect = [&](SchemaChange change, const std::optional<Derivation>& derivation = {}) {
    change.before = change.after = table;
    return effect_of({.kind = Notice::Kind::columns_changed, .schema_change = change}, sent.get(),
                     derivation);
  };
  const SchemaChange of_secret{
      .effect = values_changed, .changed_columns = {"secret"}, .rewritten_columns = {"secret"}};
  const SchemaChange renames_a{.effect = values_changed, .changed_columns = {"a"}};
  EXPECT_EQ(effect(of_secret), DdlEffect::altered);
  EXPECT_EQ(effect(renames_a), DdlEffect::altered);
  EXPECT_EQ(effect({.effect = values_changed, .rewritten_columns = {"a"}}), DdlEffect::rewritten);
  EXPECT_EQ(effect({.effect = unknown}), DdlEffect::rewritten);
  EXPECT_EQ(effect(of_secret, Derivation{.inputs = {"secret"}}), DdlEffect::rewritten);
  EXPECT_EQ(effect(renames_a, Derivation{.origins = {"id", "a"}, .is_query = true}),
            DdlEffect::rewritten);
}

}  // namespace
}  // namespace tailrace::lake
