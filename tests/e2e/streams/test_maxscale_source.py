"""MaxScale as a source: a scripted one, and our own listener."""

from decimal import Decimal

import pytest

from feed.changefeed import Changefeed
from feed.destinations import Folder
from harness import PASSWORD, free_port, wait_until
from streams.clients import CDC_USER, columns
from streams.scripted_maxscale import record_line, schema_line


def ids(records):
    return [record["id"] for record in records]


def test_tables_are_merged_by_gtid_and_event_number(maxscale, serve, get):
    maxscale.add("test.t1", record_line(5, id=1), record_line(7, 2, id=4), record_line(9, id=6))
    maxscale.add("test.t2", record_line(6, id=2), record_line(7, 1, id=3), record_line(7, 3, id=5))
    serving = serve(maxscale.url)
    assert ids(get(serving, "test.t2,test.t1,test.t2").records(6)) == [1, 2, 3, 4, 5, 6]
    assert maxscale.requests == ["REQUEST-DATA test.t1", "REQUEST-DATA test.t2"]
    assert ids(get(serving, "test.t1,test.t2", gtid="0-3000-7").records(4)) == [3, 4, 5, 6]


def test_a_record_waits_for_quiet_tables(maxscale, serve, get):
    stream = get(serve(maxscale.url + "?merge-wait=1m"), "test.t1,test.t2")
    stream.block()
    maxscale.add("test.t1", record_line(8, id=2))
    maxscale.add("test.t2", record_line(7, id=1), record_line(9, id=3))
    assert ids(stream.records(2)) == [1, 2]


def test_an_id_resumes_exactly_though_a_record_was_late(maxscale, serve, get):
    serving = serve(maxscale.url)
    stream = get(serving, "test.t1,test.t2")
    maxscale.add("test.t1", record_line(8, 1, id=1), record_line(8, 2, id=2))
    events = stream.events(2)
    maxscale.add("test.t2", record_line(7, id=3))
    events.append(stream.event())
    maxscale.add("test.t1", record_line(9, id=4))
    for event, rest in zip(events, [{2, 3, 4}, {3, 4}, {4}], strict=True):
        resumed = get(serving, "test.t1,test.t2", {"Last-Event-ID": event.id})
        assert set(ids(resumed.records(len(rest)))) == rest
    assert "other tables" in get(serving, "test.t1", {"Last-Event-ID": event.id}).refusal(400)


def test_values_pass_as_they_came(maxscale, serve, get):
    fields = [("n", "long", "BIGINT"), ("x", "double", "decimal"), ("table", "bytes", "text")]
    record = record_line(1, n=-(2**63), x=1.5, table="é\n\0").replace(
        b"1.5", b"0.10000000000000001"
    )
    maxscale.add("test.v", schema_line("test.v", *fields, version=2), b"\0\n", record)
    maxscale.add("test.v", record_line(-(2**31), other=None))
    stream = get(serve(maxscale.url), "test.v.000002", skip_headers="false")
    schema, first, _, second = stream.records(4)
    assert maxscale.requests == ["REQUEST-DATA test.v.000002"]
    assert (schema["table"], schema["version"]) == ("test.v.000002", 2)
    assert [(f["type"][1], f["real_type"]) for f in schema["fields"][6:]] == [f[1:] for f in fields]
    assert columns(first) == {"n": -(2**63), "x": Decimal("0.10000000000000001"), "table_": "é\n\0"}
    assert first["table"] == "test.v.000002"
    assert (second["sequence"], columns(second)) == (2**31, {"other": None})


def test_what_maxscale_cannot_serve(maxscale, serve, get):
    serving = serve(maxscale.url)
    assert "name each table" in get(serving, "test.*").refusal(400)
    assert "only at a GTID" in get(serving, "test.t1", since="now").refusal(400)
    assert "a space" in get(serving, "test.`t1 0-3000-9`").refusal(400)
    assert "cannot be scanned" in serving.refusal(
        "CREATE CHANGEFEED FOR test.t1 INTO 'nodelocal://1/t'"
    )
    wrong = serve(maxscale.url.replace(PASSWORD, "wrong"))
    assert "refused the login" in get(wrong, "test.t1").refusal(422)


def test_tail_reads_from_maxscale(maxscale, tailrace):
    update = [record_line(6, 1, "update_before", id=1), record_line(6, 2, "update_after", id=2)]
    maxscale.add("test.t1", record_line(5, id=1), *update, record_line(7, 1, "delete", id=2))
    start = ["tail", maxscale.url + "/test", "t1", "--with", "diff"]
    first = tailrace.run(*start, "--since", "0-3000-5", "--until", "0-3000-6")
    assert first.lines == [
        '{"after": {"id": 2}, "before": {"id": 1}, "key": [], "topic": "test.t1"}'
    ]
    rest = tailrace.run(*start, "--since", first.stopped_at, "--until", "0-3000-7")
    assert [(message["before"], message["after"]) for message in rest.messages] == [
        ({"id": 2}, None)
    ]


def test_a_feed_pauses_if_maxscale_has_lost_the_record_that_it_resumes_at(maxscale, tailrace):
    maxscale.add("test.t1", record_line(5, id=1))
    out = Folder(tailrace.folder / "out")
    feed = Changefeed(tailrace, maxscale.url, out, ["initial_scan = 'no'"], "TABLE test.t1")
    feed.run("--until", "0-3000-5")
    maxscale.create("test.t1")  # As if its files had been purged.
    maxscale.add("test.t1", record_line(9, id=3))
    feed.run("--until", "0-3000-9", expect=3).assert_error("no longer has 0-3000-5", fix="--skip")
    assert feed.out.rows() == [{"id": 1}]
    feed.run("--until", "0-3000-9", "--skip")
    assert feed.out.rows() == [{"id": 1}, {"id": 3}]


def test_our_own_listener_as_the_source(db, listen, serve, get):
    db.sql("CREATE TABLE t1 (id INT PRIMARY KEY, price DECIMAL(30,2), `table` TEXT)")
    db.sql("CREATE TABLE t2 (id BIGINT UNSIGNED PRIMARY KEY)")
    upstream = listen(db.url(), port=free_port())
    url = f"maxscale://{CDC_USER}:{PASSWORD}@127.0.0.1:{upstream.cdc_port}/{db.name}?merge-wait=1m"
    direct, relayed = get(upstream, "t1,t2", since="now"), get(serve(url), "t1,t2")

    def write(key):
        db.sql(f"""
            BEGIN; INSERT t1 VALUES ({key}, 1e20 + 0.01, '{{é}}'); INSERT t2 VALUES (~{key});
            UPDATE t1 SET price = NULL WHERE id = {key}; COMMIT""")

    write(1)
    expected = direct.records(4)
    received = relayed.records(2)
    upstream.restart(kill=True)
    write(2)
    write(3)
    expected += get(upstream, "t1,t2", {"Last-Event-ID": direct.last_id}).records(4)
    assert received + relayed.records(6) == expected


class TestTheDefectsOfCdcFunnel:
    def test_1_rows_in_the_same_read_as_the_schema_or_cut_by_it(self, maxscale, funnel, get):
        maxscale.add("test.t1", record_line(1, id=1), record_line(2, id=2)[:-9])
        stream = get(funnel(maxscale.port), "test.t1")
        assert stream.event().data["id"] == 1
        maxscale.send("test.t1", record_line(2, id=2)[-9:])
        assert stream.event().data["id"] == 2

    @pytest.mark.parametrize("skip_headers", ["true", "false"])
    def test_2_an_unknown_table_or_a_line_that_is_not_json(
        self, maxscale, funnel, get, skip_headers
    ):
        process = funnel(maxscale.port, skip_headers=skip_headers)
        refused = get(process, "test.t1,test.missing")
        assert "NO-FILE" in refused.refusal(404)
        assert refused.headers["Access-Control-Allow-Origin"] == "*"
        stream = get(process, "test.t1")
        maxscale.send("test.t1", b"junk\n")
        while (event := stream.event()).name != "failure":
            assert "fields" in event.data
        assert "not one JSON object" in event.data["error"]
        assert get(process, "test.t2").status == 200

    def test_3_headers_leave_though_the_table_is_idle(self, maxscale, funnel, get):
        process = funnel(maxscale.port)
        assert get(process, "test.t1").status == 200
        assert get(process, "test.t1", method="HEAD").status == 200
        repeated = get(process, "test.t1", **{"tables ": ""})
        assert "did you mean tables" in repeated.refusal(400)
        repeated.connection.request("GET", "/?tables=test.t1&tables=test.t2&format=json")
        with repeated.connection.getresponse() as response:
            maxscale.add("test.t2", record_line(1, id=1))
            assert b'"table":"test.t2"' in response.readline()

    def test_4_upstream_connections_follow_the_client(self, maxscale, funnel, get):
        process = funnel(maxscale.port)
        stream = get(process, "test.t1,test.t2")
        maxscale.add("test.t1", record_line(5, 1, id=1), record_line(5, 2, id=2))
        assert ids(stream.records(2)) == [1, 2]
        maxscale.send("test.t1", record_line(5, 3, id=3)[:20])
        maxscale.cut("test.t1")
        maxscale.add("test.t1", record_line(5, 3, id=3))
        assert ids(stream.records(1)) == [3]
        assert maxscale.requests[2:] == ["REQUEST-DATA test.t1 0-3000-5"]

        maxscale.is_refusing = True
        maxscale.cut()
        process.wait_for_stderr("trying again")
        maxscale.add("test.t2", record_line(6, id=4))
        maxscale.is_refusing = False
        assert ids(stream.records(1)) == [4]
        assert maxscale.reader_count == 2
        stream.close()
        wait_until(lambda: maxscale.reader_count == 0)

    def test_5_last_event_id_and_back_pressure(self, maxscale, funnel, get):
        padding = "x" * 10_000
        maxscale.add("test.t1", *(record_line(n, id=n, padding=padding) for n in range(1, 4001)))
        process = funnel(maxscale.port)
        stream = get(process, "test.t1")
        first = stream.event()
        # With a client that reads no more, the rest stays with MaxScale.
        wait_until(lambda: maxscale.reader_count == 0)
        assert ids(stream.records(3999)) == [*range(2, 4001)]
        assert get(process, "test.t1", {"Last-Event-ID": first.id}).event().data["id"] == 2

    def test_6_large_integers(self, maxscale, funnel, get):
        maxscale.add("test.t1", record_line(1, id=9007199254740993))
        assert '"id":9007199254740993,' in get(funnel(maxscale.port), "test.t1").event().text


def test_history_beyond_the_read_ahead_keeps_its_order(maxscale, serve, get):
    padding = "x" * 2000
    maxscale.create("test.t3")
    for table, keys in [("t1", range(1, 4000)), ("t2", range(4000, 8000)), ("t3", [8000])]:
        maxscale.add(f"test.{table}", *(record_line(n, id=n, padding=padding) for n in keys))
    stream = get(serve(maxscale.url + "?merge-wait=500ms"), "test.t1,test.t2,test.t3")
    assert ids(stream.records(8000)) == [*range(1, 8001)]


def test_a_reconnection_names_its_version_and_takes_lower_sequences(maxscale, serve, get):
    maxscale.add("test.t1", schema_line("test.t1", ("id", "int", "int"), version=7))
    maxscale.add("test.t1", record_line(100, id=1))
    stream = get(serve(maxscale.url), "test.t1")
    assert ids(stream.records(1)) == [1]
    maxscale.cut()
    wait_until(lambda: len(maxscale.requests) == 2 and maxscale.reader_count == 1)
    assert maxscale.requests[1] == "REQUEST-DATA test.t1.000007 0-3000-100"
    maxscale.add("test.t1", record_line(99, id=2).replace(b"3000", b"3001"))
    assert ids(stream.records(1)) == [2]
