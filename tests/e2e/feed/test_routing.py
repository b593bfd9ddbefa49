"""Topics from a column, transactions' markers, and the smaller options of CockroachDB."""

import itertools
import json

import pytest

from feed.changefeed import add_dogs, assert_says, fill
from feed.destinations import NAME
from harness.receiver import Receiver, text_of

only_mariadb = pytest.mark.servers("mariadb")

WRITES = """
    BEGIN; INSERT INTO dogs VALUES (3, 'c'); UPDATE cats SET id = 9; DELETE FROM dogs WHERE id = 1;
    COMMIT;
    CREATE TABLE other (id INT); INSERT INTO other VALUES (1);
    XA START 'x'; DELETE FROM cats; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'"""


def kinds(messages):
    return [message.get("rows") or message["key"][0] for message in messages]


@pytest.mark.parametrize("mode", ["file", "gtid"])
@only_mariadb
def test_a_feed_that_stops_at_every_message_marks_each_transaction_once(
    dogs, changefeed, tailrace, mode
):
    fill(dogs, "cats", 1)
    options = ["transaction_markers", "initial_scan = 'no'", f"coordinates = '{mode}'"]
    feed = changefeed(dogs, *options, tables="dogs, cats")
    feed.catch_up()
    start = dogs.server.coordinate(mode)
    dogs.sql(WRITES)

    def tail(since):
        flags = ["--since", since, "--until", "now", "--with", "transaction_markers,position"]
        return tailrace.run("tail", dogs.url(), "dogs", "cats", *flags).messages

    whole = tail(start)
    both, cats = {f"{dogs.name}.cats": 2, f"{dogs.name}.dogs": 2}, {f"{dogs.name}.cats": 1}
    assert kinds(whole) == [3, 1, 9, 1, both, 9, cats]
    for done, message in enumerate(whole, 1):
        rest = tail(message["position"])
        assert [each["position"] for each in rest] == [each["position"] for each in whole[done:]]
        feed.run("--until", message["position"])
    assert kinds(feed.out.messages("dogs")) == [3, 1, {"cats": 2, "dogs": 2}]
    assert kinds(feed.out.messages("cats")) == [1, 9, {"cats": 2, "dogs": 2}, 9, {"cats": 1}]
    assert feed.out.messages("cats")[-1]["id"] == whole[-1]["id"]


@only_mariadb
def test_a_webhook_gets_markers_among_its_rows(dogs, changefeed):
    with Receiver() as receiver:
        options = ["transaction_markers", "key_column = 'name'", "topic_column = 'id'"]
        feed = changefeed(dogs, *options, into=receiver)
        feed.catch_up()
        dogs.sql("UPDATE dogs SET name = 'same'; DELETE FROM dogs WHERE id = 2")
        feed.catch_up()
        bodies = [json.loads(request.body) for request in receiver.taken]
    assert all(body["length"] == len(body["payload"]) for body in bodies)
    messages = [message for body in bodies for message in body["payload"]]
    assert kinds(messages) == [1, 2, 1, 2, {"1": 1, "2": 1}, 2, {"2": 1}]
    assert messages[2] == {"after": {"id": 1, "name": "same"}, "key": [1], "topic": "1"}


@only_mariadb
def test_files_are_named_by_the_routed_topic_and_all_learn_of_a_gap(dogs, changefeed):
    feed = changefeed(dogs, "topic_column = 'name'", "on_truncate = 'gap'")
    feed.catch_up()
    dogs.sql("""
        ALTER TABLE dogs ADD age INT;
        UPDATE dogs SET name = '../x' WHERE id = 2;
        TRUNCATE dogs""")
    feed.catch_up()
    assert (feed.out.ids("Petee H"), feed.out.ids("Carl"), feed.out.ids("../x")) == (
        [1],
        [2, 2],
        [2],
    )
    for topic in ("Petee H", "Carl", "../x"):
        assert feed.out.messages(topic)[-1] == {"gap": "truncate", "topic": "dogs"}
    names = [NAME.fullmatch(name) for name in feed.out.data_names()]
    versions = [name["version"] for name in names if name["topic"] == "Carl"]
    assert [version for version, _ in itertools.groupby(versions)] == ["1", "2"]
    changefeed(dogs, "topic_column = 'name'", into=feed.out).catch_up(expect=1)


@pytest.mark.parametrize(("choice", "shown"), [("omitted", {}), ("null", {"v": None})])
def test_virtual_columns(db, changefeed, choice, shown):
    db.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, v INT AS (id + 1) VIRTUAL, s INT AS (id + 2) STORED);
        INSERT INTO t (id) VALUES (1)""")
    feed = changefeed(db, f"virtual_columns = '{choice}'", tables="t")
    feed.catch_up()
    db.sql("INSERT INTO t (id) VALUES (2)")
    feed.catch_up()
    assert feed.out.rows() == [{"id": 1, "s": 3} | shown, {"id": 2, "s": 4} | shown]


@only_mariadb
def test_schema_change_events_say_whether_a_column_of_nulls_counts(dogs, changefeed):
    counts = changefeed(dogs, "schema_change_events = 'column_changes'")
    stops = changefeed(dogs, "schema_change_events = 'default'", "schema_change_policy = 'stop'")
    counts.catch_up()
    stops.catch_up()
    dogs.sql("ALTER TABLE dogs ADD age INT")
    counts.catch_up()
    stops.catch_up()
    assert (counts.out.ids(), stops.out.ids()) == ([1, 2, 1, 2], [1, 2])
    dogs.sql("ALTER TABLE dogs ADD legs INT DEFAULT 4")
    assert_says(stops.catch_up(expect=3), "a schema change occurred")


@only_mariadb
def test_csv_header_starts_each_file_and_request(dogs, changefeed):
    dogs.sql("CREATE TABLE odd (`a,b` INT PRIMARY KEY); INSERT INTO odd VALUES (5)")
    options = ["format = 'csv'", "initial_scan = 'only'", "csv_header"]
    expected = ['"a,b"\n5\n', "id,name\n1,Petee H\n2,Carl\n"]
    feed = changefeed(dogs, *options, tables="dogs, odd")
    feed.run()
    assert sorted(contents.decode() for contents in feed.out.files().values()) == expected
    with Receiver() as receiver:
        changefeed(dogs, *options, tables="dogs, odd", into=receiver).run()
        assert sorted(text_of(request) for request in receiver.taken) == expected


@only_mariadb
def test_options_without_meaning_give_notices_and_a_label_reaches_the_metrics(
    dogs, changefeed, serve, tmp_path
):
    options = ["gc_protect_expires_after = '24h'", "unordered", "metrics_label = 'a \"b'"]
    feed = changefeed(dogs, *options)
    assert_says(feed.catch_up(), "notice: the option gc_protect_expires_after", "metrics_label")
    assert feed.out.ids() == [1, 2]

    serving, served = serve(dogs.url(), io_dir=tmp_path), changefeed(dogs, *options)
    created = serving.result(served.statement)
    assert [notice.split()[2] for notice in created["notices"]] == [
        "gc_protect_expires_after",
        "unordered",
    ]
    add_dogs(dogs, 3)
    served.wait_for_lines(serving.process, 3)
    job = created["rows"][0][0]
    assert f'rows_total{{job_id="{job}",scope="a \\"b"}}' in serving.get("/metrics").text
