"""dead_letters: each row that the sink refuses is there once and whole, and the others go on."""

import contextlib
import json
import os
import random
import signal
import threading

import pytest

from contract.kills import kill_at
from contract.sinks import Files, Kafka, Webhook
from feed.changefeed import Changefeed, assert_says
from feed.destinations import Folder
from harness.http_proxy import Answer
from harness.receiver import Receiver
from serve.jobs import Job

pytestmark = pytest.mark.servers("mariadb")

NO_TOPIC = b"\xff"
ROUTED = "topic_column = 'topic'"
NO_RETRIES = """webhook_sink_config = '{"Retry": {"Max": 0}}'"""
TABLE = "CREATE TABLE t (id INT PRIMARY KEY, v INT, topic VARBINARY(9), body LONGTEXT)"
SEED = int(os.environ.get("TAILRACE_SEEDS", "1").split("-")[0])


class Rig:
    """Each kind of sink refuses an odd row: Kafka for its size, the others for its topic."""

    def __init__(self, kind, db, tailrace, sink, letters):
        self.db, self.sink, self.letters = db, sink, letters
        self._body = "x" * (1_100_000 if kind == "kafka" else 10)
        self.option = f"dead_letters = '{letters.uri()}'"
        options = {
            "files": [ROUTED],
            "webhook": [NO_RETRIES],
        }
        self.feed = Changefeed(tailrace, db.url(), sink, options.get(kind, []), "TABLE t")
        self.feed.options.append(self.option)
        db.sql(TABLE)

    def row(self, key):
        topic, body = (NO_TOPIC, self._body) if key % 2 else (b"t", "")
        return {"id": key, "v": key, "topic": topic, "body": body}

    def insert(self, *keys):
        """In one transaction."""
        values = [value for key in keys for value in self.row(key).values()]
        self.db.sql("INSERT INTO t VALUES " + ", ".join(["(%s, %s, %s, %s)"] * len(keys)), values)

    def assert_delivered(self):
        keys = [key for (key,) in self.db.sql("SELECT id FROM t ORDER BY id")]
        refused = [self.row(key) | {"topic": "\\xff"} for key in keys if key % 2]
        assert self.letters.rows() == refused
        once = set if self.sink.may_repeat else list
        taken = [v for values in self.sink.history("t").values() for v in once(values)]
        assert sorted(taken) == [key for key in keys if key % 2 == 0]


@contextlib.contextmanager
def picky_webhook():
    with Receiver() as receiver:
        receiver.intercept = lambda it, take: Answer(422) if b"xxx" in it.body else take()
        yield Webhook(receiver)


KINDS = ["files", "webhook", pytest.param("kafka", marks=Kafka.marks)]


@pytest.fixture
def rig(request, db, tailrace, tmp_path):
    kind = getattr(request, "param", "files")
    sinks = {
        "files": lambda: Files.open(request.getfixturevalue),
        "webhook": picky_webhook,
        "kafka": lambda: Kafka.open(request.getfixturevalue),
    }
    letters = request.getfixturevalue("prefix") if kind == "webhook" else Folder(tmp_path / "dead")
    with sinks[kind]() as sink:
        made = Rig(kind, db, tailrace, sink, letters)
        yield made
        made.feed.assert_store_has_no_secret()
    if kind == "webhook":
        letters.bucket.expire_uploads()  # MinIO would list what the kills leave in other buckets.


@pytest.mark.parametrize("rig", KINDS, indirect=True)
def test_exactly_once_through_a_kill_at_each_step(rig):
    rig.insert(1, 2)
    assert_says(rig.feed.catch_up(), "1 row went to the dead letters")
    points = ["file-staged", "before-checkpoint", "after-checkpoint", "after-publish"]
    for number, point in enumerate(points, 1):
        rig.insert(number * 10, number * 10 + 1, number * 10 + 2)
        kill_at(rig.feed, point)
    rig.feed.catch_up()
    rig.assert_delivered()
    letter = rig.letters.messages()[0]
    assert {*letter} - {"before"} == {"after", "key", "topic", "updated", "refusal"}
    assert letter["topic"] == f"{rig.db.name}.t"
    assert any(cause in letter["refusal"] for cause in ("t.topic", "answers 422", "bytes"))


@pytest.mark.long
@pytest.mark.parametrize("rig", KINDS, indirect=True)
def test_exactly_once_through_random_kills(rig):
    print("seed", SEED)
    rng, keys = random.Random(SEED), iter(range(1, 10**6))
    rig.feed.catch_up()
    for _ in range(100):
        process = rig.feed.start().wait_for_stderr("streaming from")
        killer = threading.Timer(rng.uniform(0, 0.25), process.kill)
        killer.start()
        for _ in range(rng.randint(1, 3)):
            rig.insert(*(next(keys) for _ in range(rng.randint(1, 2))))
        process.wait(expect=-signal.SIGKILL)
    rig.feed.catch_up()
    rig.assert_delivered()


def test_it_answers_a_pause(rig):
    rig.feed.options.remove(rig.option)
    rig.feed.catch_up()
    rig.insert(1, 2)
    assert_says(rig.feed.catch_up(expect=3), "add dead_letters, for all such rows; then run again;")
    rig.feed.options.append(rig.option)
    rig.feed.catch_up()
    rig.assert_delivered()
    rig.letters.path.rename(rig.letters.path.with_name("taken-by-a-reader"))
    rig.feed.catch_up()
    assert rig.letters.rows() == []


def test_staged_letters_are_not_left_behind(rig, tmp_path):
    rig.feed.catch_up()
    rig.insert(1, 2)
    rig.db.sql("DELETE FROM t WHERE id = 2")
    kill_at(rig.feed, "after-checkpoint")
    rig.feed.options.remove(rig.option)
    assert_says(rig.feed.catch_up(expect=3), "dead letters are staged in", str(rig.letters.path))
    rig.feed.options.append(rig.option)
    (staged,) = rig.letters.leftovers()
    (rig.letters.path / staged).rename(tmp_path / "aside")
    assert_says(rig.feed.catch_up(expect=3), "is lost", "--skip")
    assert_says(rig.feed.catch_up("--skip"), "going on without")
    assert rig.sink.history() == {("t", 2): [2, None]}


def test_a_letter_shows_no_more_than_the_feed(db, tailrace, tmp_path):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, pin TEXT, email TEXT, token TEXT, day DATE)")
    db.sql("INSERT INTO t VALUES (1, 'hunter1', 'hunter2', 'hunter3', '2020-01-02')")
    letters = Folder(tmp_path / "dead")
    options = [
        f"dead_letters = '{letters.uri()}', exclude_columns = 't.pin'",
        "mask_columns = 't.email=null', envelope = 'debezium'",
        f"envelope_config = '{json.dumps({'column.exclude.list': '.*token'})}'",
        NO_RETRIES,
    ]
    with Receiver() as receiver:
        receiver.intercept = lambda *_: Answer(400)
        feed = Changefeed(tailrace, db.url(), receiver, options, "TABLE t")
        feed.catch_up()
        db.sql("ALTER TABLE t RENAME COLUMN token TO other; UPDATE t SET day = NULL")
        feed.catch_up()
    first, second = ({"day": day, "email": None, "id": 1} for day in ("2020-01-02", None))
    images = [(each["before"], each["after"]) for each in letters.messages()]
    assert images == [(None, first), (first, second)]


def test_a_wrong_login_at_a_webhook_is_no_rows_fault(dogs, tailrace, tmp_path):
    letters = Folder(tmp_path / "dead")
    options = [
        f"dead_letters = '{letters.uri()}'",
        NO_RETRIES,
    ]
    with Receiver() as receiver:
        receiver.intercept = lambda *_: Answer(401)
        assert_says(Changefeed(tailrace, dogs.url(), receiver, options).catch_up(expect=3), "401")
    assert letters.names() == []


def test_under_serve(db, serve, tmp_path):
    db.sql(f"{TABLE}; INSERT INTO t VALUES (1, 1, x'ff', '')")
    serving = serve(db.url())
    create = "CREATE CHANGEFEED FOR t INTO 'nodelocal://1/out' WITH dead_letters = '{}'"
    assert "outside this server's" in serving.refusal(create.format("file:///elsewhere"))
    unlisted = "s3://b?AUTH=implicit&AWS_ENDPOINT=https://s3.example"
    assert "implicit_auth_endpoints" in serving.refusal(create.format(unlisted))
    serving.sql("CREATE EXTERNAL CONNECTION dead AS 'nodelocal://1/dead'")
    job = Job(serving, "t", ROUTED, "dead_letters = 'external://dead'")
    serving.wait_for_job(job.id, lambda shown: shown["dead_letters"] == 1)
    assert Folder(serving.io_dir / "dead").ids() == [1]
    assert f"job {job.id} uses dead" in serving.refusal("DROP EXTERNAL CONNECTION dead")
