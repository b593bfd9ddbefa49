"""Zabbix: some 170 tables, nearly all tied by cascades, and triggers."""

import contextlib
import gzip
import subprocess

import pymysql
import pytest

from applications.moving import move_under_writes, routes
from harness.installs import application_files

# Above the ids of what Zabbix ships.
FIRST_ID = 10_000_000


def install(db):
    """As the package's README says."""
    folder = application_files("zabbix", "usr/share/zabbix-server-mysql")
    db.sql("ALTER DATABASE CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
    client = ["mariadb", "--no-defaults", "--default-character-set=utf8mb4", "-u", "root"]
    for part in ("schema", "images", "data"):
        script = gzip.decompress((folder / f"{part}.sql.gz").read_bytes())
        subprocess.run([*client, "-S", db.server.socket, db.name], input=script, check=True)


def monitor(db, number):
    """A host comes with an item, its values and a problem. An older host and event go."""
    new, old = FIRST_ID + number, FIRST_ID + number - 3
    db.sql(f"""
        BEGIN;
        INSERT INTO hosts (hostid, host, name, description) VALUES ({new}, 'h{new}', 'hôte', '');
        INSERT INTO items (itemid, hostid, name, key_, params, description, posts, headers)
            VALUES ({new}, {new}, 'load', 'system.cpu.load', '', '', '', '');
        INSERT INTO item_tag VALUES ({new}, {new}, 'component', 'cpu');
        INSERT INTO history VALUES ({new}, {number}, {number} / 7e0, 0), ({new}, {number}, 1e-9, 1);
        INSERT INTO events (eventid, name) VALUES ({new}, 'high load');
        INSERT INTO problem (eventid, name) VALUES ({new}, 'high load');
        INSERT INTO problem_tag VALUES ({new}, {new}, 'scope', 'performance');
        COMMIT;
        UPDATE hosts SET name = 'renamed {number}' WHERE hostid = {new - 1};
        DELETE FROM history WHERE itemid = {old};
        DELETE FROM hosts WHERE hostid = {old};
        DELETE FROM events WHERE eventid = {old}""")


def delete_a_template(db):
    """Its items go with it, and theirs in turn: tags, functions, graphs' lines, discovery rules."""
    templates = "SELECT hostid FROM hosts WHERE status = 3 AND hostid IN (SELECT hostid FROM items)"
    for (host,) in db.sql(f"{templates} ORDER BY MD5(hostid)"):
        db.sql(f"UPDATE items SET valuemapid = NULL WHERE hostid = {host}")
        with contextlib.suppress(pymysql.IntegrityError):  # A few keys do not cascade.
            db.sql(f"DELETE FROM hosts WHERE hostid = {host}")
            return


@pytest.mark.timeout(1200)
@routes()
def test_zabbix_moves_under_writes(move, tailrace):
    install(move.source)
    tags = move.source.value("SELECT COUNT(*) FROM item_tag")

    def write(number):
        monitor(move.source, number)
        if number % 4 == 1 and number < 400:
            delete_a_template(move.source)

    move_under_writes(move, tailrace.folder, write)
    assert move.target.value("SELECT COUNT(*) FROM item_tag") < tags

    # Its triggers and cascades work there.
    monitor(move.target, 1_000_000)
    host = FIRST_ID + 1_000_000
    assert move.target.value(f"SELECT name_upper FROM hosts WHERE hostid = {host}") == "HÔTE"
    move.target.sql(f"DELETE FROM hosts WHERE hostid = {host}")
    assert not move.target.sql(f"SELECT 1 FROM item_tag WHERE itemid = {host}")
