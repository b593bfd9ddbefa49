"""A small application that has every kind of object, and ways to look at them."""

import contextlib
import urllib.error

import pytest

from copying.move import MARIADB, MYSQL, press_button
from harness import quote_name

mysql_if_long = pytest.mark.parametrize(
    "kind", [MARIADB, pytest.param(MYSQL, marks=pytest.mark.long)]
)

# Each view reads the one after it in the alphabet, and `second` is made before `first`.
APPLICATION = [
    "CREATE TABLE orders (id INT PRIMARY KEY, total INT, note VARCHAR(40) DEFAULT '')",
    "CREATE TABLE audit (id INT AUTO_INCREMENT PRIMARY KEY, what VARCHAR(40))",
    "CREATE FUNCTION doubled(n INT) RETURNS INT DETERMINISTIC RETURN n * 2",
    "CREATE VIEW c_all AS SELECT id, doubled(total) AS twice FROM orders",
    "CREATE VIEW b_large AS SELECT c_all.id, twice FROM c_all WHERE twice > 10",
    "CREATE VIEW a_count AS SELECT COUNT(*) AS n, 'it''s' AS word FROM b_large",
    """CREATE PROCEDURE place(n INT) BEGIN
         -- A comment; with a semicolon.
         INSERT INTO orders (id, total) VALUES (n, n); SELECT note FROM orders WHERE id = n;
       END""",
    "CREATE TRIGGER a_second BEFORE INSERT ON orders FOR EACH ROW"
    " SET NEW.note = CONCAT(NEW.note, '2')",
    "CREATE TRIGGER z_first BEFORE INSERT ON orders FOR EACH ROW PRECEDES a_second"
    " SET NEW.note = CONCAT(NEW.note, '1')",
    "CREATE TRIGGER logged AFTER INSERT ON orders FOR EACH ROW"
    " INSERT INTO audit (what) VALUES (CONCAT('order ', NEW.id))",
    "CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01 03:00:00'"
    " COMMENT 'do enable' DO DELETE FROM audit",
    "CREATE EVENT resting ON SCHEDULE AT '2037-01-01' DISABLE DO DELETE FROM orders",
    "INSERT INTO orders (id, total) VALUES (1, 3), (2, 30)",
]


def run_each(db, statements):
    for statement in statements:
        db.sql(statement)


def names(db, view):
    """The sorted names in information_schema's VIEWS, ROUTINES, TRIGGERS or EVENTS."""
    prefix = "table" if view == "views" else view[:-1]
    query = f"SELECT {prefix}_name FROM information_schema.{view} WHERE {prefix}_schema = %s"
    return sorted(row[0] for row in db.server.sql(query, [db.name]))


def enabled_events(db):
    query = "SELECT event_name FROM information_schema.events WHERE event_schema = %s"
    return [row[0] for row in db.server.sql(f"{query} AND status = 'ENABLED'", [db.name])]


def shown(db, kind, name):
    """SHOW CREATE, without the time at which a trigger was made."""
    row = db.sql(f"SHOW CREATE {kind} {quote_name(name)}")[0]
    return row[:-1] if kind == "TRIGGER" else row


def assert_application_works(db):
    assert db.sql("SELECT * FROM a_count") == [(1, "it's")]
    assert db.sql("SELECT what FROM audit") == [("order 1",), ("order 2",)]
    db.sql("CALL place(7)")
    assert db.sql("SELECT note FROM orders") == [("12",)] * 3
    assert db.value("SELECT what FROM audit ORDER BY id DESC") == "order 7"
    assert (names(db, "events"), enabled_events(db)) == (["nightly", "resting"], ["nightly"])
    assert not db.sql("SHOW TABLES LIKE '\\_%'")


def cut_over(process):
    """Presses the button until it is taken: DDL that has just come makes a copy refuse it."""

    def is_taken():
        with contextlib.suppress(urllib.error.HTTPError):
            return press_button(process)

    return process.wait_for(is_taken, "the cutover")
