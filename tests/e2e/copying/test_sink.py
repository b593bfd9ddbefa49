"""What the MySQL sink applies, and what it refuses."""

import pytest

from copying.move import ACROSS, ALIKE, MARIADB, MYSQL, only_if_long
from feed.changefeed import DOGS, assert_says, fill
from harness import PASSWORD

every_route = pytest.mark.parametrize(("kind", "to_kind"), ACROSS + only_if_long(ALIKE))
one_server = pytest.mark.servers(MARIADB)


@every_route
def test_keys_of_every_kind_change_and_unique_values_swap(move):
    move.source.sql("""
        CREATE TABLE t (
            name VARCHAR(9) COLLATE utf8mb4_general_ci, n INT, rank_ INT NOT NULL UNIQUE,
            twice INT AS (rank_ * 2) VIRTUAL, kept INT AS (rank_ + 1) STORED,
            unseen INT INVISIBLE, PRIMARY KEY (name, n));
        INSERT INTO t (name, n, rank_, unseen)
            VALUES ('', 0, 1, 7), ('a', -1, 2, 8), ('a\\t', 1, 3, 9), ('b''\\\\', 1, 4, NULL);
        CREATE TABLE u (f FLOAT, b BINARY(3), e ENUM('z', 'a'), v INT, PRIMARY KEY (f, b, e));
        INSERT INTO u VALUES (1.2345678, X'00', 'z', 1), (1.2345679, X'0100', 'a', 2);
        CREATE TABLE zero (id INT AUTO_INCREMENT PRIMARY KEY, d DATE, e ENUM('a'));
        SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES';
        INSERT INTO zero VALUES (0, '2021-02-31', 'none'), (-1, '0000-00-00', 'a')""")
    move.feed(options="WITH scan_chunk_rows = 1")
    move.assert_equal()
    move.source.sql("""
        BEGIN;
        UPDATE t SET rank_ = 0 WHERE rank_ = 1;
        UPDATE t SET rank_ = 1 WHERE rank_ = 2;
        UPDATE t SET rank_ = 2 WHERE rank_ = 0;
        UPDATE t SET name = 'A' WHERE n = -1;
        DELETE FROM t WHERE rank_ = 4;
        UPDATE t SET rank_ = 4, n = 5 WHERE rank_ = 3;
        COMMIT;
        UPDATE u SET v = v + 1; DELETE FROM u WHERE e = 'z';
        UPDATE zero SET e = 'other'""")
    move.feed()
    move.assert_equal()
    assert len(move.target.sql("SELECT * FROM t")[0]) == 5


@every_route
def test_foreign_keys_follow_renames_and_a_new_table_is_taken_in(move):
    move.source.sql("""
        CREATE TABLE z (id INT PRIMARY KEY); INSERT INTO z VALUES (1), (2);
        CREATE TABLE a (id INT PRIMARY KEY, z INT, FOREIGN KEY (z) REFERENCES z (id));
        INSERT INTO a VALUES (1, 1)""")
    move.target_url += "?rename=z=parents"
    move.feed()
    move.source.sql("""
        INSERT INTO z VALUES (3);
        CREATE TABLE b (id INT PRIMARY KEY, z INT, FOREIGN KEY (z) REFERENCES z (id));
        INSERT INTO b VALUES (1, 3)""")
    move.feed()
    move.assert_equal(["a", "b"])
    assert move.target.sql("SELECT * FROM parents") == [(1,), (2,), (3,)]
    assert "REFERENCES `parents`" in move.target.sql("SHOW CREATE TABLE b")[0][1]
    move.source.sql("DROP TABLE a, b")


_TABLE = "CREATE TABLE t (id INT PRIMARY KEY, v DECIMAL(9, 3), w VARCHAR(9))"
_REFUSALS = {
    "rows": (_TABLE, _TABLE + "; INSERT INTO t (id) VALUES (1)", "is not empty"),
    "trigger": (
        _TABLE,
        _TABLE + "; CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.v = 0",
        "the trigger g",
    ),
    "rounding": (_TABLE, _TABLE.replace("9, 3", "9, 2"), "column v has another type"),
    "charset": (_TABLE, _TABLE + " CHARSET latin1", "column w has another type"),
    "other key": (_TABLE, _TABLE.replace("PRIMARY KEY", ""), "another key"),
}


@pytest.mark.parametrize("name", _REFUSALS)
def test_what_cannot_be_made_right_is_refused_before_the_first_row(name, move):
    on_source, on_target, reason = _REFUSALS[name]
    move.source.sql(f"{DOGS}; {on_source}")
    move.target.sql(on_target or "DO 0")
    for flags in ([], ["--dry-run"]):
        move.copy(*flags, expect=1).assert_error(f"{move.source.name}.t", reason)
    assert ("dogs",) not in move.target.sql("SHOW TABLES")


@pytest.mark.servers("mysql-9")
def test_cascades_that_are_logged_arrive(move):
    move.source.sql("""
        CREATE TABLE p (id INT PRIMARY KEY); INSERT INTO p VALUES (1), (2);
        CREATE TABLE c (id INT PRIMARY KEY, p INT,
            FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE);
        INSERT INTO c VALUES (1, 1), (2, 2)""")
    move.feed()
    move.source.sql("DELETE FROM p WHERE id = 1; UPDATE p SET id = 3")
    move.feed()
    assert move.target.sql("SELECT * FROM c") == [(2, 3)]


@one_server
def test_a_table_is_not_copied_onto_itself(move):
    move.source.sql(DOGS)
    move.target_url = move.source.server.url(user="root", password=None)
    move.copy(expect=1).assert_error("the target is the source")
    move.verify(expect=2).assert_error("compared with itself")


def test_the_documented_grants_are_enough_and_hidden_triggers_are_not_taken_for_none(move):
    server, rights = move.target.server, "SELECT, INSERT, UPDATE, DELETE, CREATE"
    move.source.sql(DOGS)
    move.target.sql(DOGS.partition(";")[0])
    server.sql(f"CREATE USER mover IDENTIFIED BY '{PASSWORD}'")
    try:
        move.target_url = move.target.url(user="mover")
        server.sql(f"GRANT {rights}, ALTER, REFERENCES ON {move.target.name}.* TO mover")
        assert_says(move.copy(expect=1), "tailrace.copies", "fix: GRANT")
        server.sql(f"GRANT {rights} ON tailrace.* TO mover")
        if not server.is_mariadb:
            move.copy(expect=1).assert_error("has triggers", fix="GRANT TRIGGER")
            server.sql(f"GRANT TRIGGER ON {move.target.name}.* TO mover")
        move.copy()
    finally:
        server.sql("DROP USER mover")
    move.assert_equal()


def test_ddl_that_does_nothing_pauses_nothing(move):
    move.source.sql(DOGS)
    move.follow().stop()
    move.source.sql("""
        DROP TABLE IF EXISTS never_was; ALTER TABLE dogs DISABLE KEYS;
        CREATE TABLE IF NOT EXISTS dogs (other INT); UPDATE dogs SET name = 'Rex'""")
    move.copy()
    move.assert_equal()


def test_a_rescan_removes_extra_rows(move):
    move.source.sql(DOGS)
    move.follow().stop()
    move.target.sql("INSERT INTO dogs VALUES (9, 'stray')")
    assert "cannot take back" not in move.copy("--rescan").stderr
    move.assert_equal()


def test_a_change_logged_as_a_statement_pauses(move):
    move.source.sql(DOGS)
    running = move.follow()
    move.source.sql("SET binlog_format = STATEMENT; UPDATE dogs SET name = 'x'")
    running.wait(3).assert_error("statement")


@one_server
def test_a_stricter_unique_key_stops_the_feed_and_drops_no_row(move):
    move.source.sql(DOGS)
    move.target.sql("CREATE TABLE dogs (id INT PRIMARY KEY, name VARCHAR(40), UNIQUE named (name))")
    move.feed()
    move.source.sql("INSERT INTO dogs VALUES (3, 'Carl')")
    paused = move.feed(expect=3).assert_error("duplicate entry", "named")
    assert "Carl" not in paused.stderr
    move.target.sql("ALTER TABLE dogs DROP KEY named")
    move.feed()
    move.assert_equal()


@pytest.mark.parametrize(("kind", "to_kind"), [(MYSQL, MARIADB)])
@pytest.mark.parametrize("then", ["", "UPDATE t SET v = 3 WHERE v = 2;"], ids=["new", "updated"])
def test_keys_that_only_the_target_takes_for_one_do_not_replace_each_other(then, move):
    """Georgian got its capitals after the edition of Unicode that MySQL compares by."""
    small, capital = "\u10d0", "\u1c90"
    move.source.sql(f"""
        CREATE TABLE t (name VARCHAR(9) COLLATE utf8mb4_0900_ai_ci PRIMARY KEY, v INT);
        INSERT INTO t VALUES ('{small}', 1)""")
    move.feed()
    move.source.sql(f"BEGIN; INSERT INTO t VALUES ('{capital}', 2); {then} COMMIT")
    move.feed(expect=3).assert_error("duplicate entry", "PRIMARY")
    move.verify("--repair", expect=1).assert_error("would replace the row", fix="collation")
    assert move.target.sql("SELECT * FROM t") == [(small, 1)]
    move.target.sql("ALTER TABLE t MODIFY name VARCHAR(9) COLLATE utf8mb4_nopad_bin")
    move.feed()
    move.assert_equal()


def test_labels_that_read_alike_are_different_keys(move):
    table = "SET sql_mode = ''; CREATE TABLE t (e ENUM('a', 'A', '') PRIMARY KEY, v INT)"
    move.target.sql(table)
    move.source.sql(f"{table}; INSERT INTO t VALUES (0, 0), (1, 1), (2, 2), (3, 3)")
    move.feed()
    move.source.sql("DELETE FROM t WHERE v IN (2, 3)")
    move.feed()
    assert move.target.sql("SELECT e + 0, v FROM t") == [(0, 0), (1, 1)]


@one_server
def test_a_row_past_the_packet_limit_pauses_and_names_the_setting(move, set_global):
    move.source.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v LONGBLOB);"
        "INSERT INTO t VALUES (1, REPEAT('\\'', 600000))"
    )
    set_global(max_allowed_packet=1 << 20)
    move.feed(expect=3).assert_error("max_allowed_packet")
    set_global(max_allowed_packet=1 << 22)
    move.feed()
    move.assert_equal()


@pytest.mark.servers(MYSQL)
def test_a_rescan_makes_a_child_table_after_emptying_its_parent(move):
    move.source.sql("""
        CREATE TABLE a (id INT PRIMARY KEY);
        CREATE TABLE b (id INT PRIMARY KEY, a INT, FOREIGN KEY (a) REFERENCES a (id));
        INSERT INTO a VALUES (1); INSERT INTO b VALUES (1, 1)""")
    move.feed()
    move.target.sql("DROP TABLE b")
    assert "trying again" not in move.feed("--rescan").stderr
    move.assert_equal()


@one_server
def test_the_targets_checkpoint_overrides_the_stores(move, tailrace):
    fill(move.source, "t", 10)
    move.feed()
    store = tailrace.folder / "tailrace.db"
    older = store.read_bytes()
    move.source.sql("UPDATE t SET v = 'once' WHERE id = 1")
    move.feed()
    store.write_bytes(older)
    move.target.sql("UPDATE t SET v = 'not written again' WHERE id = 1")
    move.feed()
    assert move.target.value("SELECT v FROM t WHERE id = 1") == "not written again"

    move.target.sql("DELETE FROM tailrace.checkpoints")
    move.feed(expect=3).assert_error("has no record of this job", fix="--rescan")
    move.feed("--rescan")
    move.assert_equal()


@pytest.mark.parametrize(("kind", "to_kind"), [(MYSQL, MARIADB)])
def test_a_job_of_a_server_writes_to_mysql(move, serve):
    move.source.sql(f"{DOGS}; CREATE TABLE cats LIKE dogs; INSERT INTO cats VALUES (1, 'Tom')")
    server = serve(move.source_url)
    server.sql(f"CREATE EXTERNAL CONNECTION there AS '{move.target_url}'")
    job = server.create("CREATE CHANGEFEED FOR dogs INTO 'external://there'")
    move.await_target(server.process, "SELECT COUNT(*) FROM dogs", [(2,)])
    server.sql(f"PAUSE JOB {job}")
    server.wait_for_status(job, "paused")
    server.sql(f"ALTER CHANGEFEED {job} ADD cats WITH initial_scan; RESUME JOB {job}")
    move.await_target(server.process, "SHOW TABLES", [("cats",), ("dogs",)])
    move.await_target(server.process, "SELECT name FROM cats", [("Tom",)])
    assert_says(server.process, "scanned")


def test_a_float_at_the_limit_of_its_digits_arrives(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, a FLOAT(7, 3), b FLOAT(10, 2));
        INSERT IGNORE INTO t VALUES (1, 1e10, 1e10), (2, -1e10, -1e10)""")
    move.feed()
    move.assert_equal()
