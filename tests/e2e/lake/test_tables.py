"""An Iceberg table follows its source through writes, scans and DDL."""

import json
import shutil

import pytest

from cascades.migrations import CASCADES, OTHERS, SHOP
from contract.checkpoints import in_sqlite, only_job
from feed.changefeed import assert_says, fill
from feed.destinations import Folder
from lake.checks import assert_equal, await_equal, field_ids, was_read_anew
from lake.conftest import in_every_lake
from migrations.tools import TOOLS, Alter
from oracle.iceberg_values import select_for_iceberg

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]

COLUMNS = "a INT, b FLOAT, c DECIMAL(9, 2), d VARCHAR(9)"


def make_table(db, key="id INT PRIMARY KEY"):
    rows = ", ".join(f"({n}, {n}, {n}.1, -{n}.25, 'é{n}')" for n in range(1, 9))
    db.sql(f"CREATE TABLE t ({key}, {COLUMNS}); INSERT INTO t VALUES {rows}")


def churn(db, turn):
    db.sql(f"""
        DELETE FROM t WHERE id = {turn};
        UPDATE t SET id = id + 100 WHERE id = {turn + 1};
        INSERT INTO t (id) VALUES ({turn + 20})""")


@in_every_lake
@pytest.mark.servers("mysql-8.4")
def test_inserts_updates_and_deletes(db, changefeed, lake):
    make_table(db)
    feed = changefeed(db, into=lake, tables="t")
    feed.catch_up()
    assert_equal(lake, db)
    churn(db, 1)
    db.sql("UPDATE t SET a = a + 1 WHERE id > 6; UPDATE t SET a = a + 1 WHERE id > 7")
    feed.catch_up()
    assert_equal(lake, db)
    table = lake.load(db.name, "t")
    assert table.schema().identifier_field_names() == {"id"}
    assert [field.required for field in table.schema().fields] == [True] + [False] * 4

    feed.catch_up()
    assert lake.load(db.name, "t").snapshots() == table.snapshots()


def test_a_snapshot_says_where_it_comes_from(dogs, changefeed, lake):
    feed = changefeed(dogs, into=lake)
    feed.catch_up()
    dogs.sql("DELETE FROM dogs WHERE id = 1")
    feed.catch_up()
    table = lake.load(dogs.name, "dogs")
    summary = table.current_snapshot().summary
    assert summary["tailrace.job"] == str(only_job(feed.store))
    assert summary["tailrace.batch"] == "2"
    assert summary["tailrace.position"] == dogs.server.coordinate()
    assert json.loads(table.properties["tailrace.progress"])


def test_by_default_it_commits_at_a_scans_end_and_at_a_clean_stop(dogs, changefeed, lake):
    feed = changefeed(dogs, into=lake)
    feed.options = []
    process = feed.start()
    process.wait_for(lambda: lake.rows(dogs.name, "dogs"), "the scan's rows", timeout=40)
    process.stop()
    for number in range(5):
        dogs.sql(f"UPDATE dogs SET name = {number}")
    feed.catch_up()
    assert_equal(lake, dogs)
    assert len(lake.load(dogs.name, "dogs").snapshots()) == 2


def test_a_rescan_shows_nothing_until_it_replaces_every_row(db, changefeed, lake):
    fill(db, "t", 300)
    feed = changefeed(db, into=lake, tables="t")
    feed.catch_up()
    before = select_for_iceberg(db, "t")
    db.sql("SET sql_log_bin = 0; DELETE FROM t WHERE id % 3 = 0; UPDATE t SET v = 'unlogged'")
    db.sql("SET sql_log_bin = 1")
    feed.options += ["scan_rate = 20", "scan_chunk_rows = 5"]
    process = feed.start("--rescan")
    process.wait_for(lambda: b".step" in feed.sink_notes(), "staged rows")
    db.sql("DELETE FROM t WHERE id IN (1, 299); UPDATE t SET v = 'logged' WHERE id IN (2, 298)")
    process.stop()
    assert in_sqlite(feed.store).is_scanning
    assert lake.rows(db.name, "t") == before

    del feed.options[-2:]
    feed.catch_up()
    assert_equal(lake, db)
    assert len(lake.load(db.name, "t").snapshots()) == 2


@pytest.mark.parametrize(
    ("key", "lake"), [("id INT PRIMARY KEY", "catalog"), ("id INT", "folder")], indirect=["lake"]
)
def test_ddl_that_iceberg_can_follow_keeps_field_ids_and_rows(db, changefeed, lake, key):
    make_table(db, key)
    process = changefeed(db, into=lake, tables="t").start()
    await_equal(process, lake, db)
    ids = field_ids(lake.load(db.name, "t"))
    clauses = [
        "MODIFY a BIGINT, MODIFY b DOUBLE, MODIFY c DECIMAL(30, 2), MODIFY d VARCHAR(50)",
        "CHANGE a b BIGINT, CHANGE b a DOUBLE, ADD e DATE FIRST",
        "DROP d, ADD INDEX (c)",
    ]
    for turn, clause in zip((1, 3, 5), clauses, strict=True):
        db.sql(f"ALTER TABLE t {clause}")
        churn(db, turn)
        await_equal(process, lake, db)
        assert_equal(lake, db)
    db.sql("ALTER TABLE t ADD d VARCHAR(9)")
    await_equal(process, lake, db)
    assert_equal(lake, db)
    kept = {"id": ids["id"], "b": ids["a"], "a": ids["b"], "c": ids["c"]}
    assert field_ids(lake.load(db.name, "t")) == kept | {"e": 6, "d": 7}
    assert not was_read_anew(process.stop()), process


@pytest.mark.parametrize(
    "clause",
    [
        "ADD e INT DEFAULT 7",
        "MODIFY a VARCHAR(20), MODIFY c DECIMAL(9, 1)",
        "DROP PRIMARY KEY",
        "DROP d, ADD d VARCHAR(9)",
        *(
            pytest.param(clause, marks=pytest.mark.long)
            for clause in [
                "ADD e INT NOT NULL",
                "ADD e INT AS (a + 1) VIRTUAL",
                "MODIFY id BIGINT UNSIGNED",
                "MODIFY id BIGINT",
                "MODIFY d VARCHAR(1)",
                "MODIFY a TINYINT NOT NULL",
                "MODIFY d BINARY(9)",
                "DROP PRIMARY KEY, ADD PRIMARY KEY (id, a)",
                "RENAME COLUMN a TO A",
            ]
        ),
    ],
)
def test_other_ddl_leaves_it_equal_too(db, changefeed, lake, clause):
    make_table(db)
    feed = changefeed(db, into=lake, tables="t")
    feed.catch_up()
    churn(db, 1)
    db.sql(f"SET sql_mode = ''; ALTER TABLE t {clause}")
    churn(db, 3)
    feed.catch_up()
    assert_equal(lake, db)
    churn(db, 5)
    assert not was_read_anew(feed.catch_up())
    assert_equal(lake, db)


def test_tables_come_are_emptied_and_go(db, changefeed, lake):
    make_table(db)
    process = changefeed(db, into=lake, tables="*").start()
    await_equal(process, lake, db)
    for statement in [
        "CREATE TABLE u (id INT PRIMARY KEY)",
        "INSERT INTO u VALUES (1), (2); TRUNCATE u; INSERT INTO u VALUES (3)",
        "RENAME TABLE t TO spare, u TO t, spare TO u",
        "TRUNCATE t",
        "RENAME TABLE u TO v",
        "DROP TABLE t; CREATE TABLE t (name CHAR(3) PRIMARY KEY); INSERT INTO t VALUES ('new')",
    ]:
        db.sql(statement)
        await_equal(process, lake, db)
        assert_equal(lake, db)
    db.sql("DROP TABLE v")
    process.wait_for(lambda: lake.rows(db.name, "v") == [], "the dropped table to be empty")
    assert lake.rows(db.name, "u") == lake.duck_rows(db.name, "u") == []
    process.stop()


@pytest.mark.parametrize(
    "tool", [pytest.param(name, marks=[pytest.mark.long] * (name != "gh-ost")) for name in TOOLS]
)
def test_an_online_schema_change(db, changefeed, lake, tool):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(40), secret VARCHAR(40))")
    db.sql("INSERT INTO t SELECT seq, seq, 'old' FROM seq_1_to_20")
    feed = changefeed(db, into=lake, tables="*")
    process = feed.start()
    await_equal(process, lake, db)
    for turn, step in enumerate(TOOLS[tool](db, Alter("ADD toys INT NOT NULL DEFAULT 7 AFTER id"))):
        db.sql(step)
        if db.sql("SHOW TABLES LIKE 't'"):
            db.sql(f"REPLACE INTO t (id, name) VALUES ({turn % 7}, 'turn {turn}')")
    await_equal(process, lake, db)
    process.stop()
    feed.catch_up()
    assert_equal(lake, db)
    assert lake.names(db.name) == ["t"]
    history = lake.load(db.name, "t").snapshots()
    assert all(int(each.summary["total-records"]) >= 20 for each in history)


def test_a_table_without_a_key_keeps_each_duplicate(db, changefeed, lake):
    db.sql("""
        CREATE TABLE t (word VARCHAR(3), weight DOUBLE);
        INSERT INTO t VALUES ('a', 1), ('a', 1), ('a', 1), ('A', 1), ('a ', 1), (NULL, NULL),
            (NULL, NULL), ('', NULL), ('z', 0), ('z', -0e0)""")
    feed = changefeed(db, into=lake, tables="t")
    for statement in [
        "DO 0",
        "DELETE FROM t WHERE HEX(word) = '61' LIMIT 1; DELETE FROM t WHERE word IS NULL LIMIT 1",
        "INSERT INTO t VALUES ('a', 1), ('a', 1); DELETE FROM t WHERE HEX(word) = '61' LIMIT 3",
        "UPDATE t SET word = 'a', weight = 1",
        "DELETE FROM t LIMIT 4",
    ]:
        db.sql(statement)
        assert not was_read_anew(feed.catch_up())
        assert_equal(lake, db)


def test_a_zero_date_pauses_until_an_option_says_what_it_becomes(db, changefeed, lake):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, day DATE); INSERT INTO t VALUES (1, '2020-01-02')")
    feed = changefeed(db, into=lake, tables="t")
    feed.catch_up()
    db.sql("INSERT INTO t VALUES (2, '2020-01-03')")
    db.sql("SET sql_mode = ''; INSERT INTO t VALUES (3, '2020-01-04'), (4, '0000-00-00')")
    for _ in range(2):
        assert_says(feed.catch_up(expect=3), "day", "on_invalid_value")
        assert_equal(lake, db, where="id < 3")
    feed.options.append("on_invalid_value = 'null'")
    feed.catch_up()
    assert_equal(lake, db)


def test_a_zero_date_may_go_to_the_dead_letters(db, changefeed, lake, tmp_path):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, day DATE); SET sql_mode = ''")
    db.sql("INSERT INTO t VALUES (1, '0000-00-00'), (2, '2020-01-02'), (3, '2020-01-03')")
    letters = Folder(tmp_path / "dead")
    feed = changefeed(db, f"dead_letters = '{letters.uri()}'", into=lake, tables="t")
    feed.catch_up()
    db.sql("UPDATE t SET day = '0000-00-00' WHERE id = 2; UPDATE t SET day = NULL WHERE id < 3")
    feed.catch_up()
    assert letters.ids() == [1, 2]
    assert_equal(lake, db)


def test_a_zero_date_in_a_key_always_pauses(db, changefeed, lake):
    db.sql("CREATE TABLE t (day DATE PRIMARY KEY); INSERT INTO t VALUES ('2020-01-02')")
    feed = changefeed(db, "on_invalid_value = 'null'", into=lake, tables="t")
    feed.catch_up()
    db.sql("SET sql_mode = ''; INSERT INTO t VALUES ('0000-00-00')")
    assert_says(feed.catch_up(expect=3), "day", "key")
    assert_equal(lake, db, where="day > '2000-01-01'")


@pytest.mark.parametrize("has_index", [True, False])
def test_a_cascade_takes_its_rows_away(has_index, dogs, changefeed, lake):
    dogs.sql("""
        CREATE TABLE toys (id INT PRIMARY KEY, dog INT,
            FOREIGN KEY (dog) REFERENCES dogs (id) ON DELETE CASCADE);
        INSERT INTO toys VALUES (1, 1), (2, 2)""")
    feed = changefeed(dogs, into=lake, tables="*")
    feed.catch_up()
    if not has_index:
        shutil.rmtree(feed.cache)
    dogs.sql("DELETE FROM dogs WHERE id = 1")
    assert ("scanning" in feed.catch_up().stderr) != has_index
    assert_equal(lake, dogs)


@pytest.mark.servers("mariadb")
@pytest.mark.parametrize("name", ["column with the time", "child renamed", "first key"])
def test_cascades_after_a_migration(name, db, changefeed, lake):
    db.sql(SHOP)
    feed = changefeed(db, into=lake, tables="*")
    feed.catch_up()
    db.sql(f"{OTHERS[name]}; {CASCADES}")
    feed.catch_up()
    assert_equal(lake, db)
