"""What RDS, ProxySQL and MariaDB 12 do differently, as far as it can be had without them."""

import re

import pytest

from copying.move import PAGE, press_button
from feed.changefeed import Changefeed, add_dogs, assert_says
from feed.destinations import Folder
from harness.sql_proxy import SqlProxy
from leaks.wire import AskingServer

pytestmark = pytest.mark.servers("mariadb")


def plain_url(db, proxy, **parameters):
    return db.url(port=proxy.port, ssl_mode="DISABLED", **parameters)


def test_rds_heartbeats_neither_warn_nor_hide_a_real_statement(tailrace, fresh_server):
    dogs = fresh_server().database()
    dogs.sql("CREATE TABLE dogs (id INT PRIMARY KEY, name TEXT)")
    add_dogs(dogs, 1)
    feed = Changefeed(tailrace, dogs.url(), Folder(tailrace.folder / "out"))
    feed.catch_up()
    rds = dogs.server.session("mysql")
    rds.sql("""
        CREATE TABLE rds_heartbeat2 (id INT PRIMARY KEY, value BIGINT);
        CREATE TABLE rds_sysinfo (name VARCHAR(25), value VARCHAR(50));
        SET binlog_format = STATEMENT;
        INSERT INTO mysql.rds_heartbeat2(id, value) values (1,1500000000000)
            ON DUPLICATE KEY UPDATE value = 1500000000000;
        DELETE FROM rds_sysinfo where name = 'innodb_txn_key';
        INSERT INTO mysql.rds_sysinfo(name, value) values ('innodb_txn_key', 'Thu Jan 01')""")
    add_dogs(dogs, 2)
    assert not feed.catch_up().warnings
    assert feed.out.ids() == [1, 2]
    rds.sql(f"DELETE FROM {dogs.name}.dogs")
    assert_says(feed.catch_up(expect=3), "logged as a statement")


@pytest.mark.servers("mariadb", "mysql-8.4")
def test_a_proxy_that_greets_with_another_version(tailrace, db):
    db.sql("""
        CREATE TABLE dogs (id INT PRIMARY KEY, doc JSON, words LONGTEXT);
        INSERT INTO dogs VALUES (1, '[1]', '[1]')""")
    with SqlProxy(db.server.port, version="8.0.11") as proxy:
        feed = Changefeed(tailrace, plain_url(db, proxy), Folder(tailrace.folder / "out"))
        feed.catch_up()
        db.sql("INSERT INTO dogs VALUES (2, '[1]', '[1]')")
        feed.catch_up()
    assert str(feed.out.lines()).count('"doc": [1], "id"') == 2
    assert str(feed.out.lines()).count('"words": "[1]"') == 2


@pytest.mark.parametrize("was_on", [True, False])
def test_a_failed_cutover_leaves_mariadb_12s_read_only_as_it_was(move, set_global, was_on):
    def as_12(query):
        return query.replace("@@GLOBAL.read_only", "IF(@@GLOBAL.read_only, 'NO_LOCK', 'OFF')")

    source = move.source
    set_global(read_only=int(was_on))
    # A prepared transaction fails the cutover once it has locked.
    with source.server.session(source.name) as session:
        session.sql("XA START 'a'; INSERT INTO dogs VALUES (9, ''); XA END 'a'; XA PREPARE 'a'")
        with SqlProxy(source.server.port, rewrite=as_12) as proxy:
            move.source_url = plain_url(source, proxy, user="root", password=None)
            process = press_button(move.follow("--lock", "read-only", *PAGE))
            process.wait_for_stderr("the cutover failed").stop()
        assert "prepared XA transaction" in process.stderr
        assert source.value("SELECT @@GLOBAL.read_only") == was_on
        settings = re.findall(r"SET GLOBAL read_only = (\w+)", " ".join(proxy.queries))
        assert settings == ([] if was_on else ["ON", "OFF"])
        session.sql("XA ROLLBACK 'a'")


def test_a_missing_login_plugin_is_named(tailrace):
    with AskingServer("plugin_of_the_future") as server:
        source = f"mysql://reader@127.0.0.1:{server.port}?enable-cleartext-plugin=true"
        process = tailrace.run("tail", source, expect=1)
    process.assert_error("plugin_of_the_future", fix="install that plugin")
