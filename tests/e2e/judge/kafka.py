"""Kafka as a sink under test, read by a consumer of committed records, and its own faults."""

import collections
import contextlib
import itertools
import json
import random
import shutil
import signal
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, IsolationLevel, TopicPartition
from confluent_kafka.admin import OffsetSpec

from harness import wait_until
from harness.kafka import Kafka
from judge import faults
from judge.evidence import Message
from judge.promises import EXACTLY_ONCE, RESOLVED, Breach
from judge.sink import SinkUnderTest


class KafkaSink(SinkUnderTest):
    """What goes to several partitions is polled as one message, once the last of them has it."""

    foreign_options = ("compression",)
    crash_points = (
        ["before-checkpoint"],
        ["before-checkpoint", "during-recovery"],
        ["after-checkpoint"],
        ["after-checkpoint", "during-recovery"],
        ["after-checkpoint", "before-checkpoint", "after-checkpoint"],
    )

    def __init__(self, _folder, seed):
        config = {"Compression": random.Random(f"sink {seed}").choice(["NONE", "LZ4"])}
        self.options = ["key_in_value", f"kafka_sink_config = '{json.dumps(config)}'"]
        self._query = ""
        self._copies = collections.Counter()
        self._unpolled = []

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self._start_brokers(stack)
            self._counts = self._make_topics()
            self._records = {(t, n): [] for t, count in self._counts.items() for n in range(count)}
            self._consumer = self.broker.consumer(
                fetch_wait_max_ms=100,
                reconnect_backoff_max_ms=500,
                fetch_error_backoff_ms=100,
                topic_metadata_refresh_interval_ms=500,
            )
            stack.callback(self._consumer.close)
            self._consumer.assign(
                [TopicPartition(*each, OFFSET_BEGINNING) for each in self._records]
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)

    def _start_brokers(self, stack):
        self.broker = stack.enter_context(Kafka())

    def _make_topics(self):
        """Returns how many partitions each has, or will have."""
        counts = dict(zip(dict(self.keys), itertools.cycle((3, 2, 1))))
        for topic, count in counts.items():
            self.broker.create_topic(topic, count)
        return counts

    @property
    def uri(self):
        return f"kafka://{self.broker.brokers}{self._query}"

    def retune(self):
        self._query = "" if self._query else "?tls_enabled=false"

    def poll(self):
        self._consume()
        new, self._unpolled = self._unpolled, []
        return new

    def settle(self):
        asked = {TopicPartition(*each): OffsetSpec.latest() for each in self._records}
        ends = self.broker.admin.list_offsets(
            asked, isolation_level=IsolationLevel.READ_UNCOMMITTED
        )

        def has_read_all():
            self._consume()
            positions = self._consumer.position(list(ends))
            return all(at.offset >= ends[at].result().offset for at in positions)

        wait_until(has_read_all, "the feed's last transaction to be readable")

    def in_order(self, messages):
        return sorted(messages, key=lambda message: message.rank)

    def breaches(self):
        return partitions_are_in_order(self._records)

    def _consume(self):
        while records := self._consumer.consume(10_000, 0):
            for record in (record for record in records if not record.error()):
                self._take(
                    record.topic(), record.partition(), record.key(), record.value().decode()
                )

    def _take(self, topic, partition, key, line):
        self._records[topic, partition].append((key, line))
        copies = 1 if key else self._counts[topic]
        if line.startswith('{"resolved"'):
            topic, copies = None, len(self._records)
        self._copies[topic, line] += 1
        if self._copies[topic, line] % copies == 0:
            self._unpolled.append((topic, line))


def partitions_are_in_order(records):
    """`records` has the key and the value of each, by topic and partition."""
    homes, shared = {}, {}
    for (topic, number), pairs in records.items():
        place = f"{topic}/{number}"
        messages = [Message(topic, line) for _, line in pairs]
        for earlier, later in itertools.pairwise(messages):
            if later.rank < earlier.rank:
                promise = RESOLVED if earlier.is_resolved else EXACTLY_ONCE
                yield Breach(promise, f"in {place}, {earlier} is followed by {later}")
        for (key, _), message in zip(pairs, messages, strict=True):
            if (key and tuple(json.loads(key))) != message.key:
                yield Breach(EXACTLY_ONCE, f"the record's key is {key}: {message}")
            if key and homes.setdefault((topic, key), place) != place:
                yield Breach(EXACTLY_ONCE, f"{key} is in {homes[topic, key]} and in {place}")
        keyless = [message.line for message in messages if not message.key]
        if shared.setdefault(topic, keyless) != keyless:
            yield Breach(EXACTLY_ONCE, f"{place} has other DDL, markers or resolved than the rest")


def _restart_broker(trial, end):
    @contextlib.contextmanager
    def down():
        end()
        yield
        trial.sink.broker.start()

    faults.outage(trial, down)
    trial.wait_for_delivery()


def kill_broker(trial):
    _restart_broker(trial, trial.sink.broker.kill)


def stop_broker(trial):
    _restart_broker(trial, trial.sink.broker.stop)


def fence_stale_process(trial):
    """One that was fenced with nothing to send may take the job back; then this tries again."""
    for _ in range(10):
        if _is_stale_process_fenced(trial):
            return
    raise AssertionError("the stale process kept the job every time")


def _is_stale_process_fenced(trial):
    """Freezes the feed, and wakes it once another has gone on from a copy of its store."""
    trial.wait_for_delivery()
    trial.linger(0.1)
    stale, old_store = trial.process, trial.host.store
    stale.popen.send_signal(signal.SIGSTOP)
    stale.wait_for(lambda: _is_frozen(stale), "it is frozen")
    trial.tally["copied stores"] += 1
    new_store = trial.host.store = old_store.with_name(f"copy{trial.tally['copied stores']}.db")
    for suffix in ("", "-wal", "-journal"):
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(f"{old_store}{suffix}", f"{new_store}{suffix}")
    fresh = trial.start()
    trial.wait_for_delivery()
    trial.linger(0.6, least_seconds=0.3)
    stale.popen.send_signal(signal.SIGCONT)
    loser = wait_until(
        lambda: next((each for each in (stale, fresh) if each.returncode is not None), None),
        lambda: f"the end of {stale} or {fresh}",
    )
    assert "Kafka has fenced this one" in loser.wait(3).stderr, loser
    if loser is fresh:
        trial.process, trial.host.store = stale, old_store
    return loser is stale


def _is_frozen(process):
    threads = Path(f"/proc/{process.popen.pid}/task").glob("*/status")
    return all("T (stopped)" in status.read_text() for status in threads)
