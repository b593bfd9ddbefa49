"""`tail` comes back by itself, with no row lost or repeated."""

import json
import signal
import subprocess

import pytest

from harness import wait_until
from tail.reading import Reader, create_t, ids, insert, prepare_xa

RETRY = "trying again"


@pytest.fixture
def proxy(server, proxy_to):
    return proxy_to(server.port)


def replicate(primary, replica):
    link = f"master_host = '127.0.0.1', master_port = {primary.port}, master_user = 'root'"
    if primary.is_mariadb:
        replica.sql(f"CHANGE MASTER TO {link}, master_use_gtid = slave_pos; START REPLICA")
    else:
        link = link.replace("master", "source")
        replica.sql(f"CHANGE REPLICATION SOURCE TO {link}, source_auto_position = 1; START REPLICA")


def assert_streams(tail, expected):
    tail.wait_for_stdout(f'"key": [{expected[-1]}]').stop()
    assert ids(tail) == list(expected)


@pytest.mark.parametrize("tls", ["DISABLED", "PREFERRED"])
def test_a_cut_inside_a_transaction(reader, t, mode, proxy, tls):
    for first in range(0, 200, 40):
        insert(t, *range(first, first + 40), size=2000)
    options = "updated,position"
    expected = reader.read("t", mode=mode, options=options).lines
    for count, byte_count in enumerate([50_000, 130_001, 390_002], start=1):
        proxy.cut_after(byte_count)
        source = t.url(port=proxy.port, ssl_mode=tls)
        tail = reader.read("t", source=source, mode=mode, options=options)
        assert proxy.faults == count
        assert RETRY in tail.stderr
        assert tail.lines == expected


def test_cuts_at_every_stage_of_coming_back(tailrace, t, mode, proxy):
    source = t.url(port=proxy.port, ssl_mode="DISABLED")
    tail = tailrace.follow(source, "t", "--coordinates", mode)
    byte_counts = [0, 40, 150, 400, 900, 1500, 2500]
    for number, byte_count in enumerate(byte_counts):
        proxy.refuse()
        insert(t, number, size=5000)
        proxy.cut_after(byte_count)
        proxy.restore()
        tail.wait_for_messages(number + 1)
        assert proxy.faults == number + 1
    assert_streams(tail, range(len(byte_counts)))


def test_a_silent_hang(tailrace, t, mode, proxy):
    tail = tailrace.follow(t.url(port=proxy.port, timeout="1s"), "t", "--coordinates", mode)
    insert(t, 1)
    tail.wait_for_messages(1)
    proxy.hang_after(3000)
    insert(t, 2, 3, size=5000)
    assert_streams(tail, [1, 2, 3])
    assert RETRY in tail.stderr


def test_a_quiet_server_is_not_taken_for_a_hung_one(tailrace, t):
    tail = tailrace.follow(t.url(timeout="2s"), "t")
    t.sql("DO SLEEP(3)")
    insert(t, 1)
    assert_streams(tail, [1])
    assert not tail.warnings


def test_a_locked_table_is_waited_for_in_place(tailrace, t, set_global):
    set_global(binlog_row_metadata="MINIMAL")
    locker = t.session()
    locker.sql("LOCK TABLES t WRITE")
    tail = tailrace.start("tail", t.url(timeout="2s"), "t")
    tail.wait_for_stderr(f"waiting for {t.name}.t")
    insert(locker, 1)
    locker.sql("DO SLEEP(1.2); UNLOCK TABLES")
    assert_streams(tail, [1])
    assert tail.stderr.count("waiting for") == 1
    assert RETRY not in tail.stderr


def test_a_killed_dump(tailrace, t):
    others = t.server.dump_threads()
    tail = tailrace.follow(t.url(), "t")
    insert(t, 1)
    [ours] = t.server.dump_threads() - others
    t.sql(f"KILL {ours}")
    insert(t, 2)
    assert_streams(tail, [1, 2])


def test_a_prepared_transaction_outlasts_a_cut(tailrace, t, mode, proxy):
    tail = tailrace.follow(t.url(port=proxy.port), "t", "--coordinates", mode)
    prepared = prepare_xa(t, "x", 1)
    insert(t, 2)
    tail.wait_for_messages(1)
    proxy.refuse()
    prepared.sql("XA COMMIT 'x'")
    proxy.restore()
    assert_streams(tail, [2, 1])


def test_it_can_be_stopped_while_the_server_is_away(tailrace, t, proxy):
    tail = tailrace.follow(t.url(port=proxy.port), "t")
    proxy.refuse()
    tail.wait_for_stderr(RETRY, count=2).stop(signal.SIGINT)
    assert tail.stopped_at == t.server.coordinate()


def test_a_cut_while_the_output_is_stalled(tailrace, t):
    others = t.server.dump_threads()
    tail = tailrace.follow(t.url(), "t", "--with", "exclude_columns=*.t.v", stdout=subprocess.PIPE)
    [ours] = t.server.dump_threads() - others
    # The first rows fill the pipe, and the others the network's buffers.
    insert(t, *range(30_000))
    for id_ in range(30_000, 30_040):
        insert(t, id_, size=1_000_000)
    t.sql(f"KILL {ours}")
    with tail.popen.stdout as pipe:
        assert [json.loads(pipe.readline())["key"][0] for _ in range(30_040)] == list(range(30_040))


def test_two_readers_do_not_push_each_other_out(tailrace, t):
    tails = [tailrace.follow(t.url(), "t") for _ in range(2)]
    insert(t, 1)
    for tail in tails:
        assert_streams(tail, [1])
        assert not tail.warnings


@pytest.mark.servers("all")
def test_a_restart_and_a_crash_of_the_server(tailrace, fresh_server):
    server = fresh_server()
    db = create_t(server.database())
    reader = Reader(tailrace, db)
    tails = [tailrace.follow(db.url(), "t", "--coordinates", mode) for mode in ("file", "gtid")]
    insert(db, 1)
    server.restart()
    insert(db, 2)
    db.session().sql("BEGIN; INSERT INTO t VALUES (99, NULL)")
    server.kill()
    server.start()
    insert(db, 3)
    for tail in tails:
        assert_streams(tail, [1, 2, 3])
    assert ids(reader.read(source=server.binlog_folder)) == [1, 2, 3]


def test_a_binlog_purged_while_away_is_an_error(tailrace, fresh_server, proxy_to):
    server = fresh_server()
    db = create_t(server.database())
    proxy = proxy_to(server.port)
    tails = [tailrace.follow(db.url(port=proxy.port), "--coordinates", m) for m in ("file", "gtid")]
    proxy.refuse()
    insert(db, 1)
    server.purge()
    insert(db, 2)
    proxy.restore()
    for tail in tails:
        assert not tail.wait(expect=1).assert_error("purged").lines


def test_a_failover_is_followed_by_gtid_and_refused_by_file(tailrace, fresh_server, proxy_to):
    primary, replica = fresh_server(), fresh_server("--server-id=2", "--log-slave-updates")
    replicate(primary, replica)
    db = create_t(primary.database())
    proxy = proxy_to(primary.port)
    by_file, by_gtid = (
        tailrace.follow(db.url(port=proxy.port), "t", "--coordinates", m) for m in ("file", "gtid")
    )
    insert(db, 1)
    by_file.wait_for_messages(1)
    by_gtid.wait_for_messages(1)

    proxy.refuse()
    insert(db, 2)
    wait_until(lambda: replica.coordinate("gtid") == primary.coordinate("gtid"), "the replica")
    primary.kill()
    replica.sql(f"STOP REPLICA; INSERT INTO {db.name}.t VALUES (3, NULL)")
    proxy.target_port = replica.port
    proxy.restore()
    assert_streams(by_gtid, [1, 2, 3])
    assert ids(by_file.wait(expect=1).assert_error("different server")) == [1]
