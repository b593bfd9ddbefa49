"""Records that Kafka will never take: each pauses its feed, and `--skip` leaves out only those."""

import pytest

from feed.changefeed import assert_says
from feed.destinations import Folder
from kafka.clusters import writer_uri

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.xdist_group("kafka")]

LIMIT = 2000


def noise(size):
    """Hex digits, which no codec shrinks to under half."""
    return f"(SELECT GROUP_CONCAT(MD5(seq) SEPARATOR '') FROM seq_1_to_{size // 32})"


def insert(dogs, names):
    """One transaction."""
    dogs.sql("INSERT INTO dogs VALUES " + ", ".join(f"({i}, {name})" for i, name in names.items()))


def compress(feed, codec):
    feed.options.append(f"""kafka_sink_config = '{{"Compression": "{codec}"}}'""")


@pytest.fixture(autouse=True)
def long_names(dogs):
    dogs.sql("ALTER TABLE dogs MODIFY name LONGTEXT")


@pytest.mark.parametrize("codec", ["GZIP", "SNAPPY", "LZ4", "ZSTD"])
def test_a_record_is_measured_once_it_is_compressed(feed, dogs, out, codec):
    out.create(max_message_bytes=LIMIT)
    compress(feed, codec)
    feed.catch_up()
    insert(dogs, {3: "REPEAT('x', 20000)", 4: noise(9000), 5: "REPEAT('y', 9000)", 6: noise(1600)})
    paused = feed.catch_up(expect=3)
    assert_says(paused, f"{dogs.name}.dogs", "[4]", "max.message.bytes", "--skip")
    assert "has refused" not in paused.stderr
    assert_says(feed.catch_up("--skip"), "skipped", "[4]")
    assert out.ids() == [1, 2, 3, 5, 6]


def test_the_limit_is_the_brokers_to_the_byte(feed, dogs, out):
    out.create(max_message_bytes=LIMIT)
    feed.options.append("""extra_headers = '{"a": "b"}'""")
    feed.catch_up()
    insert(dogs, {size: f"REPEAT('x', {size})" for size in range(1880, 1900)})
    feed.catch_up(expect=3)
    assert "has refused" not in feed.catch_up("--skip").stderr
    last = out.records()[-1]
    assert len(last.value()) < 1899 + len('{"after": {"id": 1899, "name": ""}}')
    reports = []
    producer = out.cluster.producer()
    producer.produce(
        last.topic(),
        last.value() + b" ",
        last.key(),
        headers=last.headers(),
        on_delivery=lambda error, _: reports.append(error.name()),
    )
    producer.flush()
    assert reports == ["MSG_SIZE_TOO_LARGE"]


def test_a_topic_that_stores_records_uncompressed_measures_them_so(feed, dogs, out):
    out.create(max_message_bytes=LIMIT, compression_type="uncompressed")
    compress(feed, "ZSTD")
    insert(dogs, {3: "REPEAT('x', 9000)", 4: noise(1600)})
    assert_says(feed.catch_up(expect=3), "[3]")
    feed.catch_up("--skip")
    assert out.ids() == [1, 2, 4]


@pytest.mark.parametrize(
    ("codec", "delivery"),
    [("NONE", "exactly_once"), pytest.param("GZIP", "at_least_once", marks=pytest.mark.long)],
)
def test_a_limit_that_only_the_broker_knows_is_learned(feed, dogs, out, kafka, codec, delivery):
    out.create(max_message_bytes=LIMIT)
    kafka.allow("writer", "TRANSACTIONAL_ID", "tailrace-", "WRITE")
    log = out.create("log", cleanup_policy="compact")
    feed.uri = writer_uri(out, "WRITE", "READ", checkpoint_topic=log)
    compress(feed, codec)
    feed.options.append(f"delivery = '{delivery}'")
    feed.catch_up()
    fits = "REPEAT('x', 30000)" if codec == "GZIP" else "'x'"
    insert(dogs, {3: noise(1600), 4: noise(9000), 5: fits, 6: noise(6000), 7: noise(1600)})
    assert_says(feed.catch_up(expect=3), f"{dogs.name}.dogs", "[4]", "--skip")
    assert_says(feed.catch_up("--skip"), "skipped")
    ids = out.ids()
    assert (ids if delivery == "exactly_once" else sorted(set(ids))) == [1, 2, 3, 5, 7]


@pytest.mark.parametrize("may_describe", [True, False])
def test_a_compacted_topic_refuses_a_row_without_a_key(feed, dogs, out, may_describe):
    dogs.sql("CREATE TABLE log (n INT)")
    out.create("all", cleanup_policy="compact")
    described = ["DESCRIBE_CONFIGS"] * may_describe
    feed.uri = writer_uri(out, "WRITE", *described, topic_name="all")
    feed.tables = "TABLE dogs, log"
    feed.options += ["delivery = 'at_least_once'", "initial_scan = 'no'"]
    feed.catch_up()
    dogs.sql("BEGIN; INSERT INTO log VALUES (1); INSERT INTO dogs VALUES (3, 'x'); COMMIT")
    assert_says(feed.catch_up(expect=3), f"{dogs.name}.log", "is compacted", "--skip")
    feed.catch_up("--skip")
    assert set(out.ids("all")) == {3}


def test_a_record_that_only_the_broker_refuses_becomes_a_dead_letter(
    feed, dogs, out, kafka, tmp_path
):
    out.create(max_message_bytes=LIMIT)
    kafka.allow("writer", "TRANSACTIONAL_ID", "tailrace-", "WRITE")
    log = out.create("log", cleanup_policy="compact")
    feed.uri = writer_uri(out, "WRITE", "READ", checkpoint_topic=log)
    letters = Folder(tmp_path / "letters")
    compress(feed, "LZ4")
    feed.options.append(f"dead_letters = '{letters.uri()}'")
    feed.catch_up()
    insert(dogs, {3: "REPEAT('x', 30000)", 4: noise(9000), 5: "'x'"})
    feed.catch_up()
    assert out.ids() == [1, 2, 3, 5]
    assert len(letters.lines()) == 1
