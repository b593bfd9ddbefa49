"""A primary dies, and its replica takes its place."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from feed.changefeed import DOGS, Changefeed, add_dogs, fill
from feed.destinations import Folder
from harness import PASSWORD, READER, wait_until
from serve.jobs import Job

GTIDS = "coordinates = 'gtid'"

on_mysql_if_long = pytest.mark.parametrize(
    "kind", ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.long)]
)


class Pair:
    def __init__(self, fresh_server):
        self.primary = fresh_server()
        self.is_mariadb = self.primary.is_mariadb
        relays = "--log-slave-updates" if self.is_mariadb else "--log-replica-updates"
        self.replica = fresh_server("--server-id=2", "--read-only", relays)
        word = "MASTER" if self.is_mariadb else "SOURCE"
        settings = [
            "HOST = '127.0.0.1'",
            f"PORT = {self.primary.port}",
            f"USER = '{READER}'",
            f"PASSWORD = '{PASSWORD}'",
            *(["USE_GTID = slave_pos"] if self.is_mariadb else ["AUTO_POSITION = 1", "SSL = 1"]),
        ]
        self.replica.sql(
            f"CHANGE {'MASTER' if self.is_mariadb else 'REPLICATION SOURCE'} TO "
            + ", ".join(f"{word}_{setting}" for setting in settings)
            + "; START REPLICA"
        )
        self.db = self.primary.database()
        self.db.sql(DOGS)
        self.url = self.db.url(timeout="2s").replace("@", f"@127.0.0.1:{self.replica.port},")

    def catch_up(self):
        wanted = self.primary.coordinate("gtid")
        wait_until(lambda: self.replica.coordinate("gtid") == wanted, "the replica")

    def promote(self):
        """Returns a session on the new primary, which has applied all that it had received."""
        status = "SHOW PROCESSLIST"
        wait_until(lambda: "has read all relay log" in str(self.replica.sql(status)), "the relay")
        self.replica.sql("STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF")
        return self.replica.session(self.db.name)


def write_until_cut(session, ids):
    with contextlib.suppress(pymysql.OperationalError, pymysql.InterfaceError):
        for number in ids:
            add_dogs(session, number)


def test_a_replica_that_has_caught_up_takes_over_under_writes_and_a_scan(
    fresh_server, serve, proxy_to
):
    pair = Pair(fresh_server)
    fill(pair.db, "cats", 600)
    pair.catch_up()
    # Cutting the feed off first stands for a replica that is never behind it.
    link = proxy_to(pair.primary.port)
    serving = serve(pair.url.replace(f":{pair.primary.port}/", f":{link.port}/"))
    job = Job(serving, "dogs", GTIDS)
    job.wait_for_ids([1, 2])
    scan = Job(serving, "cats", GTIDS, "scan_rate = '75'", folder="scan")
    serving.process.wait_for_stderr(f"reading 127.0.0.1:{link.port}")

    with ThreadPoolExecutor(1) as pool, pair.primary.session(pair.db.name) as session:
        pool.submit(write_until_cut, session, itertools.count(3))
        try:
            serving.process.wait_for(lambda: scan.out.ids() and len(job.out.ids()) > 20)
            link.refuse()
            assert len(scan.out.ids()) < 600
            last = pair.db.value("SELECT MAX(id) FROM dogs") + 1
            query = f"SELECT MAX(id) FROM {pair.db.name}.dogs"
            wait_until(lambda: pair.replica.value(query) > last, "the replica")
        finally:
            pair.primary.kill()
    with pair.promote() as promoted:
        add_dogs(promoted, 10**6)
        dogs = [number for (number,) in promoted.sql("SELECT id FROM dogs ORDER BY id")]
    job.wait_for_ids(dogs)
    scan.wait_for_ids(list(range(1, 601)))
    assert f"reading 127.0.0.1:{pair.replica.port}" in serving.process.stderr


def test_a_replica_that_is_behind_is_awaited_and_then_refused(fresh_server, serve):
    pair = Pair(fresh_server)
    pair.catch_up()
    job = Job(serving := serve(pair.url), "dogs", GTIDS)
    job.wait_for_ids([1, 2])
    pair.replica.sql("STOP REPLICA")
    add_dogs(pair.db, 3, 4)
    job.wait_for_ids([1, 2, 3, 4])
    source, _, last = pair.primary.coordinate("gtid").rpartition("-")
    lacking = f"{source}-{last}" if pair.is_mariadb else f"{source[:36]}:{int(last) - 1}-{last}"
    pair.primary.kill()
    waiting = serving.wait_for_job(job.id, lambda entry: f"lacks {lacking}" in entry["error"])
    assert waiting["status"] == "running"

    # On MariaDB these take the sequence numbers of the lost ones.
    with pair.replica.session(pair.db.name) as promoted:
        add_dogs(promoted, 5, 6, 7)
        promoted.sql("SET GLOBAL read_only = OFF")
    paused = job.wait_for_status("paused")
    assert f"lacks {lacking}" in paused["error"]
    assert paused["awaits_answer"]
    assert job.out.ids() == [1, 2, 3, 4]
    job.do("RESUME JOB {} WITH rescan")
    job.wait_for_ids([1, 2, 3, 4, 1, 2, 5, 6, 7])


@pytest.mark.long
@pytest.mark.parametrize("is_left_behind", [False, True])
def test_a_feed_that_races_the_replica_goes_on_exactly_or_pauses(
    fresh_server, serve, is_left_behind
):
    pair = Pair(fresh_server)
    pair.catch_up()
    job = Job(serving := serve(pair.url), "dogs", GTIDS)
    job.wait_for_ids([1, 2])
    with ThreadPoolExecutor(1) as pool, pair.primary.session(pair.db.name) as session:
        pool.submit(write_until_cut, session, itertools.count(3))
        try:
            serving.process.wait_for(lambda: len(job.out.ids()) > 20)
            if is_left_behind:
                pair.replica.sql("STOP REPLICA IO_THREAD")
                last = pair.db.value("SELECT MAX(id) FROM dogs") + 1
                serving.process.wait_for(lambda: len(job.out.ids()) > last)
        finally:
            pair.primary.kill()
    with pair.promote() as promoted:
        kept = promoted.value("SELECT MAX(id) FROM dogs")
        add_dogs(promoted, 10**6)
    entry = serving.wait_for_job(
        job.id, lambda entry: entry["status"] == "paused" or 10**6 in job.out.ids()
    )
    ids = job.out.ids()
    print("the replica has", kept, "rows, and the feed is", entry["status"])
    if is_left_behind or entry["status"] == "paused":
        assert "lacks" in entry["error"]
        assert len(ids) > kept
        assert ids == list(range(1, len(ids) + 1))
    else:
        assert ids == [*range(1, kept + 1), 10**6]


@pytest.mark.long
def test_a_count_of_changes_is_not_taken_for_another_transaction(fresh_server, tailrace):
    """The replica has logged one of its own just before that which was delivered in part."""
    pair = Pair(fresh_server)
    feed = Changefeed(tailrace, pair.url, Folder(tailrace.folder / "out"), [GTIDS])
    pair.catch_up()
    feed.catch_up()
    before = pair.primary.coordinate("gtid")
    with pair.replica.session(pair.db.name) as session:
        if pair.is_mariadb:
            session.sql("SET gtid_domain_id = 7")
        session.sql("INSERT INTO dogs (id) VALUES (8), (9)")
    pair.db.sql("INSERT INTO dogs (id) VALUES (3), (4)")
    assert "/1." in feed.run("--until", f"{before}/1.0000").stopped_at
    query = f"SELECT COUNT(*) FROM {pair.db.name}.dogs"
    wait_until(lambda: pair.replica.value(query) == 6, "the replica")
    pair.primary.kill()
    pair.promote().close()
    assert "for another transaction" in feed.catch_up(expect=3).stderr
    assert feed.out.ids() == [1, 2, 3]


@on_mysql_if_long
def test_a_replica_that_lacks_a_transaction_delivered_in_part_is_refused(fresh_server, tailrace):
    pair = Pair(fresh_server)
    feed = Changefeed(tailrace, pair.url, Folder(tailrace.folder / "out"), [GTIDS])
    pair.catch_up()
    pair.replica.sql("STOP REPLICA")
    feed.catch_up()
    before = pair.primary.coordinate("gtid")
    pair.db.sql("INSERT INTO dogs (id) VALUES (3), (4)")
    assert "/1." in feed.run("--until", f"{before}/1.0000").stopped_at
    source, _, last = pair.primary.coordinate("gtid").rpartition("-")
    lacking = f"{source}-{last}" if pair.is_mariadb else f"{source[:36]}:{last}"
    pair.primary.kill()
    with pair.replica.session(pair.db.name) as promoted:
        promoted.sql("SET GLOBAL read_only = OFF")
        add_dogs(promoted, 5)
    assert f"lacks {lacking}" in feed.catch_up(expect=3).stderr
    feed.catch_up("--rescan")
    assert feed.out.ids() == [1, 2, 3, 1, 2, 5]


@pytest.mark.servers("mariadb")
def test_a_replica_that_has_missed_a_whole_domain_is_refused(fresh_server, serve):
    pair = Pair(fresh_server)
    pair.catch_up()
    pair.replica.sql("STOP REPLICA")
    job = Job(serve(pair.url), "dogs", GTIDS)
    job.wait_for_ids([1, 2])
    with pair.primary.session(pair.db.name) as session:
        session.sql("SET gtid_domain_id = 7")
        add_dogs(session, 3)
    job.wait_for_ids([1, 2, 3])
    pair.primary.kill()
    pair.replica.sql("SET GLOBAL read_only = OFF")
    assert "lacks 7-1-1" in job.wait_for_status("paused")["error"]


@pytest.mark.servers("mariadb")
def test_a_replica_whose_log_would_not_have_every_row_is_not_read(fresh_server, serve):
    pair = Pair(fresh_server)
    pair.catch_up()
    job = Job(serving := serve(pair.url), "dogs", GTIDS)
    job.wait_for_ids([1, 2])
    pair.replica.sql("SET GLOBAL binlog_format = STATEMENT")
    pair.primary.kill()
    waiting = serving.wait_for_job(job.id, lambda entry: "binlog_format" in entry["error"])
    assert waiting["status"] == "running"

    pair.replica.restart("--skip-log-slave-updates")
    serving.wait_for_job(job.id, lambda entry: "log_slave_updates=OFF" in entry["error"])
    assert f"reading 127.0.0.1:{pair.replica.port}" not in serving.process.stderr


@pytest.mark.servers("mariadb")
def test_a_feed_leaves_a_primary_that_was_only_demoted(fresh_server, serve):
    pair = Pair(fresh_server)
    job = Job(serve(pair.url), "dogs", GTIDS, "resolved = '100ms'")
    job.wait_for_ids([1, 2])
    pair.primary.sql("SET GLOBAL read_only = ON")
    pair.catch_up()
    with pair.promote() as promoted:
        add_dogs(promoted, 3)
    job.wait_for_ids([1, 2, 3])


@on_mysql_if_long
def test_a_job_by_file_refuses_the_replica_until_it_is_switched_to_gtids(fresh_server, serve):
    pair = Pair(fresh_server)
    pair.catch_up()
    hosts = f"127.0.0.1:{pair.primary.port},127.0.0.1:{pair.replica.port}"
    serving = serve(pair.db.url().replace(f"127.0.0.1:{pair.primary.port}", hosts))
    job = Job(serving, "dogs", f"cursor = '{pair.primary.coordinate()}'")
    add_dogs(pair.db, 3)
    job.wait_for_ids([3])
    pair.catch_up()
    pair.primary.kill()
    with pair.promote() as promoted:
        add_dogs(promoted, 4)
    assert "a different server" in job.wait_for_status("paused")["error"]

    job.do("ALTER CHANGEFEED {} SET coordinates = 'gtid'")
    assert "cannot be altered" in job.refusal("ALTER CHANGEFEED {} SET coordinates = 'file'")
    job.do("RESUME JOB {}")
    job.wait_for_ids([3, 4])
    serving.wait_for_job(job.id, lambda e: e["position"] == pair.replica.coordinate("gtid"))


@pytest.mark.servers("mariadb")
def test_check_reports_on_each_host(tailrace, dogs, closed_port):
    url = dogs.url().replace("@", f"@127.0.0.1:{closed_port},")
    report = tailrace.run("check", url, "dogs", expect=1).stdout
    assert f"cannot connect to 127.0.0.1:{closed_port}" in report
    assert f"127.0.0.1:{dogs.server.port}: binlog_format=ROW" in report


@pytest.mark.servers("mariadb")
def test_a_copy_goes_on_from_the_promoted_replica(fresh_server, tailrace, db):
    pair = Pair(fresh_server)
    rest = (db.url(user="root", password=None), "dogs", "--coordinates=gtid", "--leave=triggers")
    copy = tailrace.start("copy", pair.db.url(), *rest).wait_for_stderr("ready to cut over")
    add_dogs(pair.db, 3)
    pair.catch_up()
    pair.primary.kill()
    with pair.promote() as promoted:
        add_dogs(promoted, 4)
    copy.stop()
    tailrace.start("copy", pair.replica.url(pair.db.name), *rest).wait_for_stderr("ready to cut")
    assert db.sql("SELECT id FROM dogs") == [(1,), (2,), (3,), (4,)]
