"""Zabbix: some 170 tables, nearly all tied by cascades, and triggers."""

import contextlib
import gzip
import json
import subprocess

import pymysql
import pytest

from applications.moving import move_under_writes, routes
from copying.move import MARIADB, MYSQL, PAGE, press_button
from feed.changefeed import Changefeed
from feed.destinations import Folder
from harness.installs import application_files
from oracle.replay import assert_replays_to_select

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


@pytest.mark.default_settings
@pytest.mark.timeout(600)
@pytest.mark.parametrize("kind", [MARIADB, pytest.param(MYSQL, marks=pytest.mark.long)])
def test_a_feed_delivers_what_cascades_delete(db, tailrace):
    install(db)
    options = ["diff", "full_table_name", "topic_in_value"]
    feed = Changefeed(tailrace, db.url(), Folder(tailrace.folder / "out"), options, tables="*")
    feed.start("--until", "now").wait(timeout=300)
    tags = db.value("SELECT COUNT(*) FROM item_tag")
    for number in range(5):
        monitor(db, number)
        delete_a_template(db)
    assert db.value("SELECT COUNT(*) FROM item_tag") < tags - 100
    assert "scanning" not in feed.catch_up().stderr
    assert_replays_to_select(feed.out.lines(), db)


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


@pytest.mark.long
@pytest.mark.timeout(600)
@pytest.mark.parametrize(("kind", "to_kind"), [(MARIADB, MARIADB)])
def test_one_host_moves_into_another_zabbix_by_a_sharding_file(move, tailrace):
    source, target = move.source, move.target.server.database(move.target.name)
    host, tables = FIRST_ID + 1, ["hosts", "items", "hosts_groups", "hostmacro", "hstgrp"]
    for db in (source, target):
        install(db)
    for name, event, table, body, timing, *_ in target.sql("SHOW TRIGGERS"):
        target.sql(f"""
            DROP TRIGGER {name}; CREATE TRIGGER {name} {timing} {event} ON {table} FOR EACH ROW
            IF @tailrace_copy IS NULL THEN {body}; END IF""")
    monitor(source, 1)
    source.sql(f"""
        INSERT INTO hstgrp (groupid, name) VALUES ({host}, 'racks');
        INSERT INTO hosts_groups VALUES ({host}, {host}, {host}), ({host} + 1, {host}, 2)""")

    def rows(db, test):
        found = {
            t: db.sql(f"SELECT * FROM {t} WHERE hostid {test} ORDER BY 1") for t in tables[:-1]
        }
        return found | {"groups": db.sql(f"SELECT * FROM hstgrp WHERE groupid {test} ORDER BY 1")}

    shipped = rows(target, f"< {FIRST_ID}")
    config = {
        side: {"Host": "127.0.0.1", "Port": db.server.port, "User": "root"}
        for side, db in (("Source", source), ("Target", target))
    }
    config |= {"SourceDB": source.name, "TargetDB": target.name, "AutomaticCutover": False}
    config |= {"ShardingKey": "hostid", "ShardingValue": host}
    config["JoinedTables"] = {"hstgrp": [{"TableName": "hosts_groups", "JoinColumn": "groupid"}]}
    (tailrace.folder / "ferry.json").write_text(json.dumps(config))
    running = tailrace.start("copy", "--ghostferry-config", "ferry.json", *PAGE, "--lock", "none")
    running.wait_for_stderr("streaming from")
    for number in range(100, 108):
        monitor(source, number)
        monitor(target, 1000 + number)
        source.sql(f"""
            INSERT INTO hostmacro (hostmacroid, hostid, macro, description)
                VALUES ({host + number}, {host}, '{number}', '');
            UPDATE items SET name = 'load {number}' WHERE hostid = {host}""")
    delete_a_template(source)
    running.wait_for_stderr("ready to cut over")
    press_button(running).wait()
    print(running.stderr)
    assert rows(target, f"= {host}") == rows(source, f"= {host}")
    assert all(rows(target, f"= {host}").values())
    assert rows(target, f"< {FIRST_ID}") == shipped
    others = target.sql(f"SELECT hostid - {FIRST_ID} FROM hosts WHERE hostid > {host} ORDER BY 1")
    assert others == [(1105,), (1106,), (1107,)]
    target.drop()
