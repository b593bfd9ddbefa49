"""Beside the real Maxwell, and after it. This release of it knows no MySQL past 8.0."""

import contextlib
import json
import re

import pytest

from harness import PASSWORD
from kafka.connectors import PARTITIONS, Maxwell, borrowing, run_until_now
from kafka.counters import Counters
from kafka.every_type import CHANGES, TABLES, assert_same, without_extremes

pytestmark = [pytest.mark.xdist_group("kafka"), pytest.mark.servers("mysql-8.0")]

OUTPUTS = (
    "binlog_position",
    "server_id",
    "thread_id",
    "primary_keys",
    "primary_key_columns",
    "null_zerodates",
)
SHAPES = [
    {"producer_partition_by": "primary_key"},
    {
        "kafka_key_format": "array",
        "producer_partition_by": "column",
        "producer_partition_columns": "v,e",
        "producer_partition_by_fallback": "table",
        "kafka_partition_hash": "murmur3",
        "output_nulls": "false",
    }
    | {f"output_{each}": "true" for each in OUTPUTS},
]


@pytest.fixture
def db(fresh_server):
    server = fresh_server("--default-time-zone=+00:00", "--binlog-row-metadata=MINIMAL")
    plugin = "" if server.is_mariadb else "WITH mysql_native_password"
    server.sql(
        f"CREATE USER maxwell IDENTIFIED {plugin} BY %s; GRANT ALL ON *.* TO maxwell", [PASSWORD]
    )
    return server.database()


def comparable(records):
    return [
        (r.partition(), re.sub(rb'"_uuid":"[-0-9a-f]{36}"', b"", r.key()), r.value())
        for r in records
    ]


def test_every_type_is_as_maxwell_writes_it(tailrace, db, kafka, name, tmp_path):
    db.sql(without_extremes(TABLES))
    start = db.server.coordinate()
    peers = [Maxwell(tmp_path, db, kafka, f"{name}{i}", shape) for i, shape in enumerate(SHAPES)]
    with contextlib.ExitStack() as stack:
        for peer in peers:
            for side in ("", "ours-"):
                kafka.create_topic(side + peer.topic, PARTITIONS)
            program = stack.enter_context(peer.start())
            program.wait_for(peer.has_started)
        db.sql(without_extremes(CHANGES))
        program.wait_for(
            lambda: all(
                any(b'"last"' in r.key() for r in kafka.records(peer.topic)) for peer in peers
            )
        )

    for peer, shape in zip(peers, SHAPES, strict=True):
        config = shape | {"kafka_topic": peer.topic}
        statement = borrowing(db, kafka, "maxwell", config, f"cursor = '{start}'", "ours-")
        run_until_now(tailrace, db, statement, store=peer.topic)
    assert_same(
        {
            p.topic: [comparable(kafka.records(side + p.topic)) for side in ("", "ours-")]
            for p in peers
        }
    )


def changes_in(records):
    """The history of each id, though a change of key is one record in the new key's partition."""
    seen, moved = [], []
    for record in records:
        row = json.loads(record.value())
        version = None if row["type"] == "delete" else row["data"]["version"]
        seen.append((record.partition(), record.key(), row["data"]["id"], version))
        if "id" in row.get("old", {}):
            moved.append(row["old"]["id"])
    places = {id_: (partition, key) for partition, key, id_, _ in seen}
    return seen + [(*places[id_], id_, None) for id_ in moved]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("mysql-8.0", {}),
        pytest.param("mysql-8.0", {"gtid_mode": "true"}, marks=pytest.mark.long),
        pytest.param("mariadb", {}, marks=pytest.mark.long),
    ],
)
def test_a_consumer_sees_each_change_once_across_the_switch(
    tailrace, db, settings, kafka, name, tmp_path
):
    counters = Counters(db)
    topic = kafka.create_topic(name + "maxwell", PARTITIONS)
    peer = Maxwell(tmp_path, db, kafka, topic, settings | {"producer_partition_by": "primary_key"})
    with contextlib.ExitStack() as writing:
        with peer.start() as program:
            program.wait_for(peer.has_started)
            writing.enter_context(counters.writing())
            program.wait_for(lambda: len(kafka.records(topic)) > 300)
            tailrace.run("adopt", "maxwell", peer.save(), expect=1).assert_error("is running")
        theirs = len(kafka.records(topic))
    counters.change_some()
    db.sql("CREATE TABLE hidden (id INT PRIMARY KEY); INSERT INTO hidden VALUES (1)")
    adopted = tailrace.run("adopt", "maxwell", peer.save())
    assert peer.own not in adopted.stdout
    run_until_now(tailrace, db, adopted.stdout)

    records = kafka.records(topic)
    assert len(records) > theirs
    counters.assert_each_once(changes_in(records))
