"""Gentle: a reader does not get in the way of a dump's restore."""

import pytest

pytestmark = [pytest.mark.default_settings, pytest.mark.servers("mariadb")]


def test_tables_with_foreign_keys_load_under_locks(db, tailrace):
    db.sql("CREATE TABLE parent (id INT PRIMARY KEY)")
    tail = tailrace.follow(db.url(), "*")
    for number in range(count := 60):
        for statement in (
            f"CREATE TABLE t{number} (id INT KEY REFERENCES parent (id) ON DELETE CASCADE)",
            f"SET foreign_key_checks = 0; LOCK TABLES t{number} WRITE",
            f"ALTER TABLE t{number} DISABLE KEYS",
            f"INSERT INTO t{number} VALUES (1)",
            f"ALTER TABLE t{number} ENABLE KEYS",
            "UNLOCK TABLES",
        ):
            db.sql(statement)
    tail.wait_for_messages(count)
    assert [message["after"] for message in tail.messages] == [{"id": 1}] * count
