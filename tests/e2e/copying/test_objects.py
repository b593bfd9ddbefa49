"""Views, routines, triggers, events and sequences arrive, and mean the same."""

import pytest

from copying.move import ACROSS, ALIKE, MARIADB, MYSQL, PAGE, as_root, only_if_long
from copying.objects import (
    APPLICATION,
    assert_application_works,
    cut_over,
    enabled_events,
    mysql_if_long,
    names,
    run_each,
    shown,
)
from feed.changefeed import assert_says
from harness import PASSWORD, quote_name

on_mariadb = pytest.mark.servers(MARIADB)
OTHERS = [("mysql-8.0", MYSQL), (MYSQL, "mysql-9"), ("mysql-9", MARIADB), (MARIADB, "mysql-8.0")]


@pytest.mark.parametrize(("kind", "to_kind"), ALIKE + ACROSS + only_if_long(OTHERS))
def test_an_application_works_on_the_target(move):
    run_each(move.source, APPLICATION)
    assert_says(move.copy(), "1 function, 1 procedure, 3 views, 3 triggers, 2 events")
    move.assert_equal()
    move.source.drop()  # Nothing may lean on it.
    assert_application_works(move.target)


@mysql_if_long
def test_each_object_keeps_its_settings(move):
    account = f"{move.source.name}@localhost"
    move.source.sql(f"""
        CREATE USER {account}; GRANT ALL ON *.* TO {account};
        ALTER DATABASE COLLATE latin1_bin; CREATE TABLE t (id INT PRIMARY KEY, v VARBINARY(9))""")
    session = move.source.session()
    session.sql("""
        SET NAMES latin1 COLLATE latin1_german1_ci, time_zone = '+05:30',
          sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PIPES_AS_CONCAT'""")
    objects = {
        ("FUNCTION", "é`f"): "(a CHAR(1)) RETURNS TEXT DETERMINISTIC RETURN HEX(a) || HEX('é\\')",
        ("TRIGGER", "tr"): """BEFORE INSERT ON "t" FOR EACH ROW SET NEW."v" = 'é' || '\\'""",
        ("EVENT", "e"): "ON SCHEDULE EVERY '1:30' HOUR_MINUTE STARTS '2037-01-01' DO DO 'é'",
        ("VIEW", "v"): "AS SELECT HEX('é') AS h",
    }
    for (what, name), rest in objects.items():
        session.sql(f"CREATE DEFINER = {account} {what} {quote_name(name)} {rest}".encode("latin1"))
    move.source.sql("ALTER DATABASE COLLATE utf8mb4_bin")
    try:
        move.copy()
        for what, name in objects:
            ours, theirs = (shown(db, what, name) for db in (move.source, move.target))
            assert [field for field in theirs if "DEFINER" not in field] == [
                field for field in ours if "DEFINER" not in field
            ]
            assert move.source.name in next(field for field in theirs if "DEFINER" in field)[:60]
        assert shown(move.target, "EVENT", "e") == shown(move.source, "EVENT", "e")
        used = "INSERT INTO t (id) VALUES (1); SELECT `é``f`('é'), t.v, h FROM t, v"
        assert move.target.sql(used) == move.source.sql(used)
        assert move.target.session().value("SELECT @@collation_database") == "utf8mb4_bin"
    finally:
        move.source.sql(f"DROP USER {account}")


@mysql_if_long
def test_bodies_follow_the_renames(move):
    old = move.source.name
    statements = [
        f"CREATE TABLE {old} (id INT PRIMARY KEY, t INT); INSERT INTO {old} VALUES (1, 5)",
        "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 2)",
        "CREATE TABLE u (id INT PRIMARY KEY)",
        f"CREATE FUNCTION f() RETURNS INT READS SQL DATA RETURN (SELECT {old}.t FROM {old}.{old})",
        f"CREATE VIEW w AS SELECT t.v AS t, {old}.f() AS f FROM t JOIN t x ON x.id = t.id",
        f"""CREATE PROCEDURE p() BEGIN
              UPDATE {old}, t SET t.v = t.v + 1; INSERT INTO {old}.t (id) VALUES ({old}.f());
              SET @t = 'from {old}.t';
            END""",
        f"CREATE TRIGGER {old}.tr AFTER INSERT ON {old}.t FOR EACH ROW INSERT u VALUES (NEW.id)",
        "CREATE PROCEDURE unclear(t INT) SELECT t FROM t",
    ]
    run_each(move.source, statements)
    renames = ("--rename", "t=t2,u=u2")
    move.copy(*renames, expect=1).assert_error("renamed table", fix=f"--leave {old}.unclear")
    assert_says(move.copy(*renames, "--leave", "unclear"), f"{old}.p: a string in it")
    move.source.drop()
    move.target.sql("CALL p()")
    assert move.target.sql("SELECT * FROM w") == [(3, 5), (None, 5)]
    assert move.target.sql("SELECT * FROM u2") == [(5,)]


@mysql_if_long
def test_what_the_source_has_at_the_cutover_arrives(move):
    run_each(move.source, APPLICATION)
    last = "DROP TRIGGER logged; CREATE VIEW late AS SELECT 9 AS n; ALTER EVENT nightly DISABLE"
    copy = move.follow(*PAGE, "--lock", as_root(move.source, last))
    assert names(move.target, "views") == ["a_count", "b_large", "c_all"]
    assert not names(move.target, "triggers") and not enabled_events(move.target)
    move.source.sql("""
        DROP VIEW a_count; DROP PROCEDURE place; DROP EVENT resting; DROP FUNCTION doubled;
        CREATE FUNCTION doubled(n INT) RETURNS INT DETERMINISTIC RETURN n * 20;
        CREATE TABLE a_count (id INT PRIMARY KEY); INSERT INTO orders (id) VALUES (3)""")
    move.await_target(copy, "SELECT MAX(id) FROM orders", [(3,)])
    cut_over(copy).wait()
    move.assert_equal()
    for view in ("views", "routines", "triggers", "events"):
        assert names(move.target, view) == names(move.source, view)
    assert move.target.value("SELECT twice FROM c_all WHERE id = 1") == 60
    assert enabled_events(move.target) == ["nightly"]  # The lock has only stopped it.


@on_mariadb
def test_sequences_go_on_where_the_source_has_come_to(move):
    move.source.sql("""
        CREATE SEQUENCE ids CACHE 10; CREATE SEQUENCE laps MAXVALUE 3 CYCLE NOCACHE;
        CREATE TABLE t (id INT PRIMARY KEY DEFAULT NEXTVAL(ids)); INSERT INTO t VALUES (), ()""")
    copy = move.follow(*PAGE, "--lock", "true")
    move.source.sql("""
        INSERT INTO t SELECT NEXTVAL(ids) FROM seq_1_to_20; DO NEXTVAL(laps), NEXTVAL(laps);
        ALTER SEQUENCE laps MAXVALUE 4; CREATE SEQUENCE late START WITH 70;
        CREATE TABLE u (id INT PRIMARY KEY DEFAULT NEXTVAL(late)); INSERT INTO u VALUES (1)""")
    copy.wait_for(lambda: move.target.sql("SHOW TABLES LIKE 'u'"), "the new table")
    cut_over(copy).wait()
    move.source.drop()
    move.target.sql("INSERT INTO t VALUES ()")
    assert move.target.value("SELECT MAX(id) FROM t") == 31
    laps = "SELECT NEXTVAL(laps), NEXTVAL(laps), NEXTVAL(laps), NEXTVAL(late)"
    assert move.target.sql(laps) == [(3, 4, 1, 70)]


@on_mariadb
def test_a_renamed_view_or_sequence_is_not_taken_for_a_table(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY); CREATE VIEW v AS SELECT 1; CREATE SEQUENCE s""")
    copy = move.follow()
    move.source.sql("""
        RENAME TABLE v TO v2, s TO s2; DO NEXTVAL(s2); RENAME TABLE s2 TO s3;
        INSERT INTO t VALUES (1)""")
    move.await_target(copy, "SELECT * FROM t", [(1,)])
    copy.stop()
    move.copy()
    assert sorted(move.target.sql("SHOW TABLES")) == [("s3",), ("t",), ("v2",)]
    assert move.target.value("SELECT NEXTVAL(s3)") == 1001


@on_mariadb
def test_a_package_keeps_its_body_when_its_head_changes(move):
    session = move.source.session()
    session.sql("CREATE TABLE t (id INT PRIMARY KEY); SET sql_mode = ORACLE")
    body = "CREATE PACKAGE BODY pack AS FUNCTION f RETURN INT AS BEGIN RETURN 4; END; END"
    run_each(session, ["CREATE PACKAGE pack AS FUNCTION f RETURN INT; END", body])
    copy = move.follow(*PAGE, "--lock", "true")
    run_each(session, ["CREATE OR REPLACE PACKAGE pack AS  FUNCTION f RETURN INT; END", body])
    cut_over(copy).wait()
    assert move.target.value("SET sql_mode = ORACLE; SELECT pack.f()") == 4


@on_mariadb
def test_some_tables_bring_their_triggers_and_what_those_need(move):
    statements = [
        "CREATE SEQUENCE ids; CREATE SEQUENCE other",
        "CREATE TABLE t (id INT PRIMARY KEY DEFAULT NEXTVAL(ids), v INT)",
        "CREATE TRIGGER tr BEFORE INSERT ON t FOR EACH ROW SET NEW.v = doubled(NEW.id)",
    ]
    run_each(move.source, APPLICATION + statements)
    assert_says(move.copy(tables=["t"]), "does not take its whole database", "place")
    assert (names(move.target, "routines"), names(move.target, "triggers")) == (["doubled"], ["tr"])
    assert sorted(move.target.sql("SHOW TABLES")) == [("ids",), ("t",)]
    assert move.target.sql("INSERT INTO t VALUES (); SELECT * FROM t") == [(1, 2)]


@mysql_if_long
def test_what_is_dead_on_the_source_does_not_stand_in_the_way(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE gone (id INT);
        CREATE VIEW broken AS SELECT * FROM gone; CREATE VIEW above AS SELECT * FROM broken;
        CREATE DEFINER = nobody@nowhere VIEW orphan AS SELECT * FROM t;
        CREATE DEFINER = nobody@nowhere PROCEDURE p() DO 1; DROP TABLE gone""")
    assert_says(move.copy(), "broken on the source", "missing on the source too")
    assert (names(move.target, "views"), names(move.target, "routines")) == (["orphan"], ["p"])


@pytest.mark.parametrize(("kind", "to_kind"), [(MYSQL, MARIADB)])
def test_a_view_that_mysql_has_put_into_its_own_words_arrives_on_mariadb(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9), doc JSON);
        INSERT INTO t VALUES (1, 'wren', '{"a": "x"}');
        CREATE VIEW v AS SELECT name REGEXP CONCAT('^', 'w') w, JSON_VALUE(doc, '$.a') a FROM t""")
    move.copy()
    assert move.target.sql("SELECT * FROM v") == [(1, "x")]


@pytest.mark.servers(MYSQL)
def test_the_plan_names_the_grant_for_an_object_of_root(move):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY); CREATE PROCEDURE p() DO 0")
    server = move.target.server
    server.sql(f"CREATE USER mover IDENTIFIED BY '{PASSWORD}'")
    try:
        server.sql(f"GRANT ALL ON {move.target.name}.* TO mover; GRANT ALL ON tailrace.* TO mover")
        server.sql("GRANT SET_ANY_DEFINER ON *.* TO mover")
        move.target_url = move.target.url(user="mover")
        plan = move.copy("--dry-run", expect=1)
        assert "GRANT SYSTEM_USER" in plan.stdout + plan.stderr
        server.sql("GRANT SYSTEM_USER ON *.* TO mover")
        move.copy()
    finally:
        server.sql("DROP USER mover")
