"""What `adopt` makes of positions and configs that a real connector is hard to bring about."""

import base64
import json
import re
from urllib.parse import quote, unquote

import pytest

from harness import PASSWORD
from harness.identity import CLIENT_ID, CLIENT_SECRET
from kafka.connectors import Debezium, Maxwell, Worker, borrowing, payload, run_until_now
from kafka.tokens import Checker, oidc

pytestmark = [pytest.mark.xdist_group("kafka"), pytest.mark.servers("mariadb")]

# Its records: c 1, c 2, c 3 in one event; then d 1, a tombstone and c 10; then u 2 and u 3.
TRANSACTION = """
    BEGIN;
    INSERT INTO t VALUES (1, 0), (2, 0), (3, 0);
    UPDATE t SET id = 10 WHERE id = 1;
    UPDATE t SET v = 1 WHERE id < 10;
    COMMIT"""
RECORDS = ["c 1", "c 2", "c 3", "d 1", "- 1", "c 10", "u 2", "u 3"]


class Stopped:
    """A Debezium stopped in TRANSACTION, with the records and the offset it is given."""

    def __init__(self, tailrace, db, kafka, name, folder, logs_create=True):
        self.tailrace, self.db, self.kafka = tailrace, db, kafka
        db.session().sql(f"""
            SET sql_log_bin = {int(logs_create)};
            CREATE TABLE t (id INT PRIMARY KEY, v INT)""")
        self.start = db.server.coordinate()
        self.gtids = db.server.coordinate("gtid")
        db.sql(TRANSACTION)
        self.connector = Debezium(db, kafka, name + "shop")
        self.worker = Worker(folder, kafka, name + "connect")
        self.topic = self.connector.topic("t")
        self.producer = kafka.producer()
        self.shape = {}

    def configure(self, shape):
        self.shape = shape
        self.connector.settings |= shape

    def has_sent(self, *numbers):
        """Those records, a second apart."""
        config = {"topic.prefix": self.connector.prefix} | self.shape
        statement = borrowing(
            self.db, self.kafka, "debezium", config, f"cursor = '{self.start}'", "all-"
        )
        run_until_now(self.tailrace, self.db, statement, store="all.db")
        records = self.kafka.records("all-" + self.topic)
        for seconds, number in enumerate(numbers):
            record = records[number]
            sent_at = records[0].timestamp()[1] + 1000 * seconds
            self.producer.produce(self.topic, record.value(), record.key(), timestamp=sent_at)
        return records

    def has_stored(self, **offset):
        file, position = self.start.split(":")
        key = [self.connector.prefix, {"server": self.connector.prefix}]
        value = {"file": file, "pos": int(position), "gtids": self.gtids} | offset
        self.producer.produce(
            self.worker.offsets_topic, json.dumps(value), json.dumps(key, separators=(",", ":"))
        )
        assert self.producer.flush(60) == 0

    def adopt(self, *flags, expect=0):
        run = self.worker.adopt(self.tailrace, self.connector, *flags, expect=expect)
        assert bool(run.stdout) == (run.returncode == 0)
        return run

    def carry_on(self):
        adopted = self.adopt()
        run_until_now(self.tailrace, self.db, adopted.stdout)
        seen = self.kafka.records(self.topic)
        ops = [payload(r.value())["op"] if r.value() else "-" for r in seen]
        return [f"{op} {payload(r.key())['id']}" for op, r in zip(ops, seen, strict=True)], adopted


@pytest.fixture
def stopped(tailrace, db, kafka, name, tmp_path):
    return Stopped(tailrace, db, kafka, name, tmp_path)


@pytest.mark.servers("mariadb", "mysql-8.4")
@pytest.mark.parametrize(
    ("sent", "offset"),
    [
        pytest.param(2, {"event": 2, "row": 2}, id="inside an event"),
        pytest.param(4, {"event": 4, "row": 1}, id="before a tombstone"),
        pytest.param(5, {"event": 4, "row": 1}, id="before a new key's record"),
        pytest.param(7, {"event": 2, "row": 1, "gtids": None}, id="killed after sending more"),
    ],
)
def test_it_carries_on_from_the_next_record(stopped, sent, offset):
    stopped.has_sent(*range(sent))
    stopped.has_stored(**offset)
    seen, adopted = stopped.carry_on()
    assert seen == RECORDS
    assert "sent again" not in adopted.stderr


def test_it_repeats_rather_than_leave_a_hole_and_says_so(stopped):
    stopped.has_sent(0, 2)
    stopped.has_stored(event=2, row=1)
    seen, adopted = stopped.carry_on()
    assert seen == ["c 1", "c 3", *RECORDS[1:]]
    assert "at least 1 of the changes" in adopted.stderr


@pytest.mark.parametrize(
    ("sent", "offset"),
    [
        pytest.param(1, {"event": 3, "row": 1}, id="between our events"),
        pytest.param(1, {"event": 4, "row": 1}, id="on another row"),
        pytest.param(0, {"event": 3, "row": 1}, id="with no record left"),
    ],
)
def test_a_release_that_counts_events_otherwise_loses_nothing(stopped, sent, offset):
    stopped.has_sent(*range(sent))
    stopped.has_stored(**offset)
    seen, adopted = stopped.carry_on()
    assert seen == RECORDS
    assert "that Kafka does not have" in adopted.stderr


def test_records_that_were_compacted_away_are_not_sent_again(stopped):
    stopped.has_sent(1, 2, 3, 4, 5)
    stopped.has_stored(event=4, row=1)
    assert stopped.carry_on()[0] == RECORDS[1:]


def test_another_servers_binlog_is_refused_without_gtids(stopped, db, fresh_server):
    stopped.has_sent(0)
    stopped.has_stored(event=2, row=1, gtids=None)
    other = fresh_server().database(db.name)
    other.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, pad LONGBLOB)")
    file, position = db.server.coordinate().split(":")
    while not other.server.coordinate().startswith(file):
        other.sql("FLUSH BINARY LOGS")
    other.sql(f"INSERT INTO t VALUES (7, 0, REPEAT('x', {position}))")
    stopped.adopt("--source", other.url(), expect=1).assert_error("latest record", fix="--source")


def test_the_position_holds_when_its_records_have_expired(stopped):
    stopped.has_stored(event=6, row=1)
    assert stopped.carry_on()[0] == ["u 3"]


@pytest.mark.parametrize(
    ("offset", "cause"),
    [
        ({"snapshot": True}, "not finished its snapshot"),
        ({"snapshot": "INITIAL", "snapshot_completed": False}, "not finished its snapshot"),
        ({"incremental_snapshot_primary_key": "aced"}, "not finished its snapshot"),
        ({"file": "binlog.999999", "event": 2, "row": 1}, "stopped in the transaction at"),
    ],
)
def test_a_position_that_cannot_be_adopted(stopped, offset, cause):
    stopped.has_stored(**offset)
    stopped.adopt(expect=1).assert_error(cause)


def test_unsent_rows_of_a_table_that_has_gone_are_not_left_behind(stopped, db):
    stopped.has_stored()
    db.sql("CREATE TABLE u LIKE t; INSERT INTO u VALUES (1, 1); RENAME TABLE u TO u_old")
    for tables in (f"{db.name}.(t|u)", f"{db.name}.t,{db.name}.u"):
        stopped.connector.settings["table.include.list"] = tables
        stopped.adopt(expect=1).assert_error(f"{db.name}.u has changes", fix="caught up")
    stopped.connector.settings["table.include.list"] = f"{db.name}.(t|v)"
    assert stopped.carry_on()[0] == RECORDS


def test_unsent_rows_from_before_an_alter(
    stopped, db, tailrace, fresh_server, kafka, name, tmp_path
):
    stopped.has_stored()
    db.sql("ALTER TABLE t ALTER v SET DEFAULT 5")
    assert "today's defaults" in stopped.adopt().stderr

    nameless = fresh_server("--binlog-row-metadata=MINIMAL").database()
    stopped = Stopped(tailrace, nameless, kafka, name + "2", tmp_path)
    stopped.has_stored()
    nameless.sql("ALTER TABLE t ADD w INT")
    assert stopped.carry_on()[0] == RECORDS
    after = payload(kafka.records(stopped.topic)[0].value())["after"]
    assert list(after) == ["id", "v"]

    # Without its CREATE in the binlog, nothing names the columns that the table had.
    nameless = nameless.server.database()
    stopped = Stopped(tailrace, nameless, kafka, name + "3", tmp_path, logs_create=False)
    stopped.has_stored()
    nameless.sql("ALTER TABLE t DROP v")
    stopped.adopt(expect=1).assert_error("has not sent", fix="caught up")


def test_a_connector_that_has_stored_nothing(stopped):
    stopped.adopt(expect=1).assert_error("no position", stopped.connector.prefix)


def test_cascades_stay_unsent_and_it_says_how_to_get_them(stopped, db):
    stopped.has_stored()
    assert "foreign keys" not in stopped.adopt().stderr
    db.sql("CREATE TABLE u (id INT KEY, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)")
    run = stopped.adopt()
    assert "on_cascade = 'skip'" in run.stdout
    assert "Leave that option out to have them delivered" in run.stderr


def test_what_would_not_be_reproduced_is_named(stopped):
    stopped.has_stored()
    usual = stopped.connector.settings
    for setting, value in {
        "value.converter": "io.confluent.connect.protobuf.ProtobufConverter",
        "transforms": "unwrap",
        "column.propagate.source.type": ".*",
        "topic.naming.strategy": "io.debezium.schema.SchemaTopicNamingStrategy",
        "converters": "boolean",
        "provide.transaction.metadata": "true",
        "skipped.operations": "none",
        "time.precision.mode": "isostring",
        "producer.override.partitioner.class": "com.example.ByCustomer",
        "a.setting.of.tomorrow": "1",
    }.items():
        stopped.connector.settings = usual | {setting: value}
        run = stopped.adopt(expect=None)
        run.assert_error(setting.removeprefix("producer.override."), "reproduce")
    stopped.connector.settings = usual | {"include.query": "true", "converters": "boolean"}
    stopped.adopt(expect=1).assert_error("converters, include.query", fix="a copy")


def test_an_avro_converter_needs_one_registry_that_answers(stopped, closed_port):
    stopped.has_stored()
    converter = "io.confluent.connect.avro.AvroConverter"
    url, address = "value.converter.schema.registry.url", f"127.0.0.1:{closed_port}"
    usual = stopped.connector.settings | {
        "value.converter": converter,
        url: f"http://key:{PASSWORD}@{address}/",
    }
    of_keys = {"key.converter": converter, "key.converter.schema.registry.url": f"http://{address}"}
    for settings, cause in [
        ({}, f"cannot reach the schema registry at {address}"),
        ({url: ""}, f"{url} is not set"),
        ({url: "${env:REGISTRY}"}, "placeholder"),
        (of_keys, "different registries"),
        ({"value.converter.bearer.auth.token": PASSWORD}, "bearer.auth.token"),
    ]:
        stopped.connector.settings = usual | settings
        stopped.adopt(expect=1).assert_error(cause)


def test_keys_of_another_form_are_refused(stopped):
    stopped.has_sent(0)
    stopped.has_stored(event=2, row=1)
    stopped.worker.settings["key.converter.schemas.enable"] = "false"
    stopped.adopt(expect=1).assert_error("other partitions", stopped.topic)


@pytest.mark.parametrize("key", ['{"email":"a"}', None])
def test_keys_of_other_columns_are_refused_without_schemas(stopped, key):
    stopped.producer.produce(stopped.topic, "{}", key)
    stopped.has_stored()
    stopped.worker.settings["key.converter.schemas.enable"] = "false"
    stopped.adopt(expect=1).assert_error("other partitions", stopped.topic)


def test_filters_become_wildcards_or_todays_tables(stopped, db):
    stopped.has_stored(
        snapshot="INITIAL", snapshot_completed=True, incremental_snapshot_signal_offset=None
    )
    db.sql("CREATE TABLE log_1 (id INT PRIMARY KEY, secret TEXT); CREATE TABLE log_x LIKE log_1")
    usual = stopped.connector.settings

    def adopt(settings, expect=0):
        stopped.connector.settings = usual | settings
        return stopped.adopt(expect=expect)

    def tables(run):
        return re.match("CREATE CHANGEFEED FOR TABLE (.*) INTO", run.stdout)[1].replace(
            db.name, "db"
        )

    assert (
        tables(adopt({"table.include.list": f"{db.name}.t, {db.name}.log_.*"})) == "db.t, db.log_*"
    )
    by_name = adopt({"table.include.list": f"{db.name}.log_[0-9]"})
    assert tables(by_name) == "db.log_1"
    assert "would not follow new ones" in by_name.stderr
    assert tables(adopt({"table.include.list": f"{db.name}.LOG_X"})) == "db.log_x"
    assert tables(adopt({"table.include.list": r".*\\.log_1"})) == "db.log_1"
    everywhere = {"database.include.list": "", "table.include.list": f"{db.name}.*"}
    assert tables(adopt(everywhere)) == "db*.*"
    assert "exclude_columns = '*.*.secret'" in adopt({"column.exclude.list": ".*.secret"}).stdout
    by_expression = adopt({"column.exclude.list": ".*(secret|token)"}).stdout
    assert '"column.exclude.list": ".*(secret|token)"' in by_expression


def test_settings_that_change_no_record_are_taken(stopped):
    stopped.has_stored()
    usual = stopped.adopt().stdout
    stopped.connector.settings |= {
        "connector.class": "MariaDbConnector",
        "key.converter": "JsonConverter",
        "topic.naming.strategy": "io.debezium.schema.DefaultTopicNamingStrategy",
        "gtid.source.filter.dml.events": "true",
        "sanitize.field.names": "false",
        "offset.flush.interval.ms": 1000,
        "plugin.name": "pgoutput",
        "slot.name": "unused",
        "transforms.unlisted.type": "com.example.Anything",
    }
    assert stopped.adopt().stdout == usual


UNWRAP = {"transforms": "u", "transforms.u.type": "io.debezium.transforms.ExtractNewRecordState"}
DELETES = "transforms.u.delete.tombstone.handling.mode"


def keys_and_values(records):
    return [(record.key(), record.value()) for record in records]


@pytest.mark.parametrize(
    ("sent", "offset", "rest"),
    [
        pytest.param([*range(4)], {"event": 4, "row": 1}, 4, id="before a tombstone"),
        pytest.param([*range(8)], {"event": 6, "row": 2}, 8, id="before a row changes back"),
        pytest.param([*range(10)], {"event": 2, "row": 1}, 10, id="killed after sending more"),
        pytest.param([*range(10), 8, 9], {"event": 6, "row": 2}, 8, id="killed twice"),
    ],
)
def test_an_unwrapped_record_is_not_taken_for_an_equal_one(stopped, db, sent, offset, rest):
    for value in (0, 1, 0):
        db.sql(f"UPDATE t SET v = {value} WHERE id = 2")
    stopped.configure(UNWRAP | {DELETES: "rewrite-with-tombstone"})
    records = stopped.has_sent(*sent)
    assert records[1].value() == records[8].value() == records[10].value()
    stopped.has_stored(**offset)
    adopted = stopped.adopt()
    run_until_now(stopped.tailrace, db, adopted.stdout)
    expected = [records[number] for number in sent] + records[rest:]
    assert keys_and_values(stopped.kafka.records(stopped.topic)) == keys_and_values(expected)
    assert len(expected) == len(records) or "will be sent again" in adopted.stderr


def test_an_update_of_a_chosen_key_is_finished(stopped, db):
    stopped.configure({"message.key.columns": f"{db.name}.t:v"})
    records = stopped.has_sent(*range(6))
    stopped.has_stored(event=6, row=1)
    adopted = stopped.adopt().stdout
    assert '"owed.after.records": "2"' in adopted
    run_until_now(stopped.tailrace, db, adopted)
    assert [r.key() for r in stopped.kafka.records(stopped.topic)] == [r.key() for r in records]


def test_updates_of_a_chosen_key_are_known_after_a_kill(stopped):
    stopped.configure({"message.key.columns": ".*:v,id"})
    records = stopped.has_sent(*range(12))
    stopped.has_stored(event=2, row=1)
    seen, adopted = stopped.carry_on()
    assert len(seen) == len(records)
    assert "sent again" not in adopted.stderr


def test_the_records_tell_which_release_has_unwrapped_them(stopped):
    stopped.configure(UNWRAP)
    stopped.has_stored(event=2, row=1)
    stopped.adopt(expect=1).assert_error("no record to tell", fix=DELETES)
    stopped.has_sent(0)  # Without the headers of 3.2.
    stopped.has_stored(event=2, row=1)
    assert f'"{DELETES}": "drop"' in stopped.adopt().stdout


def test_a_transform_that_does_not_fit_a_table_is_refused(stopped, db):
    stopped.has_stored()
    router = "io.debezium.transforms.outbox.EventRouter"
    stopped.configure({"transforms": "o", "transforms.o.type": router})
    stopped.adopt(expect=1).assert_error(f"{db.name}.t", "aggregatetype", fix="predicate")


def test_a_masked_key_is_warned_of_and_stays_out_of_errors(stopped, db, kafka):
    db.sql("CREATE TABLE cards (pan VARCHAR(20) PRIMARY KEY, scan TEXT)")
    kafka.create_topic(stopped.connector.topic("cards"), max_message_bytes=20_000)
    stopped.has_stored()
    stopped.configure({f"column.mask.hash.MD5.with.salt.{PASSWORD}": ".*[.]pan"})
    adopted = stopped.adopt()
    assert "cards.pan is masked or left out only in values" in adopted.stderr
    stopped.tailrace.run("run", db.url(), adopted.stdout, expect=2).assert_error("'redacted'")
    db.sql(f"INSERT INTO cards VALUES ('{PASSWORD}', REPEAT('x', 30000))")
    statement = adopted.stdout.replace("redacted", '{"salt": "s"}')
    assert "too many" in stopped.tailrace.run("run", db.url(), statement, expect=3).stderr


def test_the_names_of_debezium_1(stopped, db):
    stopped.has_stored()
    settings = stopped.connector.settings
    settings["database.server.name"] = settings.pop("topic.prefix")
    settings["database.whitelist"] = settings.pop("database.include.list")
    assert f"FOR TABLE {db.name}.* INTO" in stopped.adopt().stdout


def test_a_login_by_token_is_taken_over(stopped, tailrace, kafka):
    stopped.has_stored()
    with Checker(kafka) as checker:
        login = {
            "bootstrap.servers": f"127.0.0.1:{kafka.ports['SASL_PLAINTEXT']}",
            "security.protocol": "SASL_PLAINTEXT",
            "sasl.mechanism": "OAUTHBEARER",
            "sasl.oauthbearer.token.endpoint.url": checker.token_url,
            "sasl.jaas.config": f'M required clientId={CLIENT_ID} clientSecret="{CLIENT_SECRET}";',
        }
        stopped.worker.settings |= login | {f"producer.{k}": value for k, value in login.items()}
        statement = stopped.adopt().stdout
        secret = quote(oidc(checker)["sasl_client_secret"])
        assert secret not in statement
        run_until_now(tailrace, stopped.db, statement.replace("redacted", secret))
    assert len(kafka.records(stopped.topic)) == len(RECORDS)


def test_the_rest_apis_json_and_a_login_to_kafka(stopped, tailrace, kafka, tmp_path):
    stopped.has_stored()
    login = {
        "bootstrap.servers": f"127.0.0.1:{kafka.ports['SASL_PLAINTEXT']}",
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.jaas.config": f'PlainLoginModule required username="root" password="{PASSWORD}";',
    }
    stopped.worker.settings |= login | {f"producer.{name}": value for name, value in login.items()}
    file = tmp_path / "connector.json"
    file.write_text(
        json.dumps(
            {"name": stopped.connector.prefix, "config": stopped.connector.settings, "tasks": []}
        )
    )
    adopted = tailrace.run("adopt", "debezium", file, "--worker", stopped.worker.save())
    assert "sasl_user=root&sasl_password=redacted" in adopted.stdout
    run_until_now(tailrace, stopped.db, adopted.stdout.replace("redacted", PASSWORD))
    assert len(kafka.records(stopped.topic)) == len(RECORDS)


@pytest.mark.servers("mariadb")
@pytest.mark.parametrize("comment", ["// ours", "# ours", "/*\n * ours\n */"])
def test_json_below_a_comment_is_not_taken_for_properties(stopped, tailrace, tmp_path, comment):
    file = tmp_path / "connector.json"
    file.write_text(f"{comment}\n\n{json.dumps(stopped.connector.settings, indent=2)}")
    run = tailrace.run("adopt", "debezium", file, "--worker", stopped.worker.save(), expect=2)
    run.assert_error("is not JSON", "line 1", fix="no comments")


def test_a_key_in_the_trust_store_is_not_printed(stopped, kafka, tmp_path):
    stopped.has_stored()
    certificate, key = (file.read_text() for file in kafka.authority.issue("client"))
    authority = kafka.authority.path.read_text()
    (tmp_path / "store.pem").write_text(key + certificate + authority)
    tls = {"bootstrap.servers": f"127.0.0.1:{kafka.ports['SSL']}", "security.protocol": "SSL"}
    for store in ("truststore", "keystore"):
        tls |= {f"ssl.{store}.type": "PEM", f"ssl.{store}.location": tmp_path / "store.pem"}
    stopped.worker.settings |= tls | {f"producer.{name}": value for name, value in tls.items()}
    statement = stopped.adopt().stdout
    shown = base64.b64decode(unquote(re.search("ca_cert=([^&]*)", statement)[1]))
    assert shown.decode() == certificate + authority
    assert "client_key=redacted" in statement


def test_a_damaged_offsets_file(stopped, kafka, tmp_path):
    stopped.worker = Worker(tmp_path, kafka)
    (tmp_path / "connect.offsets").write_bytes(b"\xac\xed\x00\x05sr\x00")
    stopped.adopt(expect=1).assert_error("connect.offsets")


def test_what_maxwell_does_and_we_would_not_is_named(tailrace, db, kafka, name, tmp_path):
    for setting, value in {
        "javascript": "filter.js",
        "encrypt": "data",
        "output_ddl": "true",
        "producer": "kinesis",
        "producer_partition_by": "random",
        "filter": "exclude: *.*.kind = test",
    }.items():
        peer = Maxwell(tmp_path, db, kafka, name + "maxwell", {setting: value})
        run = tailrace.run("adopt", "maxwell", peer.save(), expect=None).assert_error(setting)
        assert run.returncode != 0
        assert not run.stdout
