"""What `adopt` makes of a connector's settings, its logins and its files."""

import base64
import json
import re
from urllib.parse import quote, unquote

import pytest

from harness import PASSWORD
from harness.identity import CLIENT_ID, CLIENT_SECRET
from kafka.connectors import Maxwell, Worker, run_until_now
from kafka.stopped import RECORDS
from kafka.tokens import Checker, oidc

pytestmark = [pytest.mark.xdist_group("kafka"), pytest.mark.servers("mariadb")]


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
