"""Cascades that meet rows in doubt, or that must leave none in doubt."""

import json

import pytest

from cascades.cases import BOTH, CHAIN, TEXT
from cascades.checks import assert_equal
from harness.receiver import Receiver

pytestmark = [pytest.mark.default_settings, pytest.mark.servers("mariadb")]


def test_a_logged_change_follows_what_cascades_did_to_its_row(db, changefeed):
    db.sql(CHAIN)
    feed = changefeed(db, "diff", tables="bottom")
    feed.catch_up()
    db.sql("""
        UPDATE middle SET id = 7 WHERE id = 1; DELETE FROM bottom WHERE id = 1;
        DELETE FROM top WHERE id = 2; INSERT INTO bottom VALUES (2, 7)""")
    feed.catch_up("--rescan")
    rows = [message for message in feed.out.messages()[2:] if "key" in message]
    assert [(row["before"], row["after"]) for row in rows[:4]] == [
        ({"id": 1, "middle": 1}, {"id": 1, "middle": 7}),
        ({"id": 1, "middle": 7}, None),
        ({"id": 2, "middle": 2}, None),
        (None, {"id": 2, "middle": 7}),
    ]


def test_a_row_that_has_moved_unseen_comes_before_its_delete(db, changefeed):
    db.sql(f"""
        CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1);
        CREATE TABLE b (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES a (id) {BOTH});
        INSERT INTO b VALUES (1)""")
    feed = changefeed(db, tables="b")
    feed.catch_up()
    db.sql("UPDATE a SET id = 2; DELETE FROM b")
    feed.catch_up("--rescan")
    rows = [(*row["key"], bool(row["after"])) for row in feed.out.messages() if "key" in row]
    assert rows == [(1, True), (2, True), (2, False), (1, False)]


def test_a_row_that_cascades_move_out_of_a_rescan_and_back_is_not_swept(db, changefeed):
    db.sql(f"""
        CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a SELECT seq FROM seq_1_to_600;
        CREATE TABLE b (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES a (id) {BOTH});
        INSERT INTO b SELECT * FROM a""")
    feed = changefeed(db, tables="b")
    feed.catch_up()
    db.sql("UPDATE a SET id = 1000 WHERE id = 1")
    feed.options.append("scan_rate = 10")
    feed.follow(603, "--rescan").stop()
    db.sql("UPDATE a SET id = 1 WHERE id = 1000")
    feed.options.pop()
    feed.catch_up()
    assert_equal(feed, db, "b")


def test_no_key_of_an_unwatched_table_calls_for_a_scan(db, changefeed):
    db.sql(f"""{CHAIN};
        CREATE TABLE owner (id INT PRIMARY KEY); INSERT INTO owner VALUES (1);
        ALTER TABLE middle ADD owner INT DEFAULT 1,
            ADD FOREIGN KEY (owner) REFERENCES owner (id) ON DELETE SET NULL""")
    feed = changefeed(db, tables="bottom")
    feed.catch_up()
    db.sql("DELETE FROM owner; UPDATE top SET id = 7 WHERE id = 1; DELETE FROM top WHERE id = 7")
    assert "scanning" not in feed.catch_up().stderr
    assert feed.out.messages()[2:] == [{"after": None, "key": [1]}]


@pytest.mark.servers("mariadb", "mysql-8.4")
@pytest.mark.parametrize(("parent", "left"), [("CHAR(4)", 0), ("VARCHAR(4)", 1)])
def test_without_padding_the_parent_says_whether_spaces_count(parent, left, db, changefeed):
    text = f"COLLATE utf8mb4_{'general_nopad_ci' if db.server.is_mariadb else '0900_ai_ci'}"
    db.sql(f"""
        CREATE TABLE a (k {parent} {text} PRIMARY KEY); INSERT INTO a VALUES ('e'), ('x');
        CREATE TABLE b (id INT PRIMARY KEY, k VARCHAR(6) {text},
            FOREIGN KEY (k) REFERENCES a (k) {BOTH});
        SET foreign_key_checks = 0; INSERT INTO b VALUES (1, 'É'), (2, 'e '), (3, 'x');
        SET foreign_key_checks = 1""")
    feed = changefeed(db, tables="b")
    feed.catch_up()
    db.sql("UPDATE a SET k = 'y' WHERE k = 'x'; DELETE FROM a")
    feed.catch_up()
    assert db.value("SELECT COUNT(*) FROM b") == left
    assert_equal(feed, db, "b")


def test_a_table_that_one_key_brings_into_doubt_hides_nothing_from_another(db, changefeed):
    def key(column, parent, rule="CASCADE"):
        return f"{column} INT, FOREIGN KEY ({column}) REFERENCES {parent} (id) ON DELETE {rule}"

    db.sql(f"""
        CREATE TABLE a (id INT PRIMARY KEY);
        CREATE TABLE b (id INT PRIMARY KEY, {key("a", "a")});
        CREATE TABLE c (id INT PRIMARY KEY, b INT);
        CREATE TABLE d (id INT PRIMARY KEY, {key("b", "b")}, {key("c", "c", "SET NULL")});
        CREATE TABLE e (id INT PRIMARY KEY, {key("d", "d")});
        INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1, 1), (2, 2);
        INSERT INTO d VALUES (1, 1, NULL), (2, 2, NULL); INSERT INTO e VALUES (1, 1), (2, 2)""")
    feed = changefeed(db, tables="d, e")
    feed.catch_up()
    db.sql("""
        ALTER TABLE c ADD FOREIGN KEY (b) REFERENCES b (id) ON DELETE CASCADE;
        DELETE FROM a WHERE id = 1""")
    feed.catch_up()
    assert_equal(feed, db, "d", "e")


def test_a_row_that_a_scan_leaves_to_a_held_log_is_indexed(db, changefeed):
    db.sql("""
        CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1), (2);
        CREATE TABLE b (id INT PRIMARY KEY, a INT, n INT,
            FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE);
        INSERT INTO b SELECT seq, 1 + (seq = 600), 0 FROM seq_1_to_600""")
    with Receiver() as receiver:
        feed = changefeed(db, "key_column = 'a'", "scan_rate = 10", tables="b", into=receiver)
        feed.follow(1).stop()
        db.sql("UPDATE b SET n = 1 WHERE id = 600")
        feed.options.pop()
        feed.catch_up()
        db.sql("DELETE FROM a WHERE id = 2")
        feed.catch_up()
        last = json.loads(receiver.lines()[-1])
    assert (last["key"], last["after"]) == ([600], None)


@pytest.mark.parametrize(
    ("later", "table"),
    [
        ("ALTER TABLE b DISABLE KEYS", "b"),
        ("ALTER TABLE b RENAME COLUMN name TO word", "b"),
        ("RENAME TABLE b TO c", "c"),
    ],
)
def test_a_collation_is_guessed_only_until_later_ddl_has_passed(later, table, db, changefeed):
    db.sql(f"CREATE TABLE a (name VARCHAR(9) PRIMARY KEY) {TEXT}")
    feed = changefeed(db, tables="*")
    feed.catch_up()
    db.sql(f"""
        CREATE TABLE b (id INT PRIMARY KEY, name VARCHAR(9),
            FOREIGN KEY (name) REFERENCES a (name) {BOTH}) {TEXT};
        INSERT INTO a VALUES ('x'), ('y'); INSERT INTO b VALUES (1, 'x'), (2, 'X'), (3, 'Y');
        DELETE FROM a WHERE name = 'x'; {later}""")
    feed.catch_up()
    db.sql("DELETE FROM a")
    assert "scanning" not in feed.catch_up().stderr
    assert_equal(feed, db, table)


@pytest.mark.servers("mysql-8.4")
def test_a_delete_that_is_logged_with_a_stale_row_and_no_key_is_repaired(db, changefeed):
    db.sql("""
        CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1), (2);
        CREATE TABLE b (a INT, FOREIGN KEY (a) REFERENCES a (id) ON DELETE SET NULL);
        INSERT INTO b VALUES (1), (2)""")
    feed = changefeed(db, "diff", tables="b")
    feed.catch_up()
    db.sql("""
        DELETE a, b FROM b STRAIGHT_JOIN a ON b.a = a.id WHERE b.a = 1;
        DELETE a, b FROM a STRAIGHT_JOIN b ON b.a = a.id WHERE b.a = 2""")
    feed.catch_up()
    assert_equal(feed, db, "b")


@pytest.mark.servers("mysql-8.4")
def test_such_a_delete_with_a_key_shows_the_row_that_consumers_hold(db, changefeed):
    db.sql("""
        CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1);
        CREATE TABLE b (id INT PRIMARY KEY, a INT,
            FOREIGN KEY (a) REFERENCES a (id) ON DELETE SET NULL);
        INSERT INTO b VALUES (1, 1)""")
    feed = changefeed(db, "diff", tables="b")
    feed.catch_up()
    db.sql("DELETE a, b FROM a JOIN b ON b.a = a.id WHERE a.id = 1")
    feed.catch_up()
    rows = [{"id": 1, "a": 1}, {"id": 1, "a": None}]
    assert [(message["before"], message["after"]) for message in feed.out.messages()[1:]] == [
        (rows[0], rows[1]),
        (rows[1], None),
    ]


@pytest.mark.servers("mariadb", "mysql-8.4")
def test_a_key_that_the_default_engine_has_ignored_deletes_nothing(db, changefeed):
    db.sql("CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1), (2), (3), (4)")
    feed = changefeed(db, tables="*")
    feed.catch_up()
    key = f"FOREIGN KEY (id) REFERENCES a (id) {BOTH}"
    db.sql(f"""
        CREATE TABLE real_key (id INT PRIMARY KEY, CONSTRAINT k {key});
        SET default_storage_engine = MyISAM;
        CREATE TABLE b (id INT PRIMARY KEY, {key});
        INSERT INTO b SELECT * FROM a; INSERT INTO real_key SELECT * FROM a""")
    for changes in [
        "DELETE FROM a WHERE id = 1; ALTER TABLE real_key DROP FOREIGN KEY k",
        "DELETE FROM a WHERE id = 2; ALTER TABLE b COMMENT 'altered'; DELETE FROM a WHERE id = 3",
        "ALTER TABLE b COMMENT 'again'; DELETE FROM a WHERE id = 4",
    ]:
        db.sql(changes)
        feed.catch_up()
    assert feed.out.rows("b") == [{"id": number} for number in (1, 2, 3, 4)]
    assert feed.out.rows("real_key").count(None) == 1
