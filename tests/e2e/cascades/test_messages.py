"""A cascade's messages are those of the same changes made by plain statements."""

import contextlib
import json

import pytest

from cascades.cases import BOTH
from cascades.checks import index_files, one_server
from feed.destinations import lines_of, topic_of
from feed.test_parquet import with_pyarrow
from harness.registry import Registry
from kafka.avro_topics import AvroTopics
from kafka.clusters import Topics

pytestmark = [pytest.mark.default_settings, one_server]

TABLES = f"""
    CREATE TABLE a (id INT PRIMARY KEY);
    CREATE TABLE b (id INT PRIMARY KEY, a INT, kind VARCHAR(9), cost DECIMAL(5, 2), j JSON,
        FOREIGN KEY (a) REFERENCES a (id) {BOTH});
    CREATE TABLE c (id INT, a INT, kind VARCHAR(9), PRIMARY KEY (a, id),
        FOREIGN KEY (a) REFERENCES a (id) {BOTH});
    CREATE TABLE d (id INT PRIMARY KEY, a INT, kind VARCHAR(9),
        FOREIGN KEY (a) REFERENCES a (id) ON DELETE SET NULL ON UPDATE SET NULL)"""
ROWS = """
    DELETE FROM d; DELETE FROM c; DELETE FROM b; DELETE FROM a; INSERT INTO a VALUES (1), (2);
    INSERT INTO b VALUES (1, 1, 'x', 1.5, '{"b": 1}'), (2, 2, 'y', NULL, NULL),
        (3, 2, 'x', 0, '[]');
    INSERT INTO c SELECT id, a, kind FROM b; INSERT INTO d SELECT * FROM c"""
CASCADES = "DELETE FROM a WHERE id = 1; UPDATE a SET id = 3"
BY_HAND = """
    SET foreign_key_checks = 0;
    BEGIN; DELETE FROM b WHERE a = 1; DELETE FROM c WHERE a = 1; UPDATE d SET a = NULL WHERE a = 1;
    DELETE FROM a WHERE id = 1; COMMIT;
    BEGIN; UPDATE b SET a = 3; UPDATE c SET a = 3; UPDATE d SET a = NULL; UPDATE a SET id = 3;
    COMMIT; SET foreign_key_checks = 1"""
PLACE_AND_TIME = {"pos", "row", "gtid", "xid", "ts", "ts_ms", "ts_us", "ts_ns", "transaction"}

DEBEZIUM = """envelope = 'debezium', envelope_config = '{"topic.prefix": "shop"}'"""
SHAPES = {
    "wrapped": ("", "*"),
    "diff": ("diff", "*"),
    "bare": ("envelope = 'bare'", "*"),
    "enriched": ("envelope = 'enriched', diff", "*"),
    "debezium": (DEBEZIUM, "*"),
    "maxwell": ("envelope = 'maxwell'", "*"),
    "maxwell without the parent": ("envelope = 'maxwell'", "b, c, d"),
    "maxwell with one child": ("envelope = 'maxwell'", "b"),
    "parquet": ("format = 'parquet'", "*"),
    "parquet with diff": ("format = 'parquet', diff", "*"),
    "markers": ("transaction_markers", "*"),
    "predicate on the key": ("where = 'a < 3'", "b, c, d"),
    "predicate on another column": ("where = 'kind = ''x'''", "b, c, d"),
    "masks": ("mask_columns = '*.kind=hash, b.a=null', exclude_columns = 'd.a'", "b, c, d"),
    "topic_column": ("topic_column = 'kind'", "b, c, d"),
    "query": ("", "SELECT id, cost * 2 AS twice, a + 1 AS next FROM b WHERE kind = 'x'"),
    "query of events": ("", "SELECT id, event_op() AS op, (cdc_prev).kind AS was FROM b"),
}


def timeless(message):
    if not isinstance(message, dict):
        return message
    if "rows" in message:  # A transaction's marker, whose id is a GTID.
        return message["rows"]
    return {name: timeless(value) for name, value in message.items() if name not in PLACE_AND_TIME}


def assert_same_as_by_hand(db, feed, read):
    """`read` gives all messages so far, by their topics."""

    def sent_for(statements):
        db.sql(ROWS)
        feed.catch_up()
        earlier = read()
        db.sql(statements)
        assert "scanning" not in feed.catch_up().stderr
        return {
            topic: [timeless(message) for message in messages[len(earlier.get(topic, [])) :]]
            for topic, messages in read().items()
        }

    db.sql(TABLES)
    cascaded = sent_for(CASCADES)
    assert any(cascaded.values())
    assert cascaded == sent_for(BY_HAND)


def messages_in_files(out):
    topics = {}
    for name in out.data_names():
        is_parquet = name.endswith(".parquet")
        rows = with_pyarrow(out, name) if is_parquet else lines_of(name, out.read(name))
        topics.setdefault(topic_of(name), []).extend(rows if is_parquet else map(json.loads, rows))
    return topics


@pytest.mark.parametrize("shape", SHAPES)
def test_in_files(shape, db, changefeed):
    options, chosen = SHAPES[shape]
    what = {"query" if chosen.startswith("SELECT") else "tables": chosen}
    feed = changefeed(db, *filter(None, [options]), **what)
    assert_same_as_by_hand(db, feed, lambda: messages_in_files(feed.out))


@pytest.mark.long
@pytest.mark.xdist_group("kafka")
@pytest.mark.parametrize(
    ("is_avro", "option"),
    [
        (False, "envelope = 'row'"),
        (False, "envelope = 'key_only'"),
        (False, "key_column = 'kind', unordered"),
        (True, "diff"),
        (True, DEBEZIUM),
    ],
)
def test_in_kafka(is_avro, option, db, changefeed, kafka):
    with Registry() if is_avro else contextlib.nullcontext() as registry:
        prefix, options = f"{db.name}-", [option]
        out = AvroTopics(kafka, prefix, registry) if is_avro else Topics(kafka, prefix)
        if is_avro:
            options += ["format = avro", f"confluent_schema_registry = '{registry.url}'"]
        feed = changefeed(db, *options, into=out, tables="b, c, d")

        def read():
            pairs = {topic: out.pairs(topic) for topic in out.names()}
            return {t: [{"key": k, "value": v} for k, v in each] for t, each in pairs.items()}

        assert_same_as_by_hand(db, feed, read)


def test_a_scan_alone_needs_no_index(db, changefeed):
    db.sql(f"{TABLES}; {ROWS}")
    feed = changefeed(db, "format = 'csv'", "initial_scan = 'only'", tables="d")
    feed.run()
    assert feed.out.lines() == ["1,1,x", "2,2,y", "3,2,x"]
    assert not index_files(feed)
