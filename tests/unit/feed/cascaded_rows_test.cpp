#include "feed/scan/cascaded_rows.h"

#include <gtest/gtest.h>

namespace tailrace {
namespace {

class Cascaded : public testing::Test {
 protected:
  enum Slot : std::uint8_t { owner, editor, code };

  bool add(Slot slot, Value where, std::optional<Value> set = {}) {
    Notice notice{.kind = Notice::Kind::cascade, .where = {{&schema.columns[slot], where}}};
    if (set) notice.set = {{&schema.columns[slot], *set}};
    return rows.add(notice);
  }

  std::optional<Row> apply(int its_owner, int its_editor, Bytes its_code = "a") {
    const Value row[] = {Value::of_int(its_owner), Value::of_int(its_editor),
                         Value::of_bytes(its_code)};
    return rows.apply(schema, row);
  }

  const TableSchema schema{{"d", "t"}, {{"owner"}, {"editor"}, {"code", ColumnType::text}}};
  CascadedRows rows;
};

TEST_F(Cascaded, DeletesAndNullsAreRepeatedInAChunk) {
  ASSERT_TRUE(add(owner, Value::of_int(1)));
  ASSERT_TRUE(add(editor, Value::of_int(2), Value{}));
  EXPECT_FALSE(apply(1, 2));
  EXPECT_TRUE(apply(2, 2).value()[editor].is_null());
  EXPECT_EQ(apply(2, 1).value()[editor].as_int(), 1);
  EXPECT_FALSE(rows.has_doubt());
}

TEST_F(Cascaded, WhatDependsOnWhenTheChunkWasReadIsRefused) {
  EXPECT_FALSE(rows.add({.kind = Notice::Kind::cascade}));
  EXPECT_FALSE(add(owner, Value::of_int(1), Value::of_int(2)));
  ASSERT_TRUE(add(owner, Value::of_int(1)));
  EXPECT_FALSE(add(owner, Value::of_int(2), Value{}));
}

TEST_F(Cascaded, TextThatACollationMayTakeForTheSameIsInDoubt) {
  for (const Bytes near : {"ABC", "abc ", "äbc"}) {
    rows = {};
    ASSERT_TRUE(add(code, Value::of_bytes("abc")));
    EXPECT_FALSE(apply(0, 0, "abc"));
    EXPECT_TRUE(apply(0, 0, "abd"));
    EXPECT_FALSE(rows.has_doubt());
    EXPECT_TRUE(apply(0, 0, near));
    EXPECT_TRUE(rows.has_doubt()) << near;
  }
}

}  // namespace
}  // namespace tailrace
