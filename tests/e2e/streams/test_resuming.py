"""Starts, event ids, and clients that are cut off or stall."""

import contextlib
import json
import random
import socket
import threading

import pytest

from harness import READER, wait_until
from harness.browser import chromium
from streams.clients import gtid_of, path_of

TABLES = "CREATE TABLE t1 (id INT PRIMARY KEY, data LONGTEXT); CREATE TABLE t2 LIKE t1"
MIXED = """
    INSERT INTO t1 VALUES (1, 'a'), (2, 'b');
    BEGIN; UPDATE t1 SET data = 'c'; INSERT INTO t2 VALUES (3, 'd'); UPDATE t2 SET id = 4; COMMIT;
    XA START 'x'; UPDATE t1 SET data = 'e' WHERE id = 1; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
    DELETE FROM t1"""


@pytest.mark.parametrize("coordinates", ["file", "gtid"])
def test_every_id_resumes_exactly(db, serving, get, coordinates):
    db.sql(MIXED)
    options = {"coordinates": coordinates}
    events = get(serving, "t1,t2", **options).events(13)
    assert len({event.id for event in events}) == 13
    serving.restart(kill=True)
    db.sql("INSERT INTO t2 VALUES (5, 'last')")
    for done, event in enumerate(events, 1):
        # The header wins over the start in the URL.
        resumed = get(serving, "t2,t1", {"Last-Event-ID": event.id}, since="now", **options)
        *rest, last = resumed.events(len(events) - done + 1)
        assert rest == events[done:]
        assert last.data["data"] == "last"
        resumed.close()


@pytest.mark.servers("mariadb")
def test_every_id_resumes_exactly_with_transaction_markers(db, serving, get):
    db.sql("CREATE TABLE other (id INT); INSERT INTO other VALUES (1);" + MIXED)
    options = {"envelope": "wrapped", "transaction_markers": "true"}
    events = get(serving, "t1,t2", **options).events(14)
    ends = [number for number, event in enumerate(events) if event.name == "transaction"]
    assert ends == [2, 8, 10, 13]
    db.sql("INSERT INTO t2 VALUES (5, 'last')")
    for done, event in enumerate(events, 1):
        resumed = get(serving, "t1,t2", {"Last-Event-ID": event.id}, **options)
        *rest, last = resumed.events(len(events) - done + 1)
        assert rest == events[done:]
        assert last.data["key"] == [5]
        resumed.close()


@pytest.mark.servers("mariadb")
def test_an_id_inside_a_transaction_is_refused_for_other_tables(db, serving, get, tailrace):
    db.sql("INSERT INTO t1 VALUES (1, 'a'), (2, 'b'); UPDATE t1 SET data = 'c'")
    events = get(serving, "t1").events(6)
    until = ["--until", db.server.coordinate()]
    assert len(tailrace.run("tail", db.url(), "t1", "--since", events[0].id, *until).lines) == 3
    # There an update is one change, so the count would mean something else.
    tail = tailrace.run("tail", db.url(), "t1", "--since", events[3].id, *until, expect=1)
    assert not tail.assert_error("the position counts 2 changes").lines


@pytest.mark.parametrize(
    ("kind", "options"),
    [("mariadb", []), ("mysql-8.4", []), ("mysql-8.4", ["--gtid-mode=OFF"])],
)
def test_gtid_is_inclusive_and_may_be_purged(fresh_server, serve, get, options):
    server = fresh_server(*options)
    db = server.database()
    db.sql(TABLES)
    for key in range(6):
        db.sql(f"INSERT INTO t{1 + key % 2} VALUES ({key}, '')")
        if key % 2:
            server.rotate()
    serving = serve(db.url())
    records = get(serving, "t1,t2").records(6)
    for done, record in enumerate(records):
        stream = get(serving, "t1,t2", gtid=gtid_of(record))
        assert stream.records(6 - done) == records[done:]
        stream.close()
    assert get(serving, "t1", gtid=gtid_of(records[1])).records(1) == [records[2]]
    assert get(serving, "t1", gtid="0-1-0").records(1) == [records[0]]
    if not server.is_mariadb and not options:
        own = f"{server.value('SELECT @@server_uuid')}:{records[3]['sequence']}"
        assert get(serving, "t2", gtid=own).records(1) == [records[3]]

    following = get(
        serving, "t1", gtid=gtid_of(records[5] | {"sequence": records[5]["sequence"] + 1})
    )
    db.sql("INSERT INTO t1 VALUES (6, '')")
    assert following.event().data["id"] == 6
    serving.restart()
    server.purge()
    assert "purged" in get(serving, "t1", gtid=gtid_of(records[5])).refusal(410)
    assert "purged" in get(serving, "t1", {"Last-Event-ID": following.last_id}).refusal(410)


def test_a_source_that_is_down_keeps_event_streams_waiting(fresh_server, serve, get):
    server = fresh_server()
    db = server.database()
    db.sql(TABLES)
    serving = serve(db.url())
    before = get(serving, "t1")
    db.sql("INSERT INTO t1 VALUES (1, '')")
    assert before.event().data["id"] == 1
    server.stop()
    meanwhile = get(serving, "t1")
    assert str(server.port) in get(serving, "t1", format="json").refusal(503)
    server.start()
    db.sql("INSERT INTO t1 VALUES (2, '')")
    assert before.event().data["id"] == 2
    assert [record["id"] for record in meanwhile.records(2)] == [1, 2]


@pytest.mark.parametrize("seed", [1])
def test_exactly_once_through_kills_and_cuts(db, serve, get, proxy_to, seed):
    dice = random.Random(seed)
    db.sql(TABLES)
    proxy = proxy_to(db.server.port)
    serving = serve(db.url(port=proxy.port))
    stream = get(serving, "t1,t2", since="now")
    stream.block()
    expected, received = [], []
    for number in range(25):
        table = dice.choice(["t1", "t2"])
        keys = range(1000 * number, 1000 * number + dice.randint(1, 300))
        rows = ",".join(f"({key}, REPEAT('x', 200))" for key in keys)
        db.sql(f"BEGIN; INSERT INTO {table} VALUES {rows}")
        db.sql(f"UPDATE {table} SET data = '' WHERE id >= {keys[0]}; COMMIT")
        expected += [("insert", key) for key in keys]
        expected += [(half, key) for key in keys for half in ("update_before", "update_after")]
        proxy.cut_after(dice.randint(1, 200_000))
        received += stream.records(dice.randint(0, len(expected) - len(received)))
        if dice.random() < 0.4:
            serving.restart(kill=True)
        stream.close()
        stream = get(serving, "t1,t2", {"Last-Event-ID": stream.last_id})
        stream.block()
    db.sql("INSERT INTO t1 VALUES (-1, '')")
    received += stream.records(len(expected) + 1 - len(received))
    assert [(each["event_type"], each["id"]) for each in received] == [*expected, ("insert", -1)]


@pytest.mark.servers("mariadb")
def test_chromium_reads_across_a_kill(db, serving):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(serving.url + "/healthz")
        page.evaluate(
            """path => new Promise(opened => {
                 window.seen = [];
                 const source = new EventSource(path);
                 source.onmessage = event => seen.push(JSON.parse(event.data).id);
                 source.onopen = opened;
               }).then(() => null)""",
            path_of("t1,t2", since="now"),
        )
        db.sql("INSERT INTO t1 VALUES (1, ''), (2, '')")
        wait_until(lambda: page.evaluate("seen") == [1, 2])
        serving.process.kill()
        db.sql("INSERT INTO t2 VALUES (3, '')")
        serving.start()
        db.sql("INSERT INTO t1 VALUES (4, '')")
        wait_until(lambda: 4 in page.evaluate("seen"))
        assert page.evaluate("seen") == [1, 2, 3, 4]


def dumps(server):
    query = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER=%s AND COMMAND LIKE %s"
    return server.value(query, [READER, "Binlog Dump%"])


@pytest.mark.servers("mariadb")
def test_a_stalled_client_holds_up_nobody_and_loses_nothing(fresh_server, serve, get):
    db = fresh_server().database()
    db.sql(TABLES)
    serving = serve(db.url())
    stalled, keen = (get(serving, "t1", format="json") for _ in range(2))
    session = db.session()

    def write():
        for first in range(0, 6000, 2000):
            session.sql(
                f"INSERT t1 SELECT seq, REPEAT('x', 9999) FROM seq_{first}_to_{first + 1999}"
            )

    writer = threading.Thread(target=write)
    writer.start()
    assert [record["id"] for record in keen.records(6000)] == [*range(6000)]
    writer.join()
    keen.close()
    wait_until(lambda: dumps(db.server) == 0, "the stalled client to let go of the source")
    assert [record["id"] for record in stalled.records(6000)] == [*range(6000)]


@pytest.mark.servers("mariadb")
def test_past_the_limit_an_event_source_is_asked_to_return(serving, get):
    with contextlib.ExitStack() as stack:
        request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
        for _ in range(2048):
            held = stack.enter_context(socket.create_connection(("127.0.0.1", serving.port)))
            held.sendall(request)
            held.recv(1024)
        assert "limit of 2048" in get(serving, "t1").refusal(503)
        browser = get(serving, "t1", {"Accept": "text/event-stream"})
        assert browser.block() == {"retry": "1000"}
        assert "limit of 2048" in json.loads(browser.comments[0])


@pytest.mark.parametrize("coordinates", ["file", "gtid"])
def test_a_gtid_start_finds_what_was_prepared_before_it(db, serving, get, coordinates):
    other = db.session()
    other.sql("XA START 'y'; INSERT INTO t1 VALUES (1, ''); XA END 'y'; XA PREPARE 'y'")
    db.server.rotate()
    db.sql("INSERT INTO t1 VALUES (2, '')")
    other.sql("XA COMMIT 'y'")
    db.sql("INSERT INTO t1 VALUES (3, '')")
    records = get(serving, "t1").records(3)
    assert [record["id"] for record in records] == [2, 1, 3]
    resumed = get(serving, "t1", gtid=gtid_of(records[0]), coordinates=coordinates)
    assert resumed.records(3) == records


@pytest.mark.servers("mariadb")
def test_a_gtid_is_found_where_sequences_fall(fresh_server, serve, get):
    db = fresh_server().database()
    db.sql(TABLES)
    for key, (server_id, sequence) in enumerate([(1, 1000), (1, 1001), (2, 500), (2, 1002)]):
        db.sql(
            f"SET server_id = {server_id}, gtid_seq_no = {sequence}; INSERT t1 VALUES ({key}, '')"
        )
        if key == 2:
            db.server.rotate()
    serving = serve(db.url())
    starts = ["0-1-1000", "0-1-1001", "0-2-500", "0-2-1002"]
    assert [get(serving, "t1", gtid=gtid).event().data["id"] for gtid in starts] == [0, 1, 2, 3]


def test_now_is_the_time_of_the_request_though_the_source_is_cut_off(db, serve, get, proxy_to):
    db.sql(TABLES)
    proxy = proxy_to(db.server.port)
    proxy.refuse()
    stream = get(serve(db.url(port=proxy.port)), "t1", since="now")
    db.sql("INSERT INTO t1 VALUES (1, '')")
    proxy.restore()
    assert stream.event().data["id"] == 1
