#include "feed/pause.h"
#include "lake/rig.h"
#include "lake/table/contents.h"
#include "refusal.h"

namespace tailrace::lake {
namespace {

using boost::json::array;
using boost::json::object;
using testing::HasSubstr;
using Scan = FeedControl::Scan;

class LakeSink : public testing::Test {
 protected:
  void insert(Lake::Run& run, std::int64_t id) {
    run.write(schema, std::nullopt, Numbers{id, 0});
    rows.insert({id, 0});
    run.commit();
  }

  void fill() {
    Lake::Run run{lake};
    insert(run, 1);
    insert(run, 2);
  }

  // It has the files of the current snapshot.
  void add_foreign_snapshot(std::int64_t id, const char* operation) const {
    const Metadata table = lake.metadata();
    const object snapshot{{"snapshot-id", id},
                          {"parent-snapshot-id", table.current.value()},
                          {"sequence-number", table.last_sequence + 1},
                          {"timestamp-ms", table.last_updated_ms + 1},
                          {"manifest-list", table.find(table.current)->manifest_list},
                          {"summary", object{{"operation", operation}}}};
    lake.commit({object{{"action", "add-snapshot"}, {"snapshot", snapshot}}, set_ref("main", id)});
  }

  static object set_ref(std::string_view name, std::int64_t id) {
    return {{"action", "set-snapshot-ref"},
            {"ref-name", name},
            {"type", name == "main" ? "branch" : "tag"},
            {"snapshot-id", id}};
  }

  void expire_all_but_current() const {
    const Metadata table = lake.metadata();
    array ids;
    for (const auto& [id, snapshot] : table.snapshots) {
      if (id != table.current) ids.push_back(id);
    }
    lake.commit({object{{"action", "remove-snapshots"}, {"snapshot-ids", ids}}});
  }

  // Also that it pauses again, and that a rescan is the way on.
  void expect_pause(const std::string& cause) {
    for (int times = 0; times < 2; ++times) {
      EXPECT_THAT(refusal<TableError>([&] {
                    Lake::Run run{lake};
                    run.write(schema, std::nullopt, Numbers{3, 0});
                    run.commit();
                  }),
                  HasSubstr(cause));
    }
    Lake::Run run{lake, true};
    ASSERT_EQ(run.at.scan, Scan::rescan_queued);
    run.scan(schema, rows);
    insert(run, 4);
    EXPECT_EQ(lake.rows(), rows);
  }

  Lake lake;
  SchemaPtr schema = schema_of({"id", "v"}, true);
  Rows rows;
};

TEST_F(LakeSink, PausesAtAForeignWrite) {
  fill();
  add_foreign_snapshot(100, "overwrite");
  add_foreign_snapshot(101, "replace");
  expect_pause("another program has changed its rows");
}

TEST_F(LakeSink, PausesAtAForeignWriteBetweenStagingAndPublishing) {
  Lake::Run run{lake};
  insert(run, 1);
  run.write(schema, std::nullopt, Numbers{2, 0});
  add_foreign_snapshot(100, "append");
  EXPECT_THROW(run.commit(), TableError);
  expect_pause("another program has changed its rows");
}

TEST_F(LakeSink, PausesAtARollback) {
  fill();
  lake.commit({set_ref("main", lake.metadata().history().back()->id)});
  expect_pause("rolled back");
}

TEST_F(LakeSink, PausesAtADroppedTable) {
  fill();
  std::filesystem::remove_all(lake.folder());
  expect_pause("dropped");
}

TEST_F(LakeSink, PausesAtATableMadeAnew) {
  fill();
  std::filesystem::remove_all(lake.folder());
  std::ignore = lake.reader->create(the_table, RecordWriter{*schema, {}}.layout().schema(), {});
  expect_pause("made anew");
}

TEST_F(LakeSink, PausesAtAForeignColumn) {
  fill();
  object wider = RecordWriter{*schema_of({"id", "v", "mine"}, true), {}}.layout().schema();
  wider["schema-id"] = 1;
  lake.commit({object{{"action", "add-schema"}, {"schema", wider}, {"last-column-id", 3}},
               object{{"action", "set-current-schema"}, {"schema-id", -1}}});
  expect_pause("changed its columns");
}

TEST_F(LakeSink, PausesWithAStoreFromABackup) {
  fill();
  const std::string backup = lake.notes;
  {
    Lake::Run run{lake};
    insert(run, 9);
  }
  lake.notes = backup;
  expect_pause("than the store knows of");
}

TEST_F(LakeSink, PausesAtALostManifest) {
  fill();
  const Metadata table = lake.metadata();
  lake.reader->load(the_table).value().files->remove(table.find(table.current)->manifest_list);
  expect_pause("is missing");
}

TEST_F(LakeSink, PausesWhenCompactionFindsADataFileLost) {
  fill();
  std::filesystem::remove(*std::filesystem::directory_iterator{lake.folder() / "data"});
  Lake::Run run{lake};
  insert(run, 3);
  EXPECT_THAT(refusal<TableError>([&] { insert(run, 4); }), HasSubstr("is missing"));
  Lake::Run answered{lake, true};
  answered.scan(schema, rows);
  answered.commit();
  EXPECT_EQ(lake.rows(), rows);
}

TEST_F(LakeSink, AColumnThatCameAndWentInOneBatchDoesNotShowInTheNext) {
  const auto alter = [&](Lake::Run& run, const SchemaPtr& after) {
    const Notice ddl{
        .kind = Notice::Kind::columns_changed,
        .schema_change = {std::exchange(schema, after), after, SchemaChange::Effect::rows_kept}};
    run.tell(TableEvent::Kind::ddl, after, &ddl);
  };
  {
    Lake::Run run{lake};
    insert(run, 1);
    alter(run, schema_of({"id", "v", "secret"}, true));
    run.write(schema, Numbers{1, 0, -1}, Numbers{1, 0, 42});
    alter(run, schema_of({"id", "v"}, true));
    run.commit();
  }
  Lake::Run run{lake};
  alter(run, schema_of({"id", "v", "note"}, true));
  run.commit();
  EXPECT_EQ(lake.rows(), (Rows{{1, 0, -1}}));
}

TEST_F(LakeSink, RowsOfTheLogAndOfAScanComeOnceThroughManySteps) {
  lake.limits.changes = 2;
  Lake::Run run{lake};
  const Rows scanned{{1, 1}, {2, 1}, {3, 1}, {4, 1}, {5, 1}, {6, 1}};
  run.scan(schema, scanned, 2);
  run.write(schema, Numbers{5, 0}, Numbers{5, 1});
  run.write(schema, Numbers{1, 1}, std::nullopt);
  run.write(schema, Numbers{2, 1}, std::nullopt);
  run.scan(schema, scanned, 2);
  run.write(schema, std::nullopt, Numbers{2, 2});
  run.write(schema, Numbers{3, 1}, Numbers{3, 2});
  run.scan(schema, scanned);
  run.commit();
  EXPECT_EQ(lake.rows(), (Rows{{2, 2}, {3, 2}, {4, 1}, {5, 1}, {6, 1}}));
}

TEST_F(LakeSink, AScanDoesNotOverwriteAnotherJobsTable) {
  fill();
  lake.job = 8;
  lake.notes = "";
  EXPECT_THAT(refusal<TableError>([&] {
                Lake::Run{lake}.scan(schema, {{5, 5}});
              }),
              HasSubstr("another feed has written"));
  EXPECT_EQ(lake.rows(), rows);
}

TEST_F(LakeSink, AFeedWithACursorCarriesOnAnotherJobsTable) {
  fill();
  lake.job = 8;
  lake.notes = "";
  lake.options.may_reuse = true;
  Lake::Run run{lake};
  run.write(schema, Numbers{1, 0}, std::nullopt);
  run.commit();
  EXPECT_EQ(lake.rows(), (Rows{{2, 0}}));
}

TEST_F(LakeSink, GoesOnAfterACompactionThatHasExpiredOurSnapshots) {
  fill();
  add_foreign_snapshot(100, "replace");
  expire_all_but_current();
  Lake::Run run{lake};
  insert(run, 3);
  EXPECT_EQ(lake.rows(), rows);
}

TEST_F(LakeSink, RescansWhereExpiryHidesWhatOthersHaveDone) {
  fill();
  add_foreign_snapshot(100, "overwrite");
  add_foreign_snapshot(101, "replace");
  expire_all_but_current();
  Lake::Run run{lake};
  run.write(schema, std::nullopt, Numbers{3, 0});
  EXPECT_EQ(run.at.scan, Scan::rescan_queued);
}

TEST_F(LakeSink, RescansWhenAStagedFileIsGone) {
  fill();
  Lake::Run run{lake};
  run.write(schema, std::nullopt, Numbers{3, 0});
  run.commit_at(true);
  for (const auto& entry : std::filesystem::directory_iterator{lake.folder() / "metadata"}) {
    if (entry.path().extension() == ".stats") std::filesystem::remove(entry);
  }
  EXPECT_THROW(run.commit(), TransientError);
  EXPECT_EQ(Lake::Run{lake}.at.scan, Scan::rescan_queued);
}

TEST_F(LakeSink, ShowsNeitherHalfATransactionNorHalfAScan) {
  fill();
  Lake::Run run{lake};
  run.write(schema, std::nullopt, Numbers{3, 0});
  run.commit_at(true);
  EXPECT_EQ(lake.rows(), rows);
  const Rows scanned{{7, 7}, {8, 8}};
  run.scan(schema, scanned, 1);
  run.commit();
  EXPECT_EQ(lake.rows(), rows);
  run.scan(schema, scanned);
  run.commit();
  EXPECT_EQ(lake.rows(), scanned);
}

TEST_F(LakeSink, AnOldRunCannotPublishItsScanAgain) {
  Lake::Run old{lake};
  old.scan(schema, {{1, 1}});
  lake.watcher = [&](std::string_view step) {
    if (step != "after save") return;
    const Watcher self = std::exchange(lake.watcher, [](std::string_view) {});
    Lake::Run next{lake};
    next.write(schema, Numbers{1, 1}, Numbers{1, 2});
    next.commit();
  };
  EXPECT_THAT(refusal<Error>([&] { old.commit(); }), HasSubstr("fenced"));
  EXPECT_EQ(lake.rows(), (Rows{{1, 2}}));
}

TEST_F(LakeSink, ExpiryKeepsWhatATagNeeds) {
  lake.options.kept_snapshots = 2;
  fill();
  const std::int64_t tagged = lake.metadata().current.value();
  lake.commit({set_ref("audit", tagged)});
  Lake::Run run{lake};
  for (std::int64_t id = 3; id < 20; ++id) insert(run, id);
  EXPECT_EQ(lake.metadata().snapshots.size(), 3U);
  lake.commit({set_ref("main", tagged)});
  EXPECT_EQ(lake.rows(), (Rows{{1, 0}, {2, 0}}));
}

TEST_F(LakeSink, KeepsFewFilesUnlessUpkeepIsOff) {
  for (const bool has_upkeep : {true, false}) {
    lake.options = {.has_upkeep = has_upkeep, .kept_snapshots = 2};
    Lake::Run run{lake};
    for (int i = 0; i < 12; ++i) insert(run, std::ssize(rows));
    const Metadata table = lake.metadata();
    Contents contents;
    contents.load(lake.reader->load(the_table).value().files, table.find(table.current));
    EXPECT_EQ(contents.data().size() < 4, has_upkeep);
    EXPECT_EQ(table.snapshots.size() == 2, has_upkeep);
    EXPECT_EQ(lake.rows(), rows);
  }
}

}  // namespace
}  // namespace tailrace::lake
