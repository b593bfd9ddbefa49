"""What `GET /?tables=` gives, and whom it refuses."""

import re
import subprocess

import pytest

from harness import PASSWORD
from streams.clients import FIXED, columns, gtid_of, path_of

one_server = pytest.mark.servers("mariadb")


def brief(records):
    return [
        (r["table"].partition(".")[2], r["event_number"], r["event_type"], r["id"]) for r in records
    ]


@one_server
def test_curl_gets_the_bytes_that_cdc_funnel_gave(db, serving):
    db.sql("SET timestamp = 1480373261; INSERT INTO t1 VALUES (2, 'Wörld')")
    sequence = db.value("SELECT @@last_gtid").rpartition("-")[2]
    url = serving.url + path_of("t1,t2", format="json")
    with subprocess.Popen(["curl", "-sN", url], stdout=subprocess.PIPE) as curl:
        line = curl.stdout.readline().decode()
        curl.kill()
    assert line.lstrip() == (
        f'{{"domain":0,"server_id":1,"sequence":{sequence},"event_number":1,'
        f'"timestamp":1480373261,"event_type":"insert","id":2,"data":"Wörld",'
        f'"table":"{db.name}.t1"}}\n'
    )


@pytest.mark.servers("all")
@pytest.mark.parametrize("format", ["sse", "json"])
def test_history_then_live_changes_in_commit_order(db, serving, get, format):
    db.sql("INSERT INTO t2 VALUES (1, 'a'); INSERT INTO t1 VALUES (2, 'b')")
    stream = get(serving, f"{db.name}.t1, t2,t1", format=format)
    db.sql("""BEGIN; UPDATE t2 SET data = 'c'; UPDATE t1 SET id = 3; DELETE FROM t2; COMMIT""")
    records = stream.records(7)
    assert brief(records) == [
        ("t2", 1, "insert", 1),
        ("t1", 1, "insert", 2),
        ("t2", 1, "update_before", 1),
        ("t2", 2, "update_after", 1),
        ("t1", 3, "update_before", 2),
        ("t1", 4, "update_after", 3),
        ("t2", 5, "delete", 1),
    ]
    assert [record["data"] for record in records] == list("abacbbc")
    assert [*records[0]] == [*FIXED, "id", "data", "table"]
    assert records[0]["sequence"] < records[1]["sequence"] < records[2]["sequence"]
    assert len({gtid_of(record) for record in records[2:]}) == 1


def test_event_numbers_count_other_tables_but_not_rollbacks(db, serving, get, set_global):
    if db.server.is_mariadb:
        set_global(log_bin_compress=1, log_bin_compress_min_len=10)
    else:
        db.sql("SET binlog_row_value_options = PARTIAL_JSON")
    db.sql("""
        CREATE TABLE other (id INT PRIMARY KEY, doc JSON, price DECIMAL(9,2), at DATETIME(3));
        BEGIN;
        INSERT INTO other VALUES (1, '{"a": "one", "b": 2}', 1.5, NOW()), (2, NULL, NULL, NULL);
        INSERT INTO t1 VALUES (1, '');
        UPDATE other SET doc = JSON_SET(doc, '$.a', 'two') WHERE id = 1;
        SAVEPOINT s; DELETE FROM other; INSERT INTO t1 VALUES (9, ''); ROLLBACK TO s;
        INSERT INTO t1 VALUES (2, '');
        COMMIT""")
    assert [record["event_number"] for record in get(serving, "t1").records(2)] == [3, 6]
    everything = get(serving, f"{db.name}.*").records(6)
    assert [record["event_number"] for record in everything] == [1, 2, 3, 4, 5, 6]


@one_server
def test_a_wildcard_takes_in_later_tables_within_the_streamable(db, serve, get):
    db.sql("CREATE TABLE secret (id INT PRIMARY KEY)")
    serving = serve(db.url(), env={"TAILRACE_STREAMABLE": f"{db.name}.open_*"})
    assert "may not be streamed" in get(serving, "secret").refusal(404)
    stream = get(serving, "*.*")
    db.sql("INSERT INTO secret VALUES (1); CREATE TABLE open_1 (id INT); INSERT open_1 VALUES (2)")
    assert brief(stream.records(1)) == [("open_1", 1, "insert", 2)]


def test_names_that_clash_are_kept_apart(db, serving, get):
    db.sql("""
        CREATE TABLE odd (`table` INT, TimeStamp INT, `a b` INT, `a-b` INT, table_ INT, é INT);
        INSERT INTO odd VALUES (1, 2, 3, 4, 5, 6)""")
    (record,) = get(serving, "odd").records(1)
    assert record["table"] == f"{db.name}.odd"
    expected = {"table__": 1, "TimeStamp_": 2, "a_b": 3, "a_b_": 4, "table_": 5, "__": 6}
    assert columns(record) == expected


def test_the_wrapped_envelope(db, serving, get):
    db.sql("INSERT INTO t1 VALUES (1, 'a'); UPDATE t1 SET data = 'b'; DELETE FROM t1")
    events = get(serving, "t1", envelope="wrapped").events(3)
    topic = f'"key": [1], "topic": "{db.name}.t1"}}'
    assert [event.text for event in events] == [
        '{"after": {"data": "a", "id": 1}, ' + topic,
        '{"after": {"data": "b", "id": 1}, ' + topic,
        '{"after": null, ' + topic,
    ]
    resumed = get(serving, "t1", {"Last-Event-ID": events[0].id}, envelope="wrapped", diff="true")
    assert resumed.event().data["before"] == {"data": "a", "id": 1}


def test_schema_lines_come_on_request(db, serving, get):
    stream = get(serving, "t1", skip_headers="false", format="json")
    (first,) = stream.records(1)
    db.sql("INSERT t1 VALUES (1, ''); ALTER TABLE t1 ADD n BIGINT; INSERT t1 VALUES (2, '', 3)")
    row, second, wider_row = stream.records(3)
    assert (first["table"], first["version"], second["version"]) == (f"{db.name}.t1", 1, 2)
    assert [field["name"] for field in first["fields"]] == [*row][:-1]
    assert [field["name"] for field in second["fields"]] == [*wider_row][:-1]


@one_server
def test_a_quiet_stream_has_headers_at_once_and_keep_alives(serving, get):
    events, lines = get(serving, "t1"), get(serving, "t1", format="json")
    assert events.headers["Content-Type"] == "text/event-stream; charset=utf-8"
    assert lines.headers["Content-Type"] == "application/json; charset=utf-8"
    assert "no-cache" in events.headers["Cache-Control"]
    assert "Access-Control-Allow-Origin" not in events.headers
    assert re.fullmatch(r"binlog\.\d+:\d+", events.block()["id"])
    assert events.line() == ":"
    assert lines.response.read(1) == b" "


@one_server
def test_a_change_without_rows_is_a_gap(db, serving, get):
    db.sql("ALTER TABLE t1 ADD FOREIGN KEY (id) REFERENCES t2 (id) ON DELETE CASCADE")
    stream, lines = get(serving, "t1"), get(serving, "t1", format="json", since="now")
    db.sql("""
        INSERT INTO t2 VALUES (1, ''), (2, ''); TRUNCATE t1; DELETE FROM t2 WHERE id = 2;
        SET binlog_format = STATEMENT; DELETE FROM t2 WHERE id = 3; SET binlog_format = ROW;
        INSERT INTO t1 VALUES (1, '')""")
    topic = f"{db.name}.t1"
    expected = [
        {"gap": "truncate", "topic": topic},
        {"gap": "cascade", "topic": topic, "where": {"id": 2}},
        {"gap": "statement", "topic": topic},
    ]
    *gaps, row = stream.events(4)
    assert [(gap.name, gap.data) for gap in gaps] == [("gap", each) for each in expected]
    assert (row.name, row.data["id"]) == (None, 1)
    assert lines.records(4) == [*expected, row.data]
    resumed = get(serving, "t1", headers={"Last-Event-ID": gaps[1].id})
    assert resumed.records(2) == [expected[2], row.data]


@one_server
def test_a_dropped_database_is_a_gap_in_all_its_tables(db, serving, get):
    stream = get(serving, "*")
    db.sql(f"DROP DATABASE {db.name}; CREATE DATABASE {db.name}")
    assert stream.event().data == {"gap": "drop", "topic": f"{db.name}.*"}


def test_a_row_that_cannot_be_read_ends_the_stream(db, serving, get):
    db.sql("INSERT t1 VALUES (1, 'a'); SET binlog_row_image = MINIMAL; UPDATE t1 SET data = 'b'")
    db.sql("INSERT t2 VALUES (2, 'c')")
    row, failure = get(serving, "t1").events(2)
    assert (row.name, failure.name) == (None, "failure")
    assert "partial row image" in failure.data["error"]
    assert "binlog_row_image" in failure.data["fix"]
    assert get(serving, "t2").event().data["id"] == 2


@one_server
def test_bad_requests_name_their_cause(db, serving, get):
    assert f"did you mean {db.name}.t1" in get(serving, "t1,t11").refusal(404)
    for parameters, cause in [
        ({"gtid": "junk"}, "'junk' is not a GTID"),
        ({"gtid": "0-1-5,1-1-7"}, "not a single GTID"),
        ({"gtid": "0-1-5", "since": "now"}, "both gtid and since"),
        ({"since": "yesterday"}, "earliest"),
        ({"format": "xml"}, "give sse or json"),
        ({"fromat": "json"}, "did you mean format"),
        ({"resolved": "1s"}, "no parameter resolved"),
        ({"source": "other"}, "no source named"),
        ({"headers": {"Last-Event-ID": "17"}}, "Last-Event-ID"),
    ]:
        assert cause in get(serving, "t1", **parameters).refusal(400)
    assert "ahead of the binlog" in get(serving, "t1", gtid="0-1-999999999").refusal(422)
    assert "names no table" in get(serving, "").refusal(400)
    assert "another origin" in get(serving, "t1", {"Origin": "http://a.example"}).refusal(403)
    assert get(serving, "t1", method="POST").status == 405
    assert get(serving, "t1", _="1700000000").status == 200


@one_server
def test_streams_need_the_token_too(db, serve, get):
    serving = serve(db.url(), env={"TAILRACE_TOKEN": "sesame"})
    assert "needs a token" in get(serving, "*.*").refusal(401)
    assert get(serving, "*.*", {"Authorization": "Bearer sesame"}).status == 200


def test_a_refused_login_at_the_source(server, serve, get):
    serving = serve(server.url(password=PASSWORD + "x"))
    assert "Access denied" in get(serving, "a.b").refusal(422)
