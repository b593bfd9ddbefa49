"""Queries and masks into the MySQL sink."""

import pathlib
import signal

import pytest

from copying.move import ACROSS, ALIKE, MARIADB, only_if_long
from feed.changefeed import assert_says

every_route = pytest.mark.parametrize(("kind", "to_kind"), ACROSS + only_if_long(ALIKE))
one_server = pytest.mark.servers(MARIADB)

KEYED = "hash_key = 'a key of some thirty-two letters'"


def definition(db, table):
    return db.sql(f"SHOW CREATE TABLE {table}")[0][1]


def assert_holds(move, table, select):
    """`select` has the key's columns first."""
    with move.source.server.session(move.source.name) as session:
        expected = session.sql(select + " ORDER BY 1")
    names = [row[0] for row in move.target.sql(f"SHOW COLUMNS FROM {table}")]
    names.sort(key=lambda name: name != "id")
    assert move.target.sql(f"SELECT {', '.join(names)} FROM {table} ORDER BY 1") == expected


@every_route
def test_the_table_holds_the_querys_result_through_writes_and_ddl(move):
    move.source.sql("""
        CREATE TABLE t (
            id INT AUTO_INCREMENT PRIMARY KEY, total DECIMAL(8, 2), at DATETIME(3), doc JSON,
            state ENUM('new', 'paid'), name VARCHAR(5) CHARACTER SET latin1 UNIQUE,
            twice INT AS (id2 * 2) VIRTUAL, id2 INT, pin CHAR(9) DEFAULT 'hush-1');
        INSERT INTO t (total, at, doc, state, name, id2) VALUES
            (1.25, '2020-01-02 03:04:05.678', '{"a": "x"}', 'paid', 'é', 1),
            (2.50, NULL, NULL, 'new', 'b', 2), (NULL, NULL, '[]', 'paid', NULL, 3)""")
    columns = """total * 3 AS triple, total / 7 AS share, DATE(at) AS day, COALESCE(at, at) AS at,
        JSON_UNQUOTE(JSON_EXTRACT(doc, '$.a')) AS a, state, name AS who, CONCAT(name, '!') AS cry,
        twice, total > 2 AS is_dear, NULL AS nothing, UNHEX('ff00') AS raw, total * 1e0 AS rough"""
    rest = "FROM t WHERE state = 'paid'"

    def catch_up():
        said = move.query(f"SELECT {columns} {rest}").stderr
        assert_holds(move, "t", f"SELECT id, {columns} {rest}")
        assert "hush" not in definition(move.target, "t")
        return said

    catch_up()
    assert "PRIMARY KEY (`id`)" in definition(move.target, "t")
    move.source.sql("""
        UPDATE t SET state = IF(state = 'new', 'paid', 'new') WHERE id < 3;
        UPDATE t SET id = 9, total = 7 WHERE id = 3;
        ALTER TABLE t ADD code CHAR(9) DEFAULT 'hush-2' FIRST, DROP pin, DROP INDEX name;
        INSERT INTO t (id, state, name) VALUES (4, 'paid', 'b'), (5, 'paid', 'c');
        DELETE FROM t WHERE id = 5""")
    assert "anew" not in catch_up()
    move.source.sql("""
        ALTER TABLE t MODIFY name VARCHAR(20) CHARACTER SET latin1;
        UPDATE t SET name = 'longer than five' WHERE id = 4;
        ALTER TABLE t COMMENT 'hush-3'""")
    assert "copied anew" in catch_up()
    move.source.sql("TRUNCATE t; INSERT INTO t (id, state) VALUES (1, 'paid')")
    catch_up()


@one_server
def test_a_renamed_column_is_followed_and_a_dropped_one_pauses(move):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT); INSERT INTO t VALUES (1, 5)")
    select = "SELECT a, a + 1 AS b FROM t"
    move.query(select)
    move.source.sql("""
        INSERT INTO t VALUES (2, 6); ALTER TABLE t RENAME COLUMN a TO z;
        INSERT INTO t VALUES (3, 7)""")
    move.query(select)
    assert_holds(move, "t", "SELECT id, z, z + 1 FROM t")
    move.source.sql("ALTER TABLE t DROP z; INSERT INTO t VALUES (4)")
    move.query(select, expect=3)
    assert len(move.target.sql("SELECT * FROM t")) == 3


@one_server
def test_a_table_without_a_key_is_a_multiset_of_results(move):
    move.source.sql("CREATE TABLE t (a INT, b INT); INSERT INTO t VALUES (1, 1), (1, 2), (2, 3)")
    select = "SELECT a * 2 AS id FROM t WHERE b < 5"
    move.query(select)
    move.source.sql("DELETE FROM t WHERE b = 1; UPDATE t SET b = 9 WHERE a = 2; UPDATE t SET a = 4")
    move.query(select)
    assert move.target.sql("SELECT * FROM t") == [(8,)]


@every_route
def test_masked_values_reach_neither_rows_nor_definitions_nor_the_targets_log(move):
    move.source.sql("""
        CREATE TABLE users (
            email VARCHAR(40) PRIMARY KEY, card BIGINT DEFAULT 7770001111,
            illness ENUM('hush-flu', 'hush-gout'), age INT NOT NULL DEFAULT 30, KEY (age),
            CHECK (email <> 'hush-check'));
        CREATE TABLE plain (id INT PRIMARY KEY);
        INSERT INTO users VALUES ('hush@a', 7770004321, 'hush-flu', 1);
        INSERT INTO plain VALUES (1)""")
    masks = "*.email=hash, users.card=last4, users.illness=null"
    options = f"WITH mask_columns = '{masks}', {KEYED}"
    move.target.server.sql("FLUSH BINARY LOGS")
    move.feed(options=options)
    assert "DEFAULT" in definition(move.target, "users").split("`age`")[1].splitlines()[0]
    move.source.sql("""
        INSERT INTO users (email) VALUES ('hush@b'), ('hush@c');
        DELETE FROM users WHERE email = 'hush@c';
        ALTER TABLE users ALTER email SET DEFAULT 'hush-default';
        ALTER TABLE plain ADD n INT""")
    assert "anew" not in move.feed(options=options).stderr
    move.source.sql("""
        CREATE TABLE _users_new LIKE users; ALTER TABLE _users_new ADD town TEXT;
        INSERT INTO _users_new SELECT *, 'Rome' FROM users;
        RENAME TABLE users TO _users_old, _users_new TO users; DROP TABLE _users_old;
        CREATE TABLE later (id INT PRIMARY KEY, email CHAR(9) DEFAULT 'hush-late');
        INSERT INTO later VALUES (1, 'hush@a'); ALTER TABLE later ADD n INT""")
    move.feed(options=options)

    assert move.target.sql("SELECT card, illness, age, town FROM users ORDER BY age") == [
        ("******4321", None, 1, "Rome"),
        ("******1111", None, 30, "Rome"),
    ]
    assert move.target.sql("SELECT age FROM users JOIN later USING (email)") == [(1,)]
    move.assert_equal(["plain"])
    if move.target.server is not move.source.server:
        name = move.target.server.sql("SHOW BINARY LOGS")[-1][0]
        ((folder,),) = move.target.server.sql("SELECT @@log_bin_basename")
        logged = (pathlib.Path(folder).parent / name).read_bytes()
        assert b"Rome" in logged
        assert b"hush" not in logged
        assert b"777000" not in logged


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS[:1] + only_if_long(ACROSS[1:] + ALIKE))
@pytest.mark.parametrize("mask", ["", "null", "hash", "last4"])
def test_every_type_is_passed_on_or_masked(move, mask):
    values = {
        "TINYINT UNSIGNED ZEROFILL": "7",
        "BIGINT UNSIGNED": "18446744073709551615",
        "YEAR": "2020",
        "BIT(9)": "257",
        "FLOAT": "1.25",
        "DOUBLE": "1e-7",
        "DECIMAL(65, 30)": "-1.5",
        "CHAR(3) CHARACTER SET latin1": "'é'",
        "TEXT CHARACTER SET utf16": "'😀 and more'",
        "BINARY(3)": "X'ff'",
        "BLOB": "X'00'",
        "ENUM('a', 'b,c''d')": "2",
        "SET('a', 'b')": "3",
        "DATE": "'2020-01-02'",
        "TIME(2)": "'-01:02:03.04'",
        "DATETIME(6)": "'2020-01-02 03:04:05.000006'",
        "TIMESTAMP(1) NULL": "'2020-01-02 03:04:05.6'",
        "JSON": "'[1, 2]'",
        "POINT": "POINT(1, 2)",
    }
    if move.source.server.is_mariadb:
        values |= {"UUID": "'123e4567-e89b-12d3-a456-426655440000'", "INET6": "'::1'"}
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(values))
    row = ", ".join(values.values())

    def catch_up():
        if mask:
            move.feed(options=f"WITH mask_columns = 't.c*={mask}', {KEYED}")
        else:
            move.query("SELECT * FROM t")
            move.assert_equal()

    move.source.sql(f"""
        CREATE TABLE t (id INT PRIMARY KEY, {columns}, KEY (c8(3), c0));
        INSERT INTO t VALUES (1, {row})""")
    catch_up()
    move.source.sql(f"INSERT INTO t VALUES (2, {row})")
    catch_up()
    scanned, logged = (row[1:] for row in move.target.sql("SELECT * FROM t"))
    assert scanned == logged
    assert {value is None for value in logged} == {mask == "null"}


FAMILY = """
    CREATE TABLE p (id INT PRIMARY KEY); INSERT INTO p VALUES (1), (2), (3);
    CREATE TABLE t (id INT PRIMARY KEY, p INT, v INT,
                    FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE);
    INSERT INTO t VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3), (4, 1, 0)"""


@one_server
def test_a_cascade_is_repeated_where_the_table_has_its_columns(move):
    move.source.sql(FAMILY)
    select = "SELECT id, p, v * 2 AS w FROM t WHERE v > 0"
    assert "pause" not in move.query(select).stderr
    move.source.sql("DELETE FROM p WHERE id = 1; UPDATE p SET id = 7 WHERE id = 2")
    move.query(select)
    assert move.target.sql("SELECT * FROM t") == [(2, 7, 4), (3, 3, 6)]


@one_server
@pytest.mark.parametrize(
    ("select", "write"),
    [
        ("SELECT id, v AS p FROM t", "DELETE FROM p WHERE id = 1"),
        ("SELECT id, p FROM t WHERE p < 5", "UPDATE p SET id = 7 WHERE id = 2"),
    ],
)
def test_any_other_cascade_pauses_until_a_rescan(move, select, write):
    move.source.sql(FAMILY)
    assert_says(move.query(select), "will pause")
    move.source.sql(write)
    assert_says(move.query(select, expect=3), "cascade")
    assert len(move.target.sql("SELECT * FROM t")) == 4
    move.query(select, "--rescan")
    assert_holds(move, "t", select)


@one_server
def test_what_no_table_can_hold_is_refused_at_creation(move):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, w INT AS (v + 1))")
    for select in ["SELECT id, event_op() AS op FROM t", "SELECT id FROM t WHERE (cdc_prev).v > 1"]:
        move.query(select, expect=2).assert_error("events", fix="Kafka")
    move.query(f"SELECT v AS {'v' * 65} FROM t", expect=1).assert_error("too long", fix="AS")
    options = "WITH mask_columns = 't.v=null'"
    move.feed(options=options, expect=2).assert_error("t.w is generated from v")
    options += ", exclude_columns = w, where = 'v = 1'"
    move.feed(options=options, expect=1).assert_error("option where")
    assert move.target.sql("SHOW TABLES") == []


@one_server
def test_a_query_survives_kills_an_online_change_and_a_table_that_was_made_by_hand(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, v INT, pin TEXT);
        INSERT INTO t SELECT seq, seq, 'hush' FROM seq_1_to_50""")
    move.target.sql("CREATE TABLE t (id INT PRIMARY KEY, w SMALLINT)")
    select = "SELECT id, v * 2 AS w FROM t WHERE v % 3 = 0"
    chunks = "WITH scan_chunk_rows = 5"
    for point in ["before-checkpoint", "after-checkpoint"] * 2:
        move.source.sql("UPDATE t SET v = v + 1")
        crash = {"TAILRACE_CRASH_AT": point}
        move.query(select, options=chunks, env=crash, expect=-signal.SIGKILL)
    move.query(select)
    assert_holds(move, "t", select)
    move.source.sql("""
        CREATE TABLE _t_new LIKE t; ALTER TABLE _t_new ADD n INT;
        INSERT INTO _t_new SELECT *, 1 FROM t WHERE id > 9;
        RENAME TABLE t TO _t_old, _t_new TO t; DROP TABLE _t_old; UPDATE t SET v = v + 1""")
    move.query(select)
    assert_holds(move, "t", select)
    assert move.target.sql("SHOW TABLES") == [("t",)]


@one_server
def test_a_query_pauses_at_a_cascade_through_another_table(move):
    move.source.sql(f"""{FAMILY};
        CREATE TABLE u (id INT PRIMARY KEY, t INT,
                        FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE);
        INSERT INTO u VALUES (1, 1), (2, 2)""")
    select = "SELECT id, t FROM u"
    assert_says(move.query(select), "will pause")
    move.source.sql("DELETE FROM p WHERE id = 1")
    assert_says(move.query(select, expect=3), "through", "on_cascade")
    move.query(select, "--rescan")
    assert_holds(move, "u", select)
