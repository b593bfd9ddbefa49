"""Rows that name their topic, key and headers, and transactions' markers, in Kafka."""

import collections
import json
import re
import signal

import pytest

from feed.changefeed import QUICK, Changefeed, assert_says
from harness.installs import ROOT

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.xdist_group("kafka")]

ROUTED = ["topic_column = 'kind'", "key_column = 'WHO'", "headers_json_column_name = 'meta'"]


@pytest.fixture
def feed(tailrace, db, out):
    db.sql("CREATE TABLE box (id INT PRIMARY KEY, kind VARCHAR(99), who INT, meta JSON)")
    feed = Changefeed(tailrace, db.url(), out, ROUTED, "TABLE box")
    feed.catch_up()
    return feed


def test_the_manuals_recipe(tailrace, db, out):
    page = (ROOT / "docs/outbox.md").read_text()
    table, statement, shown = re.findall(r"```\w*\n(.*?)\n```", page, re.DOTALL)[:3]
    statement = statement.replace("broker:9092", out.cluster.brokers)
    statement = statement.replace("prefix=", "prefix=" + out.prefix)
    db.sql(table)
    tailrace.run("run", db.url(), statement, "--until", "now")
    expected = dict(line.split(maxsplit=1) for line in shown.splitlines())
    (record,) = out.records(expected.pop("topic"))
    assert expected == {
        "key": record.key().decode(),
        "headers": " ".join(f"{name}={value.decode()}" for name, value in record.headers()),
        "value": record.value().decode(),
    }


def test_the_manuals_query_sends_events_that_were_deleted_at_once(tailrace, db, out):
    page = (ROOT / "docs/outbox.md").read_text()
    table, _, _, statement = re.findall(r"```\w*\n(.*?)\n```", page, re.DOTALL)[:4]
    statement = statement.replace("broker:9092", out.cluster.brokers)
    statement = statement.replace("prefix=", "prefix=" + out.prefix)
    create, insert, _ = table.split(";")
    db.sql(create)
    tailrace.run("run", db.url(), statement, "--until", "now")
    db.sql(f"BEGIN; {insert}; UPDATE outbox SET topic = 'other'; DELETE FROM outbox; COMMIT")
    tailrace.run("run", db.url(), statement, "--until", "now")
    assert out.names() == ["events.orders.v1"]
    (record,) = out.records("events.orders.v1")
    assert (record.key(), record.headers()) == (b'["o-17"]', [("type", b"OrderPlaced")])
    assert json.loads(record.value()) == {
        "aggregate_id": "o-17",
        "payload": {"total": 25},
        "topic": "orders.v1",
    }


def test_masked_values_do_not_leak_through_a_key_a_topic_or_headers(tailrace, db, out):
    db.sql("""
        CREATE TABLE box (id INT PRIMARY KEY, kind TEXT, who TEXT, meta JSON);
        INSERT INTO box VALUES (1, 'hush-kind', 'hush-who', '{"h": "hush"}')""")
    masks = "mask_columns = 'box.kind=hash, box.who=last4, box.meta=null'"
    options = [*ROUTED, masks, "hash_key = 'a key of some thirty-two letters'", "diff"]
    feed = Changefeed(tailrace, db.url(), out, options, "TABLE box")
    said = feed.catch_up().stderr
    db.sql("UPDATE box SET who = 'hush-else'; ALTER TABLE box RENAME COLUMN who TO whom")
    db.sql("DELETE FROM box")
    feed.options.append("schema_change_policy = 'nobackfill'")
    said += feed.catch_up().stderr
    (topic,) = out.names()
    assert re.fullmatch("[0-9a-f]{64}", topic)
    records = out.records(topic)
    assert [record.key() for record in records] == [b'["****-who"]'] * 2 + [b'["*****else"]'] * 2
    assert not any(record.headers() or b"hush" in record.value() for record in records)
    assert "hush" not in said


def test_a_row_leaves_its_old_key_and_topic(feed, db, out):
    db.sql("""
        INSERT INTO box VALUES (1, 'a', 7, '{"n": 1.50, "s": "é"}'), (2, NULL, NULL, NULL);
        UPDATE box SET who = 8 WHERE id = 1;
        UPDATE box SET kind = 'b é' WHERE id = 1;
        DELETE FROM box WHERE id = 1""")
    assert_says(feed.catch_up(), "NULL or empty go to the topic box")

    def row(kind, who):
        return f'{{"after": {{"id": 1, "kind": "{kind}", "who": {who}}}}}'.encode()

    gone, escaped = b'{"after": null}', "b_u0020__u00e9_"
    assert out.pairs("a") == [
        (b"[7]", row("a", 7)),
        (b"[7]", gone),
        (b"[8]", row("a", 8)),
        (b"[8]", gone),
    ]
    assert out.pairs(escaped) == [(b"[8]", row("b é", 8)), (b"[8]", gone)]
    assert [key for key, _ in out.pairs("box")] == [b"[null]"]
    for record in out.records("a") + out.records(escaped):
        assert record.headers() == [("n", b"1.50"), ("s", "é".encode())]


def test_resolved_reaches_the_topics_of_earlier_runs_and_renames_are_followed(feed, db, out):
    db.sql("INSERT INTO box VALUES (1, 'a', 7, NULL); ALTER TABLE box RENAME COLUMN kind TO sort")
    feed.options += ["schema_change_policy = 'nobackfill'"]
    feed.catch_up()
    db.sql("ALTER TABLE box ADD kind TEXT; INSERT INTO box VALUES (2, 'b', 8, NULL, 'wrong')")
    feed.options.append("resolved")
    feed.catch_up()
    assert out.names() == ["a", "b"]
    assert (out.ids("a"), out.ids("b")) == ([7], [8])
    assert all(b"resolved" in out.lines(topic)[-1] for topic in "ab")
    db.sql("ALTER TABLE box DROP who; INSERT INTO box (id, sort) VALUES (3, 'a')")
    assert_says(feed.catch_up(expect=3), "key_column names", "no such column")


def test_bad_values_pause_and_can_be_skipped(tailrace, db, out):
    db.sql("CREATE TABLE box (id INT PRIMARY KEY, kind TEXT, who INT, meta JSON)")
    feed = Changefeed(tailrace, db.url(), out, ROUTED, "TABLE box")
    feed.uri = out.uri(topic_prefix="")
    feed.catch_up()
    good = out.prefix + "a"
    db.sql(f"""
        INSERT INTO box VALUES (1, '{good}', 1, NULL);
        UPDATE box SET kind = '_tailrace_checkpoints';
        INSERT INTO box VALUES (2, '{good}', 2, '[1]');
        INSERT INTO box VALUES (3, '{good}', 3, NULL)""")
    for _ in range(2):
        assert_says(feed.catch_up(expect=3), "_tailrace_checkpoints", "reserved")
    assert_says(feed.catch_up("--skip", expect=3), "box.meta is not a JSON object")
    feed.catch_up("--skip")
    assert out.ids("a") == [1, 3]


@pytest.mark.parametrize("option", ["key_column = 'nobody'", "exclude_columns = 'box.who'"])
def test_a_missing_column_fails_a_new_feed(tailrace, db, out, option):
    db.sql("CREATE TABLE box (id INT PRIMARY KEY, who INT)")
    options = [option] if "key_column" in option else [option, "key_column = 'who'"]
    feed = Changefeed(tailrace, db.url(), out, options, "TABLE box")
    feed.catch_up(expect=1).assert_error("no such column", fix="not excluded")


def test_another_programs_envelope_is_routed_too(tailrace, db, out):
    db.sql("""
        CREATE TABLE box (id INT PRIMARY KEY, kind ENUM('a'), who INT NOT NULL, meta JSON);
        INSERT INTO box VALUES (1, 'a', 7, '{"h": "v"}')""")
    config = {"topic.prefix": "p", "key.converter.schemas.enable": "false"}
    options = [*ROUTED, "envelope = 'debezium'", f"envelope_config = '{json.dumps(config)}'"]
    Changefeed(tailrace, db.url(), out, options, "TABLE box").catch_up()
    (record,) = out.records("a")
    assert record.key() == b'{"who":7}'
    assert record.headers()[-1] == ("h", b"v")
    assert json.loads(record.value())["payload"]["after"] == {"id": 1, "kind": "a", "who": 7}


def test_maxwells_envelope_leaves_out_the_headers_column(tailrace, db, out):
    db.sql("""
        CREATE TABLE box (id INT PRIMARY KEY, kind TEXT, who INT, meta JSON);
        INSERT INTO box VALUES (1, 'a', 7, '{"h": "v"}')""")
    Changefeed(tailrace, db.url(), out, [*ROUTED, "envelope = 'maxwell'"], "TABLE box").catch_up()
    (record,) = out.records("a")
    assert record.headers() == [("h", b"v")]
    assert json.loads(record.value())["data"] == {"id": 1, "kind": "a", "who": 7}


def test_keys_keep_their_order_and_markers_come_once_through_kills(tailrace, db, out):
    db.sql("CREATE TABLE box (id INT PRIMARY KEY, kind VARCHAR(99), who INT, meta JSON)")
    options = [*ROUTED, "transaction_markers", "key_in_value"]
    feed = Changefeed(tailrace, db.url(), out, options, "TABLE box")
    feed.catch_up()
    partitions = {"a": 3, "b": 2}
    for topic, count in partitions.items():
        out.create(topic, count)
    for turn, point in enumerate(["before-checkpoint", "after-checkpoint"] * 2):
        for first in range(turn * 60, turn * 60 + 60, 20):
            rows = (
                f"SELECT seq, IF(seq % 4, 'a', 'b'), seq % 7, NULL FROM seq_{first}_to_{first + 19}"
            )
            db.sql("INSERT INTO box " + rows)
        feed.catch_up(env={"TAILRACE_CRASH_AT": point}, expect=-signal.SIGKILL)
    feed.catch_up()

    by_key, counted = collections.defaultdict(list), collections.Counter()
    for topic, count in partitions.items():
        records = out.records(topic)
        for partition in range(count):
            ends = []
            for record in (each for each in records if each.partition() == partition):
                message = json.loads(record.value())
                if record.key() is None:
                    assert message["rows"] == {"a": 15, "b": 5}
                    ends.append(message["id"])
                    continue
                assert message["key"][0] // 20 == len(ends)
                by_key[topic, record.key()].append(message["key"][0])
                counted[topic] += 1
            assert len(ends) == len(set(ends)) == 12
    assert counted == {"a": 180, "b": 60}
    assert all(ids == sorted(set(ids)) for ids in by_key.values())


@pytest.mark.parametrize("only_inserts", [False, True])
def test_new_events_wait_for_those_that_the_scan_brings(tailrace, db, out, only_inserts):
    def add(first, last):
        db.sql(f"INSERT INTO box SELECT seq, 'a', seq % 3, NULL FROM seq_{first}_to_{last}")

    db.sql("CREATE TABLE box (id INT PRIMARY KEY, kind VARCHAR(99), who INT, meta JSON)")
    add(1, 60)
    options = ", ".join(
        [*ROUTED, QUICK, "envelope = 'wrapped', key_in_value, scan_chunk_rows = 10"]
    )
    statement = f"CREATE CHANGEFEED FOR box INTO '{out.uri()}' WITH {options}"
    if only_inserts:
        statement = (
            statement.replace("FOR box", "") + " AS SELECT * FROM box WHERE event_op() = 'insert'"
        )
    running = tailrace.start("run", db.url(), statement.replace("WITH", "WITH scan_rate = 1,"))
    running.wait_for(lambda: out.names() and out.lines("a"), "the first chunk")
    add(61, 70)
    running.kill()
    add(71, 80)
    db.sql("DELETE FROM box WHERE id = 75; UPDATE box SET meta = '{}' WHERE id = 59")
    assert len(out.lines("a")) < 60
    tailrace.run("run", db.url(), statement, "--until", "now")
    ids = [json.loads(line)["key"][0] for line in out.lines("a")]
    assert ids == ([*range(1, 81)] if only_inserts else [*range(1, 59), *range(60, 81), 75, 59])
