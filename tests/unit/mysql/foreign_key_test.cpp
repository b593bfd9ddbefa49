#include <gtest/gtest.h>

#include "base/text/text.h"
#include "connectors/mysql/binlog/rows/foreign_keys.h"
#include "connectors/mysql/ddl/statement.h"

namespace tailrace::mysql::binlog {
namespace {

std::vector<ForeignKey> keys_added_by(std::string_view ddl) {
  return classify(ddl, {.database = "d"}).effects.at(0).added_keys;
}

// Each as `name(columns) parent(columns) on_delete on_update`.
std::string keys_text(std::string_view ddl) {
  constexpr const char* rules[] = {"none", "cascade", "null"};
  std::vector<std::string> texts;
  for (const ForeignKey& key : keys_added_by(ddl)) {
    texts.push_back(key.name + "(" + join(key.columns, " ") + ") " + key.parent.text() + "(" +
                    join(key.parent_columns, " ") + ") " + rules[static_cast<int>(key.on_delete)] +
                    " " + rules[static_cast<int>(key.on_update)]);
  }
  return join(texts, "; ");
}

TEST(ForeignKey, IsReadWhereverDdlCanHaveOne) {
  EXPECT_EQ(
      keys_text("CREATE TABLE t (a INT, b DECIMAL(9, 2), CONSTRAINT `k,` FOREIGN KEY i (a, b) "
                "REFERENCES e.p (x, y) MATCH FULL ON UPDATE CASCADE ON DELETE SET NULL)"),
      "k,(a b) e.p(x y) null cascade");
  EXPECT_EQ(keys_text("CREATE TABLE t (id INT, a INT NOT NULL REFERENCES p ON DELETE CASCADE)"),
            "(a) d.p() cascade none");
  EXPECT_EQ(keys_text("ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES p (id) ON DELETE CASCADE, "
                      "ADD COLUMN b INT REFERENCES q (id) ON UPDATE SET NULL"),
            "(a) d.p(id) cascade none; (b) d.q(id) none null");
}

TEST(ForeignKey, AParentIsInItsChildsDatabase) {
  EXPECT_EQ(keys_text("ALTER TABLE e.t ADD FOREIGN KEY (a) REFERENCES p (id) ON DELETE CASCADE"),
            "(a) e.p(id) cascade none");
}

TEST(ForeignKey, WhatChangesNoRowsIsNone) {
  for (const char* definition :
       {"(a INT REFERENCES p (id))",
        "(a INT REFERENCES p (id) ON DELETE NO ACTION ON UPDATE SET DEFAULT)",
        "(a INT COMMENT 'REFERENCES p (id) ON DELETE CASCADE')"}) {
    EXPECT_EQ(keys_text(std::string{"CREATE TABLE t "} + definition), "") << definition;
  }
}

class Cascades : public testing::Test {
 protected:
  void add(const std::string& child, const std::string& key) {
    graph_.add({"d", child}, keys_added_by("ALTER TABLE t ADD FOREIGN KEY " + key).at(0));
  }

  std::string below(const std::string& table, bool is_delete,
                    const std::vector<std::string>& columns = {}) {
    std::vector<std::string> names;
    for (const TableName& each : graph_.below({"d", table}, is_delete, columns)) {
      names.push_back(each.table);
    }
    return join(names, " ");
  }

 private:
  CascadeGraph graph_;
};

TEST_F(Cascades, ASetNullGoesOnAsAnUpdateOfItsColumns) {
  add("b", "(a_id) REFERENCES a (id) ON DELETE SET NULL");
  add("deleted_with_b", "(b_id) REFERENCES b (id) ON DELETE CASCADE ON UPDATE CASCADE");
  add("follows_a_id", "(x) REFERENCES b (A_ID) ON UPDATE CASCADE");
  EXPECT_EQ(below("a", true), "b follows_a_id");
  EXPECT_EQ(below("a", false), "");
  EXPECT_EQ(below("b", false, {"note"}), "");
}

TEST_F(Cascades, ACycleEnds) {
  add("a", "(b_id) REFERENCES b (id) ON DELETE CASCADE");
  add("b", "(a_id) REFERENCES a (id) ON DELETE CASCADE");
  EXPECT_EQ(below("a", true), "a b");
}

}  // namespace
}  // namespace tailrace::mysql::binlog
