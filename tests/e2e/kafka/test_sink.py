"""What a changefeed puts into Kafka, and how it ends up there once."""

import json
import shutil
import signal

import pytest

from feed.changefeed import QUICK, add_dogs, assert_says, fill
from harness import PASSWORD
from kafka.clusters import Topics, encoded
from tail.certificates import Authority

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.xdist_group("kafka")]

SASL = {"sasl_enabled": "true", "sasl_user": "root", "sasl_password": PASSWORD}


def test_keys_and_values_are_cockroachdbs_and_a_rerun_adds_only_what_is_new(feed, dogs, out):
    feed.catch_up()
    dogs.sql("UPDATE dogs SET name = 'Carl II' WHERE id = 2; DELETE FROM dogs WHERE id = 1")
    feed.catch_up()
    assert out.pairs() == [
        (b"[1]", b'{"after": {"id": 1, "name": "Petee H"}}'),
        (b"[2]", b'{"after": {"id": 2, "name": "Carl"}}'),
        (b"[2]", b'{"after": {"id": 2, "name": "Carl II"}}'),
        (b"[1]", b'{"after": null}'),
    ]
    assert not any(record.headers() for record in out.records())


@pytest.mark.parametrize(
    ("envelope", "value"), [("row", b'{"id": 3, "name": "dog 3"}'), ("key_only", None)]
)
def test_a_delete_is_a_tombstone_in_envelopes_without_after(feed, dogs, out, envelope, value):
    feed.options += [f"envelope = '{envelope}'", "initial_scan = 'no'"]
    feed.catch_up()
    add_dogs(dogs, 3)
    dogs.sql("DELETE FROM dogs WHERE id = 3")
    feed.catch_up()
    assert out.pairs() == [(b"[3]", value), (b"[3]", None)]


def test_partitions_are_cockroachdbs_and_keyless_rows_share_one(feed, dogs, out):
    dogs.sql("""
        CREATE TABLE rides (city VARCHAR(9), n INT, PRIMARY KEY (city, n));
        CREATE TABLE log (n INT)""")
    for topic in ("dogs", "rides", "log"):
        out.create(topic, 12)
    feed.tables = "TABLE dogs, rides, log"
    feed.options.append("initial_scan = 'no'")
    feed.catch_up()
    dogs.sql("INSERT INTO log VALUES (3), (1), (2); INSERT INTO rides VALUES ('rome', 7)")
    dogs.sql("DELETE FROM dogs")
    feed.catch_up()
    placed = {r.key(): r.partition() for r in out.records() + out.records("rides")}
    assert placed == {b"[1]": 4, b"[2]": 7, b'["rome", 7]': 3}
    assert out.pairs("log") == [(None, b'{"after": {"n": %d}}' % n) for n in (3, 1, 2)]
    assert len({record.partition() for record in out.records("log")}) == 1


def test_murmur2_places_keys_as_javas_client_does(feed, dogs, out, kafka):
    fill(dogs, "many", 1100)
    out.create("many", 7)
    feed.tables = "TABLE many"
    feed.options.append("partition_alg = 'murmur2'")
    feed.catch_up()
    placed = {record.key(): record.partition() for record in out.records("many")}
    producer, twin = kafka.producer(), out.create("twin", 7)
    for key in placed:
        producer.produce(twin, b"", key)
    producer.flush()
    assert len(placed) == 1100
    assert placed == {record.key(): record.partition() for record in out.records("twin")}


def test_topic_names_are_escaped_or_given(feed, dogs, out):
    fill(dogs, "`a bé`", 1)
    feed.tables = "TABLE dogs, `a bé`"
    feed.catch_up()
    assert out.names() == ["a_u0020_b_u00e9_", "dogs"]
    feed.uri = out.uri(topic_name="all")
    feed.catch_up()
    assert sorted(out.ids("all")) == [1, 1, 2]


def test_tables_whose_names_are_cut_to_one_topic_pause_the_feed(feed, dogs, out):
    first, second = ("é" * 40 + end for end in "ab")
    fill(dogs, first, 1)
    fill(dogs, second, 1)
    feed.tables = f"TABLE `{first}`, `{second}`"
    feed.catch_up(expect=3).assert_error(first, second, "share the topic", fix="topic_name")


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_resolved_reaches_every_partition_after_the_rows_it_covers(feed, dogs, out, delivery):
    fill(dogs, "cats", 1)
    out.create("dogs", 3)
    out.create("cats", 2)
    feed.tables = "TABLE dogs, cats"
    feed.options += ["resolved", "updated", f"delivery = '{delivery}'"]
    feed.catch_up()
    add_dogs(dogs, 3, 4, 5)
    feed.catch_up()
    assert sorted(out.ids()) == [1, 2, 3, 4, 5]
    for topic, count in (("dogs", 3), ("cats", 2)):
        records = out.records(topic)
        for partition in range(count):
            own = [record for record in records if record.partition() == partition]
            resolved = ""
            for record in own:
                message = json.loads(record.value())
                assert (record.key() is None) == ("resolved" in message)
                assert message.get("updated", "~") > resolved
                resolved = message.get("resolved", resolved)
            assert own[-1].key() is None


def test_headers_and_the_producers_settings(feed, out):
    config = {"Flush": {"Messages": 1, "Frequency": "10ms"}, "Compression": "ZSTD", "ClientID": "x"}
    feed.options += [
        f"""extra_headers = '{{"team": "pets", "token": "{PASSWORD}"}}'""",
        f"kafka_sink_config = '{json.dumps(config)}'",
    ]
    feed.catch_up()
    headers = [("team", b"pets"), ("token", PASSWORD.encode())]
    assert [record.headers() for record in out.records()] == [headers, headers]
    feed.assert_store_has_no_secret()
    segment = next(out.cluster.folder.glob(f"data/{out.prefix}dogs-0/*.log")).read_bytes()
    assert int.from_bytes(segment[57:61]) == 1  # The first batch's count of records.


@pytest.mark.parametrize(("codec", "level"), [("GZIP", -2), ("LZ4", 131072)])
def test_cockroachdbs_levels_of_compression_are_taken(feed, out, codec, level):
    config = {"Flush": {"MaxBytes": 100_000}, "Compression": codec, "CompressionLevel": level}
    feed.options.append(f"kafka_sink_config = '{json.dumps(config)}'")
    feed.catch_up()
    assert out.ids() == [1, 2]


def test_fewer_acks_need_at_least_once_which_uses_no_transactions(feed, dogs, out):
    feed.options.append("""kafka_sink_config = '{"RequiredAcks": "ONE"}'""")
    assert_says(feed.catch_up(), "notice: RequiredAcks has no effect", "at_least_once")
    assert b"kafka-notes" in feed.sink_notes()
    feed.options.append("delivery = 'at_least_once'")
    add_dogs(dogs, 3)
    assert "notice" not in feed.catch_up().stderr
    assert out.ids() == [1, 2, 3]
    assert b"kafka-notes" not in feed.sink_notes()


@pytest.mark.parametrize("point", ["before-checkpoint", "after-checkpoint"])
def test_a_kill_beside_the_commit_repeats_nothing(feed, dogs, out, point):
    feed.catch_up()
    add_dogs(dogs, 3)
    feed.catch_up(env={"TAILRACE_CRASH_AT": point}, expect=-signal.SIGKILL)
    add_dogs(dogs, 4)
    feed.catch_up()
    assert out.ids() == [1, 2, 3, 4]
    aborted = [3] if point == "before-checkpoint" else []
    assert out.ids(isolation_level="read_uncommitted") == [1, 2, *aborted, 3, 4]


def test_a_process_with_a_copy_of_the_store_fences_the_first(feed, dogs, out):
    feed.catch_up()
    copy = shutil.copy(feed.store, feed.store.with_name("copy.db"))
    stale = feed.start()
    add_dogs(dogs, 3)
    feed.wait_for_lines(stale, 3)
    stale.popen.send_signal(signal.SIGSTOP)
    add_dogs(dogs, 4)
    feed.store = copy
    feed.catch_up()
    stale.popen.send_signal(signal.SIGCONT)
    stale.wait(3).assert_error("has fenced this one")
    assert out.ids() == [1, 2, 3, 4]


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
@pytest.mark.parametrize("is_scanned", [True, False])
def test_records_of_every_size_arrive_once_and_in_order(feed, dogs, out, delivery, is_scanned):
    out.create(max_message_bytes=4_000_000)
    dogs.sql("DELETE FROM dogs; ALTER TABLE dogs MODIFY name LONGTEXT")
    feed.options.append(f"delivery = '{delivery}'")
    if not is_scanned:
        feed.catch_up()
    sizes = [1, *range(32_700, 32_770), 2, 20_000, 20_000, 3, 3_000_000, 4, *[900_000] * 12, 5]
    rows = (f"({i}, REPEAT('x', {size}))" for i, size in enumerate(sizes))
    dogs.sql("INSERT INTO dogs VALUES " + ", ".join(rows))
    feed.catch_up()
    arrived = [json.loads(line)["after"] for line in out.lines()]
    assert [(row["id"], len(row["name"])) for row in arrived] == list(enumerate(sizes))


def test_more_records_than_the_client_queues_keep_their_order(feed, dogs, out):
    out.create(partitions=16)
    feed.options[:] = ["min_checkpoint_frequency = '10s'"]
    feed.catch_up()
    dogs.sql("INSERT INTO dogs SELECT seq, 'x' FROM seq_3_to_250000")
    feed.catch_up()
    placed = [(record.partition(), json.loads(record.key())[0]) for record in out.records()]
    assert placed == sorted(placed)
    assert sorted(number for _, number in placed) == list(range(1, 250_001))


def test_a_record_that_is_too_large_pauses_until_it_fits_or_is_skipped(feed, dogs, out, kafka):
    topic = out.create(max_message_bytes=2000)
    dogs.sql("ALTER TABLE dogs MODIFY name TEXT")
    feed.catch_up()
    sizes = {3: 1500, 4: 1500, 5: 3000, 6: 1, 7: 9000, 8: 1}
    for ids in ((3, 4, 5), (6, 7, 8)):
        dogs.sql("INSERT INTO dogs VALUES " + ",".join(f"({i}, '{'x' * sizes[i]}')" for i in ids))
    assert_says(feed.catch_up(expect=3), f"{dogs.name}.dogs", "[5]", "max.message.bytes", topic)
    assert out.ids() == [1, 2, 3, 4]

    kafka.alter(topic, max_message_bytes=5000)
    assert_says(feed.catch_up(expect=3), "[7]")
    feed.catch_up("--skip")
    assert out.ids() == [1, 2, 3, 4, 5, 6, 8]


def test_a_scanned_row_that_is_too_large_pauses_too(feed, dogs, out):
    out.create(max_message_bytes=2000)
    dogs.sql("ALTER TABLE dogs MODIFY name TEXT; INSERT INTO dogs VALUES (3, REPEAT('x', 3000))")
    assert_says(feed.catch_up(expect=3), f"{dogs.name}.dogs", "[3]", "max.message.bytes")
    dogs.sql("UPDATE dogs SET name = 'short' WHERE id = 3")
    feed.catch_up()
    assert sorted(set(out.ids())) == [1, 2, 3]
    assert out.ids().count(1) == 1


def test_a_skip_in_a_scan_leaves_out_only_the_refused_rows(feed, dogs, out):
    out.create(max_message_bytes=2000)
    dogs.sql("ALTER TABLE dogs MODIFY name TEXT; INSERT INTO dogs VALUES (0, REPEAT('x', 3000))")
    feed.catch_up(expect=3)
    assert_says(feed.catch_up("--skip"), "skipped", "[0]")
    assert out.ids() == [1, 2]


def test_other_brokers_resume_the_feed_unless_they_are_another_cluster(
    feed, dogs, out, kafka, old_kafka, closed_port
):
    feed.catch_up()
    add_dogs(dogs, 3)
    first = feed.uri
    feed.uri = first.replace(kafka.brokers, f"{kafka.brokers},127.0.0.1:{closed_port}")
    feed.catch_up()
    assert feed.uri != first
    assert out.ids() == [1, 2, 3]
    feed.uri = first.replace(kafka.brokers, old_kafka.brokers)
    feed.catch_up(expect=3).assert_error("is not the cluster", fix="--rescan")


def test_a_compacted_topic_refuses_resolved_messages_with_a_reason(feed, out):
    out.create(cleanup_policy="compact")
    feed.options.append("resolved")
    feed.catch_up(expect=3).assert_error(f"{out.prefix}dogs", fix="compacted")


@pytest.mark.parametrize(
    ("listener", "mechanism"),
    [
        ("SASL_PLAINTEXT", "PLAIN"),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256"),
        ("SASL_SSL", "SCRAM-SHA-512"),
    ],
)
def test_sasl(feed, old_kafka, name, listener, mechanism):
    out = Topics(old_kafka, name)
    out.create()
    tls = {"tls_enabled": "true", "ca_cert": encoded(old_kafka.authority.path)}
    login = SASL | {"sasl_mechanism": mechanism} | (tls if listener == "SASL_SSL" else {})
    feed.uri = out.uri(old_kafka.ports[listener], **login)
    feed.catch_up()
    assert out.ids() == [1, 2]
    feed.assert_store_has_no_secret()


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_scram_on_kafka_4(feed, out, kafka, mechanism):
    feed.uri = out.uri(kafka.ports["SASL_PLAINTEXT"], **SASL, sasl_mechanism=mechanism)
    feed.catch_up()
    assert out.ids() == [1, 2]


def test_a_wrong_password_fails_at_once(feed, out, kafka):
    feed.uri = out.uri(kafka.ports["SASL_PLAINTEXT"], **SASL | {"sasl_password": PASSWORD + "x"})
    feed.catch_up(expect=1).assert_error("uthentication", fix="password")


def test_tls_checks_the_broker_and_shows_a_certificate(feed, out, kafka, tmp_path):
    certificate, key = kafka.authority.issue("client")
    own = {"tls_enabled": "true", "client_cert": encoded(certificate), "client_key": encoded(key)}
    stranger = encoded(Authority(tmp_path, "stranger").path)
    feed.uri = out.uri(kafka.ports["SSL"], **own, ca_cert=stranger)
    feed.catch_up(expect=1).assert_error("certificate verify failed", fix="authority")
    for trust in ({"insecure_tls_skip_verify": "true"}, {"ca_cert": encoded(kafka.authority.path)}):
        feed.uri = out.uri(kafka.ports["SSL"], **own, **trust)
        assert encoded(key)[40:80] not in feed.catch_up().stderr
    assert out.ids() == [1, 2]
    assert encoded(key)[40:80].encode() not in feed.store.read_bytes()


def test_the_documented_acls_are_enough(feed, dogs, out, kafka):
    feed.uri = out.uri(kafka.ports["SASL_PLAINTEXT"], **SASL | {"sasl_user": "feeder"})
    assert feed.catch_up(expect=None).assert_error("uthoriz", fix="ACLs").returncode
    kafka.allow("feeder", "TOPIC", out.prefix, "CREATE", "WRITE", "DESCRIBE_CONFIGS")
    kafka.allow("feeder", "TOPIC", "_tailrace_", "CREATE", "WRITE", "READ", "DESCRIBE_CONFIGS")
    kafka.allow("feeder", "TRANSACTIONAL_ID", "tailrace-", "WRITE")
    feed.catch_up()
    add_dogs(dogs, 3)
    feed.catch_up()
    assert out.ids() == [1, 2, 3]


def test_brokers_that_are_down_fail_a_new_feed(feed, out, closed_port):
    feed.uri = out.uri(closed_port)
    feed.catch_up(expect=1).assert_error(closed_port, "refused", fix="brokers are up")


def test_a_served_job_is_shown_altered_and_canceled(serve, dogs, out, kafka):
    fill(dogs, "`my cats`", 2)
    serving = serve(dogs.url())
    uri = out.uri(kafka.ports["SASL_PLAINTEXT"], **SASL)
    job = serving.create(f"CREATE CHANGEFEED FOR TABLE dogs INTO '{uri}' WITH {QUICK}")
    serving.process.wait_for(lambda: out.ids() == [1, 2], "the scan")

    serving.sql(f"PAUSE JOB {job}")
    serving.wait_for_status(job, "paused")
    add_dogs(dogs, 3)
    serving.sql(f"ALTER CHANGEFEED {job} ADD `my cats` WITH initial_scan SET diff")
    serving.sql(f"RESUME JOB {job}")
    serving.process.wait_for(lambda: out.ids("my_u0020_cats") == [1, 2], "the added table")
    serving.process.wait_for(lambda: out.ids() == [1, 2, 3], "the change")
    assert out.lines()[-1] == b'{"after": {"id": 3, "name": "dog 3"}, "before": null}'
    (shown,) = serving.sql(f"SHOW CHANGEFEED JOB {job}")
    assert shown["topics"] == f"{out.prefix}dogs,{out.prefix}my_u0020_cats"
    assert "sasl_password=redacted" in shown["sink_uri"]

    serving.sql(f"PAUSE JOB {job}")
    serving.wait_for_status(job, "paused")
    elsewhere = Topics(kafka, out.prefix + "new-")
    serving.sql(f"ALTER CHANGEFEED {job} SET sink = '{elsewhere.uri()}'")
    serving.sql(f"RESUME JOB {job}")
    add_dogs(dogs, 4)
    serving.process.wait_for(lambda: elsewhere.ids() == [4], "the change in the new place")

    serving.sql(f"CANCEL JOB {job}")
    serving.wait_for_status(job, "canceled")
    assert out.ids() == [1, 2, 3]
