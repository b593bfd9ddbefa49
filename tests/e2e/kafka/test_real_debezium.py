"""Beside the real Debezium, and after it."""

import contextlib
import json
import re
import urllib.error
import urllib.request

import pytest

from harness import wait_until
from kafka.connectors import (
    PARTITIONS,
    Debezium,
    Worker,
    borrowing,
    payload,
    run_until_now,
    streams,
)
from kafka.counters import Counters
from kafka.every_type import CHANGES, TABLE_NAMES, TABLES, assert_same

pytestmark = pytest.mark.xdist_group("kafka")

SHAPES = [
    {},
    {
        "key.converter.schemas.enable": "false",
        "value.converter.schemas.enable": "false",
        "value.converter.replace.null.with.default": "false",
        "tombstones.on.delete": "false",
        "decimal.handling.mode": "double",
        "binary.handling.mode": "base64",
    },
    {
        "decimal.handling.mode": "string",
        "binary.handling.mode": "hex",
        "bigint.unsigned.handling.mode": "precise",
        "time.precision.mode": "connect",
    },
]


def comparable(records):
    """All but the time of sending, and the partition of a record that has no key."""
    return [
        (
            record.key() and record.partition(),
            record.key(),
            record.headers(),
            record.value() and re.sub(rb'("op":".").*', rb"\1", record.value()),
        )
        for record in records
    ]


def test_every_type_is_as_debezium_writes_it(tailrace, fresh_server, kafka, name, tmp_path):
    db = fresh_server("--default-time-zone=+00:00").database()
    db.sql(TABLES)
    start = db.server.coordinate()
    worker = Worker(tmp_path, kafka)
    converters = {side: worker.settings[side] for side in ("key.converter", "value.converter")}
    connectors = [
        Debezium(db, kafka, f"{name}{i}", converters | shape) for i, shape in enumerate(SHAPES)
    ]
    for table in TABLE_NAMES:
        for side in ("", "ours-"):
            kafka.create_topic(
                side + connectors[0].topic(table), 1 if table == "keyless" else PARTITIONS
            )
    with worker.start(*connectors) as program:
        program.wait_for(lambda: streams(db, len(connectors)))
        db.sql(CHANGES)
        program.wait_for(lambda: all(kafka.records(each.topic("last")) for each in connectors))

    topics = []
    for connector, shape in zip(connectors, SHAPES, strict=True):
        config = shape | {"topic.prefix": connector.prefix}
        # Connect's own times end at 24 hours.
        left_out = "extremes" if "time.precision.mode" in shape else "none"
        topics += [connector.topic(table) for table in TABLE_NAMES if table != left_out]
        options = f"cursor = '{start}', exclude_tables = '{left_out}?'"
        statement = borrowing(db, kafka, "debezium", config, options, "ours-")
        run_until_now(tailrace, db, statement, store=connector.prefix)
    assert_same(
        {
            topic: [comparable(kafka.records(side + topic)) for side in ("", "ours-")]
            for topic in topics
        }
    )


def versions_in(records):
    """(partition, key, id, version or None for a removal) of each row's record."""
    rows = ((r, payload(r.value())) for r in records if r.value())
    return [
        (r.partition(), r.key(), payload(r.key())["id"], row["after"] and row["after"]["version"])
        for r, row in rows
    ]


def assert_tombstones_follow_removals(records):
    removals = [
        (r.partition(), r.key()) for r in records if r.value() and payload(r.value())["op"] == "d"
    ]
    assert [(r.partition(), r.key()) for r in records if not r.value()] == removals


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("mariadb", []),
        ("mysql-8.4", []),
        pytest.param(
            "mysql-8.4",
            ["--gtid-mode=OFF", "--binlog-rows-query-log-events=ON"],
            marks=pytest.mark.long,
        ),
        pytest.param(
            "mysql-8.0",
            ["--binlog-transaction-compression=ON", "--binlog-row-metadata=MINIMAL"],
            marks=pytest.mark.long,
        ),
    ],
)
def test_a_consumer_sees_each_change_once_across_the_switch(
    tailrace, fresh_server, options, kafka, name, tmp_path
):
    db = fresh_server("--default-time-zone=+00:00", *options).database()
    counters = Counters(db)
    connector = Debezium(db, kafka, name + "shop", {"max.batch.size": 7})
    topic = kafka.create_topic(connector.topic("counters"), PARTITIONS)
    worker = Worker(tmp_path, kafka)
    with contextlib.ExitStack() as writing:
        with worker.start(connector) as program:
            program.wait_for(lambda: streams(db))
            db.sql("CREATE TABLE flags (id INT PRIMARY KEY, yes BOOLEAN)")
            db.sql("INSERT INTO flags VALUES (1, TRUE)")
            writing.enter_context(counters.writing())
            program.wait_for(lambda: len(kafka.records(topic)) > 300)
            worker.adopt(tailrace, connector, expect=1).assert_error("is running", fix="SIGTERM")
        theirs = len(kafka.records(topic))
        adopted = worker.adopt(tailrace, connector)
        assert not any("again" in warning for warning in adopted.warnings), adopted
        feed = tailrace.start("run", db.url(), adopted.stdout)
        feed.wait_for(lambda: len(kafka.records(topic)) > theirs + 300, "records")
        feed.kill()
    db.sql("INSERT INTO flags VALUES (2, TRUE)")
    run_until_now(tailrace, db, adopted.stdout)

    records = kafka.records(topic)
    counters.assert_each_once(versions_in(records))
    assert_tombstones_follow_removals(records)
    assert [
        payload(r.value())["after"]["yes"] is True for r in kafka.records(connector.topic("flags"))
    ] == [True, True]


def ask(worker, method, path, body=None):
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(
        worker.url + path, data, {"Content-Type": "application/json"}, method=method
    )
    with (
        contextlib.suppress(urllib.error.URLError, ConnectionError),
        urllib.request.urlopen(request) as answer,
    ):
        return answer.read() or b"done"


@pytest.mark.long
@pytest.mark.parametrize("ending", ["stopped", "killed"])
def test_a_connector_on_a_connect_cluster(tailrace, fresh_server, kafka, name, tmp_path, ending):
    db = fresh_server("--default-time-zone=+00:00").database()
    counters = Counters(db)
    connector = Debezium(db, kafka, name + "shop")
    topic = kafka.create_topic(connector.topic("counters"), PARTITIONS)
    worker = Worker(tmp_path, kafka, name + "connect", {"offset.flush.interval.ms": 3000})
    path = f"/connectors/{connector.prefix}"
    with worker.start() as program:
        program.wait_for(lambda: ask(worker, "PUT", path + "/config", connector.settings))
        program.wait_for(lambda: streams(db))
        with counters.writing():
            program.wait_for(
                lambda: any(b'"row"' in r.value() for r in kafka.records(worker.offsets_topic))
            )
            stored = len(kafka.records(topic))
            program.wait_for(lambda: len(kafka.records(topic)) > stored + 100)
        worker.adopt(tailrace, connector, expect=1).assert_error("are up", fix="--connect-url")
        if ending == "killed":
            program.wait_for(lambda: len(versions_in(kafka.records(topic))) == counters.changes)
            program.kill()
            flags = []
        else:
            flags = ["--connect-url", worker.url]
            worker.adopt(tailrace, connector, *flags, expect=1).assert_error("is running")
            assert ask(worker, "PUT", path + "/stop")
        counters.change_some()
        adopted = wait_until(
            lambda: (
                (run := worker.adopt(tailrace, connector, *flags, expect=None)).returncode == 0
                and run
            )
        )
    run_until_now(tailrace, db, adopted.stdout)
    counters.assert_each_once(versions_in(kafka.records(topic)))
