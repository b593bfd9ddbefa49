"""The real Debezium with transforms, masks and column lists, adopted under writes."""

import json
import re

import pytest

from kafka.connectors import Debezium, Worker, run_until_now, streams
from kafka.counters import writing
from kafka.every_type import assert_same
from kafka.transforms import RARE, ROUNDS_OF_ALL_KINDS, SALT, TABLES, USUAL, rounds

pytestmark = pytest.mark.xdist_group("kafka")

PARTITIONS = 3


def comparable(record, has_own_time):
    """All but the time of sending."""
    value = record.value() and re.sub(rb'("op":".").*|("__sent":)\d+', rb"\1\2", record.value())
    time = has_own_time and record.timestamp()
    return record.partition(), record.key(), record.headers(), value, time


@pytest.mark.parametrize(
    ("kind", "cases"),
    [
        pytest.param("mysql-8.4", USUAL, id="mysql-usual"),
        pytest.param("mysql-8.4", RARE, id="mysql-rare", marks=pytest.mark.long),
        pytest.param("mariadb", USUAL | RARE, id="mariadb-all", marks=pytest.mark.long),
    ],
)
def test_the_switch_leaves_no_trace(tailrace, fresh_server, cases, kafka, name, tmp_path):
    """Debezium's records, and ours after them, are those that we alone would have written."""
    db = fresh_server("--default-time-zone=+00:00").database()
    db.sql(TABLES)
    start = db.server.coordinate("gtid")
    topics = {}
    for label, case in cases.items():
        settings, names = case.fill(name + label, db.name)
        settings["include.schema.changes"] = "false"
        topics[Debezium(db, kafka, name + label, settings)] = names
        for topic in names:
            for side in ("", "ours-"):
                kafka.create_topic(side + topic, PARTITIONS)

    def counts():
        return [kafka.count(names[0]) for names in topics.values()]

    worker = Worker(tmp_path, kafka)
    steps = rounds(db.session())
    with worker.start(*topics) as program:
        program.wait_for(lambda: streams(db, len(topics)))
        for _ in range(ROUNDS_OF_ALL_KINDS + 1):
            next(steps)
        program.wait_for(lambda: min(counts()) > ROUNDS_OF_ALL_KINDS)
        early = counts()
        with writing(lambda: next(steps), pause_seconds=0.1):
            program.wait_for(lambda: all(map(int.__gt__, counts(), early)))
            program.stop()
            adopted = {each: worker.adopt(tailrace, each) for each in topics}
    theirs = counts()
    next(steps)

    sides = {}
    for connector, names in topics.items():
        assert not any("cursor" in w or "again" in w for w in adopted[connector].warnings)
        statement = adopted[connector].stdout.replace("redacted", json.dumps({"salt": SALT}))
        run_until_now(tailrace, db, statement, store=connector.prefix)
        alone = re.sub("cursor = '[^']*'", f"cursor = '{start}'", statement)
        alone = alone.replace(kafka.brokers, kafka.brokers + "?topic_prefix=ours-")
        run_until_now(tailrace, db, alone, store=connector.prefix + "-alone")
        has_own_time = "event.timestamp" in statement
        for topic in names:
            sides[topic] = [
                [comparable(record, has_own_time) for record in kafka.records(side + topic)]
                for side in ("", "ours-")
            ]
    assert_same(sides)
    assert all(map(int.__gt__, counts(), theirs))
