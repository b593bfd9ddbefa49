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


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(each in rest for each in part)


@pytest.mark.parametrize(
    ("kind", "cases", "ending"),
    [
        pytest.param("mysql-8.4", USUAL, "stop", id="mysql-usual"),
        pytest.param("mysql-8.4", RARE, "stop", id="mysql-rare", marks=pytest.mark.long),
        pytest.param("mariadb", USUAL | RARE, "stop", id="mariadb-all", marks=pytest.mark.long),
        pytest.param("mariadb", USUAL | RARE, "kill", id="mariadb-killed", marks=pytest.mark.long),
    ],
)
def test_the_switch_leaves_no_trace(tailrace, fresh_server, cases, ending, kafka, name, tmp_path):
    """Debezium's records, and ours after them, are those that we alone would have written.

    After a kill some may repeat, but only with a warning.
    """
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

    worker = Worker(tmp_path, kafka, settings={"offset.flush.interval.ms": 3000})
    steps = rounds(db.session())
    with worker.start(*topics) as program:
        program.wait_for(lambda: streams(db, len(topics)))
        for _ in range(ROUNDS_OF_ALL_KINDS + 1):
            next(steps)
        program.wait_for(lambda: min(counts()) > ROUNDS_OF_ALL_KINDS)
        early = counts()
        with writing(lambda: next(steps), pause_seconds=0.1):
            if ending == "kill":
                program.wait_for(lambda: worker.stored_positions().count(b'"row"') == len(topics))
                early = counts()
            program.wait_for(lambda: all(map(int.__gt__, counts(), early)))
            getattr(program, ending)()
            adopted = {each: worker.adopt(tailrace, each) for each in topics}
    theirs = counts()
    next(steps)

    sides = {}
    for connector, names in topics.items():
        if doubts := [w for w in adopted[connector].warnings if "cursor" in w or "again" in w]:
            assert ending == "kill", doubts
            print(connector.prefix, doubts)
        statement = adopted[connector].stdout.replace("redacted", json.dumps({"salt": SALT}))
        run_until_now(tailrace, db, statement, store=connector.prefix)
        alone = re.sub("cursor = '[^']*'", f"cursor = '{start}'", statement)
        alone = alone.replace(kafka.brokers, kafka.brokers + "?topic_prefix=ours-")
        run_until_now(tailrace, db, alone, store=connector.prefix + "-alone")
        has_own_time = "event.timestamp" in statement
        for topic in names:
            switched, ours = (
                [comparable(record, has_own_time) for record in kafka.records(side + topic)]
                for side in ("", "ours-")
            )
            if doubts:
                assert is_subsequence(ours, switched), topic
            else:
                sides[topic] = switched, ours
    assert_same(sides)
    assert all(map(int.__gt__, counts(), theirs))
