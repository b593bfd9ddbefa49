#include "compat/adopt/record_id.h"

#include <gtest/gtest.h>

namespace tailrace::migrate {
namespace {

TEST(RecordId, IsFoundInARecordWithHalfASurrogatePair) {
  const auto id_with = [](const std::string& note) {
    const std::string value = R"({"after":{"note":")" + note +
                              R"("},"op":"u","source":{"file":"binlog.000001","pos":4,"row":0}})";
    return RecordForm{}.id_of({"topic", "key", value});
  };
  const std::optional<RecordId> cut = id_with(R"(abc\uD83D)");
  ASSERT_TRUE(cut && cut->coordinate);
  EXPECT_EQ(cut->hash, id_with("abcd").value().hash);
}

}  // namespace
}  // namespace tailrace::migrate
