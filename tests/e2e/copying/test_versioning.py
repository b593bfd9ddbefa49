"""MariaDB's system-versioned tables."""

import pytest

from copying.move import MARIADB, MYSQL, differences

PERIOD = """began TIMESTAMP(6) GENERATED ALWAYS AS ROW START,
    ended TIMESTAMP(6) GENERATED ALWAYS AS ROW END, PERIOD FOR SYSTEM_TIME (began, ended)"""
TABLES = {
    "hidden": ("(id INT PRIMARY KEY, v INT, seen INT WITHOUT SYSTEM VERSIONING)", ""),
    "declared": (f"(id INT PRIMARY KEY, v INT UNIQUE, seen INT, {PERIOD})", ""),
    "keyless": ("(id INT, v INT, seen INT)", ""),
    "parted": ("(id INT PRIMARY KEY, v INT, seen INT)", "PARTITION BY SYSTEM_TIME"),
}


def create(db):
    for name, (columns, options) in TABLES.items():
        db.sql(f"CREATE TABLE {name} {columns} WITH SYSTEM VERSIONING {options}")


def write(db, first):
    """The last row ends as it begins, which leaves a version that no time shows."""
    for name in TABLES:
        db.sql(f"""
            INSERT INTO {name} (id, v) SELECT seq, seq FROM seq_{first}_to_{first + 5};
            UPDATE {name} SET v = v + 1000 WHERE id % 2 = 0;
            UPDATE {name} SET seen = id WHERE id % 3 = 0;
            UPDATE {name} SET id = -id WHERE id = {first + 1};
            DELETE FROM {name} WHERE id = {first + 2};
            SET timestamp = UNIX_TIMESTAMP(NOW(6));
            INSERT INTO {name} (id) VALUES ({first + 9}); DELETE FROM {name} WHERE id = {first + 9};
            SET timestamp = DEFAULT""")


def versions(db, name):
    start, end = ("began", "ended") if name == "declared" else ("row_start", "row_end")
    return db.sql(f"""
        SELECT id, v, seen, {start}, {end} FROM {name} FOR SYSTEM_TIME ALL
        WHERE {start} < {end} ORDER BY id, {end}""")


@pytest.mark.servers(MARIADB)
@pytest.mark.parametrize(
    "metadata", [pytest.param("default", marks=pytest.mark.default_settings), "full"]
)
def test_history_arrives_by_the_scan_and_by_the_log(metadata, move):
    create(move.source)
    write(move.source, 10)
    between = move.source.value("SELECT NOW(6)")
    write(move.source, 20)
    running = move.follow("--with", "scan_chunk_rows = 3")
    write(move.source, 30)
    assert not running.stop().lines
    for name in TABLES:
        move.source.sql(f"DELETE HISTORY FROM {name} BEFORE SYSTEM_TIME %s", [between])
    write(move.source, 40)
    move.copy()
    for name in TABLES:
        assert len(versions(move.source, name)) > 30
        assert versions(move.target, name) == versions(move.source, name)


@pytest.mark.servers(MARIADB)
def test_verify_finds_lost_history_and_repairs_it(move):
    create(move.source)
    for name in TABLES:
        move.source.sql(f"INSERT INTO {name} (id) VALUES (1), (2); DELETE FROM {name} LIMIT 1")
        move.source.sql(f"UPDATE {name} SET v = 1")
    move.follow().stop()
    for name in TABLES:
        move.target.sql(f"DELETE HISTORY FROM {name}")
    found = differences(move.verify(expect=1))
    assert [each for each in found if each[1] == "hidden"] == [
        ("missing", "hidden", [1]),
        ("changed", "hidden", [2]),
    ]
    assert len(found) == 2 * len(TABLES)
    move.verify("--repair")
    for name in TABLES:
        assert versions(move.target, name) == versions(move.source, name)


@pytest.mark.default_settings
@pytest.mark.parametrize(("kind", "to_kind"), [(MARIADB, MYSQL)])
def test_mysql_gets_the_current_rows_and_the_plan_says_so(move):
    create(move.source)
    write(move.source, 10)
    plan = move.start("--dry-run").wait(0)
    assert "keeps no history" in "".join(plan.lines) + plan.stderr
    move.follow().stop()
    write(move.source, 20)
    move.copy()
    move.assert_equal()
    move.target.sql("INSERT INTO declared (id) VALUES (99)")


@pytest.mark.default_settings
@pytest.mark.servers(MARIADB)
def test_history_outlasts_ddl_and_a_cascade(move):
    move.source.sql("""
        CREATE TABLE parent (id INT PRIMARY KEY, v INT, seen INT) WITH SYSTEM VERSIONING;
        CREATE TABLE child (id INT PRIMARY KEY, v INT REFERENCES parent (id) ON DELETE CASCADE,
            seen INT) WITH SYSTEM VERSIONING;
        CREATE TABLE plain (id INT PRIMARY KEY, v INT REFERENCES parent (id) ON DELETE CASCADE,
            seen INT);
        INSERT INTO parent (id) VALUES (1), (2); INSERT INTO child (id, v) VALUES (1, 1), (2, 2);
        INSERT INTO plain SELECT * FROM child""")
    move.follow().stop()
    move.source.sql("""
        SET system_versioning_alter_history = KEEP;
        UPDATE parent SET v = 1; ALTER TABLE parent ADD more INT DEFAULT 7; UPDATE parent SET v = 2;
        DELETE FROM parent WHERE id = 1;
        ALTER TABLE plain ADD SYSTEM VERSIONING; UPDATE plain SET seen = 1;
        CREATE TABLE later (id INT PRIMARY KEY, v INT, seen INT) WITH SYSTEM VERSIONING;
        INSERT INTO later (id) VALUES (1); UPDATE later SET v = 1""")
    move.copy()
    for name in ("parent", "child", "plain", "later"):
        assert versions(move.target, name) == versions(move.source, name)


@pytest.mark.servers(MARIADB)
def test_a_plain_table_on_the_target_gets_the_current_rows(move):
    create(move.source)
    move.target.sql("CREATE TABLE hidden (id INT PRIMARY KEY, v INT, seen INT)")
    write(move.source, 10)
    move.follow(tables=["hidden"]).stop()
    write(move.source, 20)
    move.copy(tables=["hidden"])
    move.assert_equal(["hidden"])
