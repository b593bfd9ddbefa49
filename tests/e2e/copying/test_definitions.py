"""A definition means on the target what it meant on the source, or the plan says otherwise."""

import pymysql
import pytest

from copying.move import ACROSS, ALIKE, MARIADB, MYSQL, only_if_long
from feed.changefeed import assert_says

OTHER_VERSIONS = [("mysql-8.0", MARIADB), (MARIADB, "mysql-9"), ("mysql-9", "mysql-8.0")]
every_route = pytest.mark.parametrize(
    ("kind", "to_kind"), ACROSS + only_if_long(ALIKE + OTHER_VERSIONS)
)


def route(source, target):
    return pytest.mark.parametrize(("kind", "to_kind"), [(source, target)])


def takes(db, statement):
    try:
        db.sql(statement)
    except pymysql.MySQLError:
        return False
    return True


def assert_both_take(move, verdicts):
    for statement, verdict in verdicts.items():
        both = [takes(db, statement) for db in (move.source, move.target)]
        assert both == [verdict, verdict], statement


def definition(db, table):
    return db.sql(f"SHOW CREATE TABLE {table}")[0][1]


@every_route
def test_defaults_and_labels_that_the_catalog_garbles_arrive_exactly(move):
    move.source.sql(r"""
        CREATE TABLE t (
            id INT PRIMARY KEY,
            icon VARCHAR(8) NOT NULL DEFAULT '🙂''\\?', wide CHAR(2) CHARSET utf16 DEFAULT '🙂',
            old VARCHAR(2) CHARSET latin1 DEFAULT 'é?',
            cap FLOAT NOT NULL DEFAULT 1234567.1, top FLOAT DEFAULT 3.4028234e38,
            raw VARBINARY(9) NOT NULL DEFAULT X'00ff275c80', padded BINARY(3) DEFAULT X'c3',
            e ENUM('?', '🙂', '😀') COLLATE utf8mb4_bin NOT NULL DEFAULT '😀',
            s SET('x', '🙂', '?') DEFAULT '🙂,?',
            b ENUM(X'ff', 'a') CHARSET binary DEFAULT X'ff',
            body TEXT DEFAULT ('🙂é'), lump BLOB DEFAULT (X'ff80'),
            joined VARCHAR(20) AS (CONCAT(icon, '🙂é')))""")
    move.copy()
    assert_both_take(
        move, {"INSERT INTO t (id) VALUES (1); INSERT INTO t (id, e, s) VALUES (2, 2, 7)": True}
    )
    move.assert_equal()


@route(MARIADB, MYSQL)
def test_what_only_mariadb_can_say_works_on_mysql(move):
    move.source.sql("""
        CREATE TABLE a (
            id INT PRIMARY KEY, n INT CHECK (n > id), flag BOOL DEFAULT 1 CHECK (flag),
            body TEXT COMPRESSED NOT NULL DEFAULT '', doc JSON DEFAULT '{}', url TEXT UNIQUE,
            token UUID DEFAULT UUID(), day DATE DEFAULT CURDATE(), next INT DEFAULT (id + 1),
            at DATETIME(3) DEFAULT NOW() ON UPDATE NOW(), place POINT DEFAULT POINT(1, 2),
            KEY (n) IGNORED, CONSTRAINT small CHECK (id < 100), CHECK (id > 0)
        ) PAGE_CHECKSUM = 1 PAGE_COMPRESSED = 1;
        CREATE TABLE b (
            id INT PRIMARY KEY, starts DATE, ends DATE, PERIOD FOR p (starts, ends),
            CONSTRAINT small CHECK (id < 5), CHECK (id > 0)) ROW_FORMAT = COMPACT;
        INSERT INTO a (id, doc, url) VALUES (1, '{"b":1,"a":2}', REPEAT('u', 4000))""")
    plan = move.copy("--dry-run").stdout
    for change in ("become MySQL's JSON", "digest of url", "small is named b_small", "period p"):
        assert change in plan
    assert_says(move.copy(), "become MySQL's JSON")
    assert move.target.sql("SELECT id FROM a WHERE doc = JSON_OBJECT('a', 2, 'b', 1)") == [(1,)]
    assert_both_take(
        move,
        {
            "INSERT INTO a (id, url) VALUES (2, REPEAT('u', 4001))": True,
            "INSERT INTO a (id, url) VALUES (3, CONCAT(REPEAT('U', 4000), ' '))": False,
            "INSERT INTO a (id, n) VALUES (3, 2)": False,
            "INSERT INTO a (id, flag) VALUES (3, 0)": False,
            "INSERT INTO a (id) VALUES (100)": False,
            "INSERT INTO b VALUES (4, '2020-01-01', '2020-01-02')": True,
            "INSERT INTO b VALUES (5, '2020-01-01', '2020-01-02')": False,
            "INSERT INTO b VALUES (3, '2020-01-02', '2020-01-01')": False,
        },
    )
    made = "SELECT body, doc, LENGTH(token), day > 0, next, at > 0, ST_Y(place) FROM a WHERE id = 2"
    assert move.target.sql(made) == [("", "{}", 36, 1, 3, 1, 2.0)]


@route(MYSQL, MARIADB)
def test_what_only_mysql_can_say_works_on_mariadb(move):
    move.source.sql("""
        CREATE TABLE a (
            id INT PRIMARY KEY, n INT, mail VARCHAR(99) COLLATE utf8mb4_bin,
            doc JSON DEFAULT (CAST('{"c": "x"}' AS JSON)), c VARCHAR(9) AS (doc->>'$.c'),
            twice INT AS (id * 2) NOT NULL,
            token BINARY(16) DEFAULT (UUID_TO_BIN(UUID())), place POINT SRID 4326, body TEXT,
            UNIQUE once ((LOWER(mail))), KEY tags ((CAST(doc->'$.tags' AS UNSIGNED ARRAY))),
            KEY (n) INVISIBLE, FULLTEXT (body) WITH PARSER ngram,
            CONSTRAINT unheeded CHECK (n > 0) NOT ENFORCED, CHECK (mail REGEXP '@')
        ) COMPRESSION = 'zlib';
        INSERT INTO a (id, n, mail) VALUES (1, -1, 'a@b')""")
    plan = move.copy("--dry-run").stdout
    for change in ("unheeded is left out", "tags is left out", "once is on", "SRID", "ngram"):
        assert change in plan
    move.copy()
    assert_both_take(
        move,
        {
            "INSERT INTO a (id, n, mail) VALUES (2, -1, 'ä@b')": True,
            "INSERT INTO a (id, mail) VALUES (3, 'A@b')": False,
            "INSERT INTO a (id, mail) VALUES (3, 'nobody')": False,
        },
    )
    assert move.target.sql("SELECT c, LENGTH(token) FROM a WHERE id = 2") == [("x", 16)]


@route(MARIADB, MYSQL)
def test_a_frameworks_migrations_copy_nothing_anew(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, n INT CHECK (n >= 0), v VARCHAR(9), body TEXT);
        INSERT INTO t (id) VALUES (1)""")
    move.follow().stop()
    move.source.sql("""
        ALTER TABLE t ADD m INT UNSIGNED DEFAULT 0 NULL CHECK (m >= 0) AFTER id;
        ALTER TABLE t ALTER COLUMN m DROP DEFAULT;
        ALTER TABLE t ADD doc JSON DEFAULT '{}' NOT NULL;
        ALTER TABLE t CHANGE v w VARCHAR(20) CHARACTER SET utf8mb4""")
    assert "anew" not in move.copy().stderr
    assert_both_take(move, {"INSERT INTO t (id) VALUES (2)": True})
    move.assert_equal()


@pytest.mark.servers(MARIADB)
def test_tables_that_the_source_took_with_its_checks_off_arrive(move):
    move.source.sql("""
        SET innodb_strict_mode = 0, check_constraint_checks = 0;
        CREATE TABLE fixed (id INT PRIMARY KEY) ROW_FORMAT = FIXED;
        CREATE TABLE unchecked (id INT PRIMARY KEY, n INT CHECK (n > 0));
        INSERT INTO unchecked VALUES (1, -1)""")
    move.copy()
    move.assert_equal()
    for table in move.source_tables():
        assert definition(move.target, table) == definition(move.source, table)


def other_engines(db):
    wide = ", ".join(f"c{i} VARCHAR(255) DEFAULT '{'x' * 255}'" for i in range(40))
    db.sql(f"""
        CREATE TABLE counted (a INT, b INT AUTO_INCREMENT, v VARCHAR(250), PRIMARY KEY (a, b),
            KEY (v) KEY_BLOCK_SIZE = 4096) ENGINE = MyISAM ROW_FORMAT = FIXED PACK_KEYS = 1;
        CREATE TABLE wide (id INT PRIMARY KEY, {wide}) ENGINE = MyISAM CHARSET latin1;
        CREATE TABLE heap (id INT, n INT, PRIMARY KEY (id), UNIQUE (n) USING HASH) ENGINE = MEMORY;
        INSERT INTO counted (a) VALUES (1), (1), (2); INSERT INTO wide (id) VALUES (1);
        INSERT INTO heap VALUES (1, 1)""")
    if db.server.is_mariadb:
        db.sql("""
            CREATE TABLE paged (id INT PRIMARY KEY) ENGINE = Aria ROW_FORMAT = PAGE;
            INSERT INTO paged VALUES (1)""")


def engines(db):
    query = "SELECT table_name, engine FROM information_schema.tables WHERE table_schema = %s"
    return dict(db.server.sql(query, [db.name]))


@every_route
def test_other_engines_become_innodb(move):
    other_engines(move.source)
    move.source_url = move.source.url(user="root", password=None)
    assert_says(move.copy(), "MyISAM becomes InnoDB", "b counts through", "so wide a row")
    move.assert_equal()
    assert set(engines(move.target).values()) == {"InnoDB"}


def test_engines_are_given_back_if_asked_for(move):
    other_engines(move.source)
    move.source_url = move.source.url(user="root", password=None)
    move.copy("--keep-engines")
    move.assert_equal()
    assert engines(move.target) == engines(move.source)
    assert definition(move.target, "wide") == definition(move.source, "wide")
    move.target.sql("INSERT INTO counted (a) VALUES (2)")
    assert move.target.sql("SELECT b FROM counted WHERE a = 2 ORDER BY b") == [(1,), (2,)]


@route(MARIADB, MYSQL)
def test_the_targets_settings_add_nothing(move):
    move.source.sql("CREATE TABLE t (v VARCHAR(500), KEY (v)); INSERT INTO t VALUES ('a')")
    settings = {
        "sql_generate_invisible_primary_key": "ON",
        "sql_require_primary_key": "ON",
        "default_storage_engine": "MyISAM",
        "innodb_default_row_format": "COMPACT",
    }
    server = move.target.server
    try:
        for name, value in settings.items():
            server.sql(f"SET GLOBAL {name} = {value}")
        assert_says(move.copy(), "gets the collation utf8mb4_general_ci")
    finally:
        for name in settings:
            server.sql(f"SET GLOBAL {name} = DEFAULT")
    move.target.sql("CREATE TABLE later (v TEXT)")
    assert "PRIMARY" not in definition(move.target, "t")
    assert "utf8mb4_general_ci" in definition(move.target, "later")
    move.assert_equal()


@pytest.mark.servers(MYSQL)
def test_constraints_of_two_databases_share_one(move):
    other = move.source.server.database()
    try:
        for db, table in ((move.source, "a"), (other, "b")):
            db.sql(f"""
                CREATE TABLE {table} (id INT PRIMARY KEY, p INT, CONSTRAINT c CHECK (id > 0),
                    CONSTRAINT f FOREIGN KEY (p) REFERENCES {table} (id))""")
        move.copy("--leave", "triggers", tables=["a", f"{other.name}.b"])
    finally:
        other.drop()
    for table in "ab":
        assert not takes(move.target, f"INSERT INTO {table} VALUES (0, NULL)")
        assert not takes(move.target, f"INSERT INTO {table} VALUES (1, 2)")
