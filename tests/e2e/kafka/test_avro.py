"""A changefeed in Avro, with a real registry and Confluent's deserializer."""

import json
import re
import signal
import time

import pytest

from feed.changefeed import Changefeed, add_dogs, assert_says, fill
from harness import PASSWORD
from harness.http_proxy import Answer, HttpProxy
from kafka.avro_topics import AvroTopics
from kafka.counters import Counters
from kafka.every_type import CHANGES, TABLES
from oracle.avro_values import select_for_avro
from tail.test_cases import CASES

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.xdist_group("kafka")]

PETEE, CARL = {"id": 1, "name": "Petee H"}, {"id": 2, "name": "Carl"}
VALUE_CASES = "decimal|enum|floats|geometry|json-binary|mariadb-(json|inet|uuid)|mixed-char|vector"


def bare(record, deleted=None):
    return {"record": record, "deleted": deleted}


@pytest.fixture
def out(kafka, name, registry):
    return AvroTopics(kafka, name, registry)


@pytest.fixture
def feed(tailrace, dogs, out):
    return Changefeed(tailrace, dogs.url(), out, out.options())


@pytest.fixture
def gate(feed, out, registry):
    """The feed reaches the registry through this, with a login."""
    with HttpProxy(registry.port) as proxy:
        feed.options[1:] = out.options(registry.url_at(proxy.port, f"key:{PASSWORD}@"))
        yield proxy


def test_records_and_schemas_are_cockroachdbs(feed, dogs, out):
    feed.options += ["diff", "updated", "mvcc_timestamp"]
    feed.catch_up()
    dogs.sql("UPDATE dogs SET name = NULL WHERE id = 2; DELETE FROM dogs WHERE id = 1")
    feed.catch_up()
    assert [(key, value["before"], value["after"]) for key, value in out.pairs()] == [
        ({"id": 1}, None, PETEE),
        ({"id": 2}, None, CARL),
        ({"id": 2}, CARL, {"id": 2, "name": None}),
        ({"id": 1}, PETEE, None),
    ]
    times = [value["updated"] for value in out.values()]
    assert times == sorted(times) == [value["mvcc_timestamp"] for value in out.values()]
    assert abs(float(times[-1]) / 1e9 - time.time()) < 600

    space = out.prefix.replace("-", "_u002d_")
    field = {"type": ["null", "long"], "name": "id", "default": None}
    key = {"type": "record", "name": space + "dogs", "fields": [field], "namespace": space}
    assert out.schemas("dogs-key") == [key]
    (envelope,) = out.schemas()
    assert envelope["name"] == space + "dogs_envelope"
    assert [each["type"][1]["name"] for each in envelope["fields"][:2]] == ["dogs_before", "dogs"]


@pytest.mark.parametrize(
    ("envelope", "values"),
    [
        ("bare", [bare(PETEE), bare(CARL), bare({"id": 1, "name": None}, True)]),
        ("key_only", [None] * 3),
    ],
)
def test_other_envelopes(feed, dogs, out, envelope, values):
    feed.options.append(f"envelope = {envelope}")
    feed.catch_up()
    dogs.sql("DELETE FROM dogs WHERE id = 1")
    feed.catch_up()
    assert (out.ids(), out.values()) == ([1, 2, 1], values)


def test_enriched_says_the_same_in_avro_and_in_json(feed, dogs, out):
    dogs.sql("RENAME TABLE dogs TO source")  # Its record's name is the envelope's own too.
    shape = ["envelope = enriched", "enriched_properties = 'source'", "diff", "updated"]
    shape.append(f"cursor = '{dogs.server.coordinate()}'")
    dogs.sql("INSERT INTO source VALUES (3, 'a'); UPDATE source SET name = 'b' WHERE id = 3")
    dogs.sql("DELETE FROM source WHERE id = 3")
    feed.tables = "TABLE source"
    feed.options += shape
    feed.catch_up()
    feed.options, feed.uri = shape, out.uri(topic_name="json")
    feed.catch_up()

    in_avro = out.pairs("source")
    in_json = [(json.loads(r.key()), json.loads(r.value())) for r in out.records("json")]
    for _, value in in_avro + in_json:
        source = value["source"]
        assert abs(value.pop("ts_ns") / 1e9 - time.time()) < 600
        assert source.pop("ts_hlc") == f"{source.pop('ts_ns')}.0000000000"
        assert int(source.pop("job_id")) > 0
        assert source.pop("mvcc_timestamp", None) is None
    assert in_avro == in_json
    assert [(key, value["op"]) for key, value in in_avro] == [({"id": 3}, op) for op in "cud"]
    assert {name: value for name, value in in_avro[0][1]["source"].items() if value} == {
        "changefeed_sink": "kafka",
        "database_name": dogs.name,
        "origin": "mariadb",
        "primary_keys": ["id"],
        "schema_name": dogs.name,
        "table_name": "source",
    }


def assert_avro_equals_select(tailrace, db, out, statements):
    """Both what the log gives and what a scan does, and with one schema for the two."""
    options = [*out.options(), "diff", "on_invalid_value = 'null'"]
    feed = Changefeed(tailrace, db.url(), out, options, f"DATABASE {db.name}")
    feed.options.append(f"cursor = '{db.server.coordinate()}'")
    with db.session() as session:
        for statement in statements:
            session.sql(statement)
    feed.uri = out.uri(topic_name="log")
    feed.catch_up()
    feed.options.pop()
    feed.uri = out.uri(topic_name="scan")
    feed.catch_up()

    selected = [row for (table,) in db.sql("SHOW TABLES") for row in select_for_avro(db, table)]
    assert selected
    for topic in ("log", "scan"):
        rows = []
        for value in out.values(topic):
            if value["before"]:
                rows.remove(list(value["before"].values()))
            if value["after"]:
                rows.append(list(value["after"].values()))
        assert [row for row in rows if row not in selected] == []
        assert [row for row in selected if row not in rows] == []
        assert len(rows) == len(selected)
    logged, scanned = ({line[:5] for line in out.lines(topic)} for topic in ("log", "scan"))
    assert scanned <= logged


@pytest.mark.servers("mariadb", "mysql-8.4")
def test_every_type_is_what_select_gives(tailrace, db, out):
    odd_names = """
        CREATE TABLE `long` (`1 é` INT PRIMARY KEY, `a.b` INT, `a_u002e_b` INT, `"` INT);
        INSERT INTO `long` VALUES (1, 2, 3, 4)"""
    assert_avro_equals_select(tailrace, db, out, [TABLES, CHANGES, odd_names])


@pytest.mark.long
@pytest.mark.parametrize(
    ("case", "kind"),
    [
        pytest.param(case, case.kinds[-1], id=case.name)
        for case in CASES
        if re.match(VALUE_CASES, case.name)
    ],
)
def test_unusual_values_are_what_select_gives(case, tailrace, db, out, set_global):
    set_global(**case.globals)
    assert_avro_equals_select(tailrace, db, out, case.statements)


@pytest.mark.default_settings
@pytest.mark.servers("mariadb", "mysql-8.4")
def test_schemas_follow_the_table_and_keys_keep_their_bytes(feed, dogs, out):
    feed.options.append("schema_change_policy = nobackfill")
    process = feed.follow(2)
    dogs.sql("""
        ALTER TABLE dogs ADD age INT FIRST, MODIFY id BIGINT; UPDATE dogs SET age = 3 WHERE id = 1;
        ALTER TABLE dogs MODIFY age INT AFTER name; UPDATE dogs SET age = 4 WHERE id = 1;
        ALTER TABLE dogs DROP name; UPDATE dogs SET age = 5 WHERE id = 1""")
    feed.wait_for_lines(process, 5).stop()
    rows = [PETEE, CARL, PETEE | {"age": 3}, PETEE | {"age": 4}, {"id": 1, "age": 5}]
    assert out.values() == [{"after": row} for row in rows]
    assert len(out.schemas()) == 4
    assert len({record.key() for record in out.records()}) == 2


@pytest.mark.parametrize("options", [[], ["resolved", "ddl"]])
def test_a_refused_schema_pauses_and_names_the_column(feed, dogs, out, registry, options):
    dogs.sql("ALTER TABLE dogs ADD age INT")
    feed.options += ["schema_change_policy = nobackfill", *options]
    feed.catch_up()
    add_dogs(dogs, 3)
    dogs.sql("ALTER TABLE dogs MODIFY age TEXT")
    add_dogs(dogs, 4)
    subject = out.prefix + "dogs-value"
    change = "column age changes from long to string"
    feed.catch_up(expect=3).assert_error(f"{dogs.name}.dogs", subject, change, fix="NONE")
    assert out.ids() == [1, 2, 3]
    with registry.taking_any_schema():
        feed.catch_up()
    assert out.ids() == [1, 2, 3, 4]


def test_other_messages_reach_every_partition_under_their_tables_subject(feed, dogs, out):
    fill(dogs, "cats", 1)
    out.create("dogs", 2)
    feed.tables = "TABLE dogs, cats"
    feed.options += ["resolved", "scan_markers", "on_truncate = gap"]
    feed.catch_up()
    dogs.sql("TRUNCATE dogs")
    feed.catch_up()
    for partition in (0, 1):
        own = [r.value() for r in out.records() if r.partition() == partition and not r.key()]
        told = [{k: v for k, v in out.read(value).items() if v} for value in own]
        events = [{"scan": "begin"}, {"scan": "end"}, {"gap": "truncate"}]
        assert [each for each in told if "topic" in each] == [e | {"topic": "dogs"} for e in events]
        assert list(out.read(own[-1])) == ["resolved"]
    for topic in ("dogs", "cats"):
        schema_id = int.from_bytes(out.lines(topic)[-1][1:5])
        schema = json.loads(out.registry.ask("GET", f"/schemas/ids/{schema_id}")["schema"])
        assert schema in out.schemas(f"{topic}-value")


def test_a_zero_date_pauses_unless_it_may_be_null_and_always_in_a_key(feed, dogs, out):
    dogs.sql("ALTER TABLE dogs ADD born DATE; CREATE TABLE days (id DATE PRIMARY KEY)")
    feed.tables = "TABLE dogs, days"
    feed.catch_up()
    dogs.sql("SET sql_mode = ''; UPDATE dogs SET born = '0000-00-00' WHERE id = 1")
    dogs.sql("SET sql_mode = ''; INSERT INTO days VALUES ('2020-00-00')")
    feed.catch_up(expect=3).assert_error(f"column born of {dogs.name}.dogs", fix="on_invalid_value")
    feed.options.append("on_invalid_value = 'null'")
    feed.catch_up(expect=3).assert_error(f"column id of {dogs.name}.days", fix="never made NULL")
    assert out.values()[2:] == [{"after": PETEE | {"born": None}}]


@pytest.mark.parametrize("failure", [None, Answer(503), Answer(429)], ids=["cut", "503", "429"])
def test_a_registry_that_is_down_is_waited_for_and_nothing_is_skipped(
    feed, dogs, out, gate, failure
):
    feed.catch_up()
    dogs.sql("TRUNCATE dogs")
    add_dogs(dogs, 3, 4)
    feed.catch_up(expect=3)
    working, gate.intercept = gate.intercept, lambda *_: failure
    process = feed.start("--skip").wait_for_stderr("the schema registry at", 2)
    assert out.ids() == [1, 2]
    gate.intercept = working
    feed.wait_for_lines(process, 4).stop()
    assert out.ids() == [1, 2, 3, 4]
    assert all(request.headers["Authorization"].startswith("Basic ") for request in gate.requests)
    feed.assert_store_has_no_secret()


def test_a_login_that_is_refused_is_no_row_to_skip(feed, dogs, out, gate):
    feed.catch_up()
    add_dogs(dogs, 3)
    working, gate.intercept = gate.intercept, lambda *_: Answer(401)
    feed.catch_up(expect=3).assert_error("answers 401", fix="KEY:SECRET")
    assert feed.catch_up("--skip", expect=None).returncode != 0
    gate.intercept = working
    feed.catch_up()
    assert out.ids() == [1, 2, 3]


def test_a_new_feed_tries_its_registry(feed, out, registry, closed_port):
    for url, cause in [
        (registry.url_at(closed_port), "cannot reach the schema registry"),
        (registry.url + "/wrong", "answers 404"),
    ]:
        feed.options[1:] = out.options(url)
        feed.catch_up(expect=1).assert_error(cause, fix="confluent_schema_registry")
    feed.options.pop()
    assert_says(feed.catch_up(expect=2), "needs the option confluent_schema_registry")
    assert out.names() == []


def test_a_served_job_names_its_registry_by_a_connection(serve, dogs, out, gate, registry):
    serving = serve(dogs.url())
    url = registry.url_at(gate.port, f"key:{PASSWORD}@")
    options = ", ".join(out.options("external://schemas"))
    create = f"CREATE CHANGEFEED FOR TABLE dogs INTO '{out.uri()}' WITH {options}"
    assert "names no external connection" in serving.refusal(create)
    serving.sql(f"CREATE EXTERNAL CONNECTION schemas AS '{url}'")
    serving.create(create)
    serving.process.wait_for(lambda: out.ids() == [1, 2], "the scan")
    assert registry.url_at(gate.port) in str(serving.sql("SHOW EXTERNAL CONNECTIONS"))
    assert "uses schemas" in serving.refusal("DROP EXTERNAL CONNECTION schemas")
    serving.sql(f"ALTER EXTERNAL CONNECTION schemas AS '{registry.url}'")
    gate.intercept = lambda *_: None
    dogs.sql("ALTER TABLE dogs ADD age INT")
    add_dogs(dogs, 3)
    serving.process.wait_for(lambda: 3 in out.ids(), "a row of the new schema")


def test_each_change_comes_once_through_kills(feed, dogs, out):
    counters = Counters(dogs)
    out.create("counters", 3)
    feed.tables = "TABLE counters"
    feed.catch_up()
    with counters.writing():
        for point in ("before-checkpoint", "after-checkpoint"):
            feed.run(env={"TAILRACE_CRASH_AT": point}, expect=-signal.SIGKILL)
        dogs.sql("ALTER TABLE counters COMMENT 'altered'")
        process, count = feed.start(), len(out.lines("counters"))
        process.wait_for(lambda: len(out.lines("counters")) > count + 50, "records")
        process.kill()
    feed.catch_up()
    read = ((r, out.read(r.value())["after"]) for r in out.records("counters"))
    counters.assert_each_once(
        [
            (r.partition(), r.key(), out.read(r.key())["id"], row and row["version"])
            for r, row in read
        ]
    )


def in_debeziums_envelope(feed, out, config):
    config = json.dumps(config | {"topic.prefix": "shop"})
    feed.options = [each for each in out.options() if "prefix" not in each]
    feed.options += ["envelope = debezium", f"envelope_config = '{config}'"]


def test_debeziums_envelope_keeps_nulls_if_asked_and_pauses_at_a_refused_schema(feed, dogs, out):
    dogs.sql("ALTER TABLE dogs ADD age INT DEFAULT 5; UPDATE dogs SET age = NULL WHERE id = 2")
    strategy = "io.confluent.kafka.serializers.subject.TopicRecordNameStrategy"
    config = {
        "key.converter": "org.apache.kafka.connect.storage.StringConverter",
        "value.converter.ignore.default.for.nullables": "true",
        "value.converter.value.subject.name.strategy": strategy,
    }
    in_debeziums_envelope(feed, out, config)
    feed.catch_up()
    topic = f"shop.{dogs.name}.dogs"
    assert [(r.key(), out.read(r.value())["after"]) for r in out.records(topic)] == [
        (b"Struct{id=1}", PETEE | {"age": 5}),
        (b"Struct{id=2}", CARL | {"age": None}),
    ]
    dogs.sql("ALTER TABLE dogs ADD legs INT NOT NULL; UPDATE dogs SET legs = 4")
    subject = f"{out.prefix}{topic}-{topic}.Envelope"
    feed.catch_up(expect=3).assert_error(subject, "column legs is new", fix="NONE")


def test_a_converter_that_may_not_register_goes_on_once_its_schema_is_there(feed, dogs, out):
    in_debeziums_envelope(feed, out, {"key.converter.auto.register.schemas": "false"})
    paused = feed.catch_up(expect=3)
    paused.assert_error("is set to register none", fix="register the schema")
    subject, schema = re.search(r"subject (\S+) needs this schema: (.*)", paused.stderr).groups()
    out.registry.ask("POST", f"/subjects/{subject}/versions", {"schema": schema})
    feed.catch_up()
    assert out.ids(f"shop.{dogs.name}.dogs") == [1, 2]


def test_computed_columns_have_their_types_and_the_sources_values(feed, dogs, out):
    dogs.sql("""
        ALTER TABLE dogs ADD price DECIMAL(6,2) DEFAULT -9999.99, ADD doc JSON DEFAULT '{"a": "é"}',
          ADD seen DATETIME(3) DEFAULT '2024-02-28 03:04:05.678', ADD f FLOAT DEFAULT 1.1""")
    computed = {
        "id * 3": "long",
        "name LIKE 'C%'": "long",
        "CAST(-id AS UNSIGNED)": "decimal",
        "price * price": "decimal",
        "price / 7": "decimal",
        "CASE WHEN id = 1 THEN id ELSE price END": "decimal",
        "f * 2": "double",
        "UPPER(name)": "string",
        "JSON_UNQUOTE(JSON_EXTRACT(doc, '$.a'))": "string",
        "CAST(name AS BINARY)": "bytes",
        "DATE(seen)": "date",
        "seen + INTERVAL 1 DAY": "timestamp-micros",
        "NULLIF(id, id)": "long",
    }
    items = ", ".join(f"{each} AS c{i}" for i, each in enumerate(computed))
    feed.query = f"SELECT {items} FROM dogs"
    feed.catch_up()
    dogs.sql("INSERT INTO dogs (id, name, price) VALUES (3, 'é', 0.01)")
    feed.catch_up()

    (envelope,) = out.schemas()
    types = [field["type"][1] for field in envelope["fields"][0]["type"][1]["fields"]]
    assert [t["logicalType"] if isinstance(t, dict) else t for t in types] == [*computed.values()]
    dogs.sql(f"SET sql_mode = ''; CREATE TABLE selected {feed.query} ORDER BY id")
    rows = [list(value["record"].values()) for value in out.values()]
    assert rows == select_for_avro(dogs, "selected")


def test_a_bare_delete_is_no_row_of_nulls_and_a_hidden_key_is_in_no_value(feed, dogs, out):
    feed.query = "SELECT name, event_op() AS op, (cdc_prev).name AS was FROM dogs WHERE id = 2"
    feed.catch_up()
    dogs.sql("UPDATE dogs SET name = NULL; UPDATE dogs SET name = 'Rex'; DELETE FROM dogs")
    feed.catch_up()
    assert out.ids() == [2] * 4
    assert out.values()[1:] == [
        bare({"name": None, "op": "update", "was": "Carl"}),
        bare({"name": "Rex", "op": "update", "was": None}),
        bare({"name": None, "op": "delete", "was": "Rex"}, True),
    ]


@pytest.mark.parametrize("form", ["avro", "json", "debezium"])
def test_a_query_with_masks_shows_its_key_in_no_row_and_a_masked_value_nowhere(
    feed, dogs, out, form
):
    dogs.sql("ALTER TABLE dogs ADD pin INT NOT NULL DEFAULT 7654321")
    topic, read = "dogs", out.read
    if form == "debezium":
        in_debeziums_envelope(feed, out, {})
        topic = f"shop.{dogs.name}.dogs"
    else:
        feed.options += ["envelope = enriched", "diff"]
    if form == "json":
        feed.options[1:4] = ["enriched_properties = 'schema'"]

        def read(data):
            return json.loads(data)["payload"]

    feed.options += ["mask_columns = 'dogs.id=hash, dogs.name=last4, *.pin=null'"]
    feed.options += [f"hash_key = '{PASSWORD}'"]
    feed.query = "SELECT name, pin, pin IS NULL AS is_masked FROM dogs WHERE id = 1"
    feed.catch_up()
    dogs.sql("DELETE FROM dogs")
    feed.catch_up()

    records = [record for record in out.records(topic) if record.value()]
    (key,) = {read(record.key())["id"] for record in records}
    assert re.fullmatch("[0-9a-f]{32,}", key)
    first, second = (read(record.value()) for record in records)
    assert first["after"] == second["before"]
    assert first["after"].pop("name").endswith("ee H")
    assert (first["after"], second["after"]) == ({"pin": None, "is_masked": 1}, None)
    sent = repr([record.value() for record in records])
    if form != "json":
        sent += json.dumps(out.schemas(f"{topic}-value"))
    assert not re.search(rf"Petee|7654321|{key}", sent)
    assert form == "debezium" or '"id"' not in sent  # Debezium's transaction block has one.


def test_an_outboxs_keys_topics_and_markers_are_avro_too(feed, dogs, out):
    dogs.sql("ALTER TABLE dogs ADD kind TEXT DEFAULT 'pets'")
    feed.options += ["key_column = 'name'", "topic_column = 'kind'", "transaction_markers"]
    feed.options.append("no_initial_scan")
    feed.catch_up()
    add_dogs(dogs, 3)
    feed.catch_up()
    (key, row), (no_key, marker) = out.pairs("pets")
    assert (key, row["after"]["id"], no_key) == ({"name": "dog 3"}, 3, None)
    assert (marker["transaction"], json.loads(marker["rows"])) == ("end", {"pets": 1})
