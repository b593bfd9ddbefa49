"""No silent gap: `tail` says among the rows where a foreign key may have changed some."""

import os
import random

import pymysql
import pytest

from tail.reading import Reader

pytestmark = pytest.mark.default_settings

# A diamond, a key inside a primary key, and a SET NULL that goes on down as an update.
TREE = """
    CREATE TABLE a (id INT PRIMARY KEY, code INT, UNIQUE (code));
    CREATE TABLE b (id INT PRIMARY KEY, code INT,
      FOREIGN KEY (id) REFERENCES a (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE c (id INT PRIMARY KEY, code INT, UNIQUE (code),
      FOREIGN KEY (code) REFERENCES a (code) ON DELETE SET NULL ON UPDATE CASCADE);
    CREATE TABLE d (id INT PRIMARY KEY, code INT,
      FOREIGN KEY (id) REFERENCES b (id) ON DELETE CASCADE ON UPDATE CASCADE,
      FOREIGN KEY (code) REFERENCES c (code) ON UPDATE SET NULL);
    CREATE TABLE e (id INT PRIMARY KEY, code INT,
      FOREIGN KEY (code) REFERENCES e (id) ON DELETE CASCADE);
    CREATE TABLE steps (id INT PRIMARY KEY)"""
TABLES = "abcde"


def test_the_messages_stand_in_order_with_the_rows(tailrace, db):
    db.sql("""
        CREATE TABLE coupons (id INT PRIMARY KEY);
        CREATE TABLE orders (id INT PRIMARY KEY, coupon INT,
          FOREIGN KEY (coupon) REFERENCES coupons (id) ON DELETE SET NULL);
        INSERT INTO coupons VALUES (4); INSERT INTO orders VALUES (1, 4)""")
    reader = Reader(tailrace, db)
    db.sql("DELETE FROM coupons")
    tail = reader.read("*")
    assert tail.messages == [
        {
            "gap": "cascade",
            "set": {"coupon": None},
            "topic": f"{db.name}.orders",
            "where": {"coupon": 4},
        },
        {"after": None, "key": [4], "topic": f"{db.name}.coupons"},
    ]
    assert "cascade" not in tail.stderr


def test_files_show_the_keys_that_they_have_the_ddl_of(tailrace, fresh_server):
    db = fresh_server("--binlog-row-metadata=FULL").database()
    db.sql(f"{TREE}; INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1); DELETE FROM a")
    tail = tailrace.run("tail", db.server.binlog_folder, f"{db.name}.b")
    assert tail.messages[1:] == [{"gap": "cascade", "topic": f"{db.name}.b", "where": {"id": 1}}]


def random_statement(chance):
    table, x, y = chance.choice(TABLES), chance.randint(1, 6), chance.randint(1, 6)
    return chance.choice([
        *[f"INSERT INTO {table} VALUES ({x}, {y})"] * 6,
        f"REPLACE INTO {table} VALUES ({x}, {y})",
        f"DELETE FROM {table} WHERE id = {x}",
        f"UPDATE {table} SET id = {y} WHERE id = {x}",
        f"UPDATE {table} SET code = {y} WHERE id = {x}",
    ])  # fmt: skip


def test_every_row_that_changes_has_a_message_or_a_gap_that_covers_it(tailrace, db):
    seed = int(os.environ.get("TAILRACE_SEED", "1"))
    print(f"TAILRACE_SEED={seed}")
    chance = random.Random(seed)
    db.sql(TREE)
    reader = Reader(tailrace, db)
    states = [{table: {} for table in TABLES}]
    while len(states) < 300:
        try:
            db.sql(random_statement(chance))
        except (pymysql.IntegrityError, pymysql.OperationalError):
            continue
        db.sql(f"INSERT INTO steps VALUES ({len(states)})")
        states.append({table: dict(db.sql(f"SELECT * FROM {table}")) for table in TABLES})

    step, told, covered_by_gaps = 0, [], 0
    for message in reader.read("*").messages:
        if message["topic"] != f"{db.name}.steps":
            told.append(message)
            continue
        for table in TABLES:
            own = [each for each in told if each["topic"] == f"{db.name}.{table}"]
            for id_, code in states[step][table].items() - states[step + 1][table].items():
                if any(each.get("key") == [id_] for each in own):
                    continue
                row = {"id": id_, "code": code}.items()
                gaps = [each for each in own if "gap" in each]
                assert any(gap.get("where", {}).items() <= row for gap in gaps), (step, table, told)
                covered_by_gaps += 1
        step, told = step + 1, []
    assert step == len(states) - 1
    assert covered_by_gaps > 10
