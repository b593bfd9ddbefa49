"""Beside the real Debezium with an Avro converter, and after it."""

import contextlib
import re
import threading

import pytest

from harness import PASSWORD
from harness.http_proxy import HttpProxy
from kafka.avro_topics import avro_reader
from kafka.connectors import PARTITIONS, Debezium, Worker, borrowing, run_until_now
from kafka.counters import Counters
from kafka.every_type import CHANGES, TABLE_NAMES, TABLES, assert_same
from kafka.test_real_debezium import streams

pytestmark = pytest.mark.xdist_group("kafka")

ODD_TABLE = """
    CREATE TABLE `odd-é` (
      `1 id` INT PRIMARY KEY, `a.b_é` FLOAT DEFAULT 1.1, b VARBINARY(3) DEFAULT 'a',
      money DECIMAL(5,2) NOT NULL DEFAULT -1.29, s SMALLINT DEFAULT 7,
      t VARCHAR(3) CHARSET utf8mb4 DEFAULT 'é"')"""
ODD_ROWS = "INSERT INTO `odd-é` VALUES (1, NULL, X'FF', 0, NULL, ''), (2, 2, NULL, 1, 1, NULL)"
OUTBOX = """
    CREATE TABLE outbox (id INT PRIMARY KEY, aggregatetype TEXT, aggregateid TEXT, payload TEXT)"""
EVENTS = """
    INSERT INTO outbox VALUES
      (1, 'a', 'k', '{"n": 1, "in": {"list": [1.5, 2.5]}, "rows": [{"x": "y"}, {"x": "z"}]}'),
      (2, 'a', NULL, 'plain'), (3, 'a', 'k', NULL), (4, 'a', '', '{"last": true}')"""
UNWRAP = {
    "transforms": "unwrap",
    "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
    "transforms.unwrap.delete.tombstone.handling.mode": "rewrite",
    "transforms.unwrap.add.fields": "op,table",
}
OTHER_TYPES = {
    "schema.name.adjustment.mode": "avro_unicode",
    "field.name.adjustment.mode": "avro_unicode",
    "bigint.unsigned.handling.mode": "precise",
    "time.precision.mode": "connect",
    "key.converter.connect.meta.data": "false",
    "column.mask.with.3.chars": ".*[.]texts[.]v",
}
SENDING_TIMES = re.compile(rb"(\x02[\x80-\xff]+[\x00-\x7f]){3}\Z")


def on_both_sides(settings):
    return {
        f"{side}.converter{name}": value
        for side in ("key", "value")
        for name, value in settings.items()
    }


APICURIO = on_both_sides(
    {
        "": "io.apicurio.registry.utils.converter.AvroConverter",
        ".apicurio.registry.auto-register": "true",
        ".apicurio.registry.as-confluent": "true",
        ".apicurio.registry.headers.enabled": "false",
        ".apicurio.registry.use-id": "contentId",
    }
)


class AvroConnect:
    """A standalone worker, whose connectors write Avro."""

    def __init__(self, tailrace, folder, kafka, registry, port):
        self.tailrace, self.kafka, self.registry = tailrace, kafka, registry
        self.converters_url = registry.url_at(port).replace("ccompat/v6", "registry/v2")
        self.worker = Worker(folder, kafka, settings={"offset.flush.interval.ms": 300})
        self.worker.profiles.append("avro-converter")
        self.read = avro_reader(registry)

    def connector(self, db, prefix, shape):
        url = on_both_sides({".apicurio.registry.url": self.converters_url})
        own = {"schema.name.adjustment.mode": "avro", "include.schema.changes": "false"}
        return Debezium(db, self.kafka, prefix, APICURIO | url | own | shape)

    def write_beside(self, connector, shape, options):
        """Into the topics `ours-*`. The registry gives equal ids only to schemas of equal text."""
        options += f", format = avro, confluent_schema_registry = '{self.registry.url}'"
        config = shape | {"topic.prefix": connector.prefix}
        statement = borrowing(connector.db, self.kafka, "debezium", config, options, "ours-")
        run_until_now(self.tailrace, connector.db, statement, store=connector.prefix)

    def both_sides(self, topic):
        def comparable(record):
            value = record.value()
            if value and "ts_ns" in self.read(value):
                value = SENDING_TIMES.sub(b"", value)
            return record.key(), record.headers(), value

        return [list(map(comparable, self.kafka.records(side + topic))) for side in ("", "ours-")]

    def stored_offsets(self, *connectors):
        """The file, once it is whole and has a position in a transaction for each."""
        path = self.worker.settings["offset.storage.file.filename"]
        stored = path.read_bytes() if path.exists() else b""
        is_ready = all(each.prefix.encode() in stored for each in connectors)
        return is_ready and b"snapshot" not in stored and stored.endswith(b"x") and stored


@pytest.fixture
def connect(tailrace, tmp_path, kafka, registry):
    lock = threading.Lock()

    def one_at_a_time(_, forward):  # This release of the registry fails two registrations at once.
        with lock:
            return forward()

    with HttpProxy(registry.port) as proxy:
        proxy.intercept = one_at_a_time
        yield AvroConnect(tailrace, tmp_path, kafka, registry, proxy.port)


@pytest.mark.parametrize("kind", ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.long)])
def test_every_type_has_debeziums_bytes_and_schema(connect, fresh_server, kafka, name):
    db = fresh_server("--default-time-zone=+00:00").database()
    db.sql(f"{TABLES}; {ODD_TABLE}")
    start = db.server.coordinate()
    # Connect's own times end at 24 hours.
    shapes = [({}, "none"), (APICURIO | UNWRAP | OTHER_TYPES, "extremes")]
    connectors = [
        connect.connector(db, f"{name}{i}", shape | {"table.exclude.list": f".*[.]{left_out}"})
        for i, (shape, left_out) in enumerate(shapes)
    ]
    with connect.worker.start(*connectors) as program:
        program.wait_for(lambda: streams(db, len(connectors)))
        db.sql(f"{ODD_ROWS}; {CHANGES}")
        program.wait_for(lambda: all(kafka.records(each.topic("last")) for each in connectors))

    topics = []
    for connector, (shape, left_out) in zip(connectors, shapes, strict=True):
        connect.write_beside(
            connector, shape, f"cursor = '{start}', exclude_tables = '{left_out}?'"
        )
        topics += [connector.topic(each) for each in [*TABLE_NAMES, "odd-é"] if each != left_out]
    assert_same({topic: connect.both_sides(topic) for topic in topics})


@pytest.mark.long
@pytest.mark.parametrize("kind", ["mariadb"])
def test_routed_records_have_debeziums_bytes_and_schema(connect, fresh_server, kafka, name):
    db = fresh_server("--default-time-zone=+00:00").database()
    db.sql(OUTBOX)
    start = db.server.coordinate()
    outbox = {"type": "io.debezium.transforms.outbox.EventRouter"}
    routers = {
        "plain": outbox | {"route.topic.replacement": name + "plain"},
        "expanded": outbox
        | {"route.topic.replacement": name + "expanded", "table.expand.json.payload": "true"},
        "merged": {
            "type": "io.debezium.transforms.ByLogicalTableRouter",
            "topic.regex": ".*outbox",
            "topic.replacement": name + "merged",
            "schema.name.adjustment.mode": "avro",
        },
    }
    shapes = [
        APICURIO | {"transforms": "r"} | {f"transforms.r.{k}": v for k, v in router.items()}
        for router in routers.values()
    ]
    connectors = [connect.connector(db, f"{name}{i}", shape) for i, shape in enumerate(shapes)]
    with connect.registry.taking_any_schema():
        with connect.worker.start(*connectors) as program:
            program.wait_for(lambda: streams(db, len(connectors)))
            db.sql(EVENTS)
            program.wait_for(lambda: all(len(kafka.records(name + each)) == 4 for each in routers))
        for connector, shape in zip(connectors, shapes, strict=True):
            connect.write_beside(connector, shape, f"cursor = '{start}'")
    assert_same({each: connect.both_sides(name + each) for each in routers})


def assert_confluents_converter_is_adopted_alike(connect, connector, adopted):
    """Its jars cannot be installed, so only its settings stand in for those that were run."""
    registry = connect.registry
    with HttpProxy(registry.port) as gate:
        converters = {
            "": "io.confluent.connect.avro.AvroConverter",
            ".schema.registry.url": registry.url_at(gate.port),
            ".basic.auth.credentials.source": "USER_INFO",
            ".basic.auth.user.info": f"key:{PASSWORD}",
            ".schemas.enable": "false",
        }
        rest = {k: v for k, v in connector.settings.items() if ".converter" not in k}
        connector.settings = rest | on_both_sides(converters)
        again = connect.worker.adopt(connect.tailrace, connector)
        assert re.search("cursor = '.*?'", adopted.stdout)[0] in again.stdout
        assert registry.url_at(gate.port, "key:redacted@") in again.stdout
        assert all(each.headers["Authorization"].startswith("Basic ") for each in gate.requests)

        subjects = {each: registry.schemas(each) for each in registry.ask("GET", "/subjects")}
        connector.settings["schema.name.adjustment.mode"] = "avro_unicode"
        refusal = connect.worker.adopt(connect.tailrace, connector, expect=1)
        refusal.assert_error("would move to other partitions", fix="key.converter")
        assert {
            each: registry.schemas(each) for each in registry.ask("GET", "/subjects")
        } == subjects


@pytest.mark.parametrize("kind", ["mariadb", pytest.param("mysql-8.4", marks=pytest.mark.long)])
def test_a_consumer_sees_each_change_once_across_the_switch(
    connect, tailrace, fresh_server, kafka, name
):
    db = fresh_server("--default-time-zone=+00:00").database()
    counters = Counters(db)
    connectors = [connect.connector(db, f"{name}{i}", s) for i, s in enumerate([{}, UNWRAP])]
    topics = [kafka.create_topic(each.topic("counters"), PARTITIONS) for each in connectors]

    def wait_for_more(program):
        counts = {topic: len(kafka.records(topic)) for topic in topics}
        program.wait_for(lambda: all(len(kafka.records(t)) > n + 100 for t, n in counts.items()))

    with contextlib.ExitStack() as writing:
        with connect.worker.start(*connectors) as program:
            program.wait_for(lambda: streams(db, len(connectors)))
            writing.enter_context(counters.writing())
            while not (trailing := connect.stored_offsets(*connectors)):
                wait_for_more(program)
            wait_for_more(program)
        # As after a crash, only the records themselves tell what has been sent since.
        connect.worker.settings["offset.storage.file.filename"].write_bytes(trailing)
        adopted = [connect.worker.adopt(tailrace, each) for each in connectors]
        assert not any("again" in warning for each in adopted for warning in each.warnings)
        assert_confluents_converter_is_adopted_alike(connect, connectors[0], adopted[0])
    db.sql("ALTER TABLE counters ADD extra INT")
    db.sql("INSERT INTO counters VALUES (-1, 0, '', 7)")
    counters.history[-1].append(0)

    for topic, statement in zip(topics, adopted, strict=True):
        run_until_now(tailrace, db, statement.stdout, store=topic)
        rows = []
        for record in kafka.records(topic):
            if value := connect.read(record.value()):
                row = None if value.get("__op") == "d" else value.get("after", value)
                rows.append((record, row))
        counters.assert_each_once(
            [
                (r.partition(), r.key(), connect.read(r.key())["id"], row and row["version"])
                for r, row in rows
            ]
        )
        assert [row["extra"] for _, row in rows if row and row["id"] == -1] == [7]
        assert [len(connect.registry.schemas(f"{topic}-{s}")) for s in ("key", "value")] == [1, 2]
