#include "lake/catalog/updates.h"

#include <gmock/gmock.h>

#include "refusal.h"
#include "sinks/catalog/commits.h"

namespace tailrace::lake {
namespace {

class MetadataUpdates : public testing::Test {
 protected:
  void update(const boost::json::array& updates, std::int64_t now_ms = 2000) {
    table = next_metadata(table, fmt::format("v{}", ++version), {}, updates, now_ms).value();
  }
  bool meets(const std::string& requirement) {
    return next_metadata(table, "v", json_list(requirement), {}, 0).has_value();
  }

  boost::json::object table =
      new_metadata("file:///t", one_column(), {{"format-version", "2"}}, 1000);
  int version = 0;
};

TEST_F(MetadataUpdates, EachRequirementCanFail) {
  const std::string main = R"({"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": )";
  EXPECT_TRUE(meets(main + "null}"));
  update(new_snapshot(INT64_MAX));
  EXPECT_FALSE(meets(main + "null}"));
  EXPECT_TRUE(meets(main + "9223372036854775807}"));
  EXPECT_FALSE(meets(main + "9223372036854775806}"));

  const std::string uuid{table["table-uuid"].as_string()};
  EXPECT_TRUE(meets(R"({"type": "assert-table-uuid", "uuid": ")" + uuid + "\"}"));
  EXPECT_FALSE(meets(R"({"type": "assert-table-uuid", "uuid": "another"})"));
  EXPECT_TRUE(meets(R"({"type": "assert-current-schema-id", "current-schema-id": 0})"));
  EXPECT_FALSE(meets(R"({"type": "assert-current-schema-id", "current-schema-id": 1})"));
  EXPECT_TRUE(meets(R"({"type": "assert-last-assigned-field-id", "last-assigned-field-id": 1})"));
  EXPECT_FALSE(meets(R"({"type": "assert-last-assigned-field-id", "last-assigned-field-id": 2})"));
  EXPECT_THROW(meets(R"({"type": "assert-luck"})"), DecodeError);
}

TEST_F(MetadataUpdates, ASequenceNumberIsUsedOnce) {
  update(new_snapshot(2));
  EXPECT_EQ(table["last-sequence-number"], 2);
  EXPECT_FALSE(next_metadata(table, "v", {}, new_snapshot(1), 0));
  EXPECT_FALSE(next_metadata(table, "v", {}, new_snapshot(2), 0));
}

TEST_F(MetadataUpdates, ASchemaThatComesBackKeepsItsIdButNoFieldIdIsFreed) {
  const auto set_schema = [&](const boost::json::object& schema) {
    update({{{"action", "add-schema"}, {"schema", schema}},
            {{"action", "set-current-schema"}, {"schema-id", -1}}});
  };
  set_schema(json_object(R"({"type": "struct", "fields": [
      {"id": 2, "name": "v", "type": {"type": "list", "element-id": 3, "element": "float"}}]})"));
  EXPECT_EQ(table["current-schema-id"], 1);
  set_schema(one_column());
  EXPECT_EQ(table["current-schema-id"], 0);
  EXPECT_EQ(table["schemas"].as_array().size(), 2);
  EXPECT_EQ(table["last-column-id"], 3);
}

TEST_F(MetadataUpdates, TimesNeverGoBack) {
  update(new_snapshot(1, 9000));
  update(new_snapshot(2, 3000), 4000);
  EXPECT_EQ(table["last-updated-ms"], 9000);
  EXPECT_EQ(table["snapshot-log"], json_list(R"({"timestamp-ms": 9000, "snapshot-id": 1},
                                                {"timestamp-ms": 9000, "snapshot-id": 2})"));
}

TEST_F(MetadataUpdates, ExpiryLeavesNoGapInTheLog) {
  for (const int id : {1, 2, 3}) update(new_snapshot(id));
  table["statistics"] = json_list(R"({"snapshot-id": 2})");
  update(json_list(R"({"action": "remove-snapshots", "snapshot-ids": [2]})"));
  EXPECT_EQ(table["snapshots"].as_array().size(), 2);
  EXPECT_EQ(table["statistics"], json_list(""));
  EXPECT_EQ(table["snapshot-log"], json_list(R"({"timestamp-ms": 2000, "snapshot-id": 3})"));
  EXPECT_THROW(update(json_list(R"({"action": "remove-snapshots", "snapshot-ids": [3]})")),
               DecodeError);
}

TEST_F(MetadataUpdates, TheLogOfFilesIsBounded) {
  update(json_list(R"({"action": "set-properties",
                       "updates": {"write.metadata.previous-versions-max": "2"}})"));
  update({}, 3000);
  update({}, 4000);
  EXPECT_EQ(table["properties"], json_object(R"({"write.metadata.previous-versions-max": "2"})"));
  EXPECT_EQ(table["metadata-log"], json_list(R"({"timestamp-ms": 2000, "metadata-file": "v2"},
                                                {"timestamp-ms": 3000, "metadata-file": "v3"})"));
}

}  // namespace
}  // namespace tailrace::lake
