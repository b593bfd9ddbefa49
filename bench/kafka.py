"""A feed into Kafka, and a bare producer that sends the same records to the same broker."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import commands
from commands import Command, Output
from harness import wait_until
from harness.kafka import Kafka
from harness.registry import Registry
from measure import Sample, cpu_seconds, run_counted
from source import BenchError, Source, Workload, say

PRODUCER = commands.DRAIN.with_name("producer")
TOPIC = "orders"
WARMING_ROUNDS = 2
MANY_PARTITIONS = 64


@dataclass(frozen=True)
class KafkaRun:
    sample: Sample
    broker_cpu_seconds: float
    server_cpu_seconds: float


def _new_broker() -> Kafka:
    broker = Kafka(log_segment_delete_delay_ms=300, log_initial_task_delay_ms=0)
    # As in production, and unlike in the tests, it has its optimising compiler.
    broker.jvm_options = ["-XX:+UseSerialGC", "-Xms1g", "-Xmx1g"]
    return broker


class _Contest:
    """Each run gets an empty topic, which is read back afterwards. The first one's is kept."""

    def __init__(
        self, source: Source, workload: Workload, broker: Kafka, more_options: str = ""
    ) -> None:
        self._source = source
        self._workload = workload
        self._broker = broker
        self._records = broker.folder / "records"
        self._first_bytes: int | None = None
        options = f"updated, cursor = '{workload.since}'{more_options}"
        feed = commands.run_feed(source, workload, options, f"kafka://{broker.brokers}")
        self.feed = [*feed, "--until", workload.until]
        self.bare = self._producer("send", self._records)

    def run(self, arguments: list[str], partitions: int) -> KafkaRun:
        broker, pids = self._broker, (self._broker.pid, self._source.server.pid)
        broker.create_topic(TOPIC, partitions)
        before = [cpu_seconds(pid) for pid in pids]
        sample = run_counted(self._source, Command(arguments[0], arguments, Output.KEPT, 0))
        spent = [cpu_seconds(pid) - start for pid, start in zip(pids, before, strict=True)]
        self._check_topic(arguments[0])
        broker.delete_topic(TOPIC)
        wait_until(lambda: not list(broker.folder.glob(f"data/{TOPIC}-*")), "the topic to go")
        return KafkaRun(sample, *spent)

    def _producer(self, verb: str, file: Path) -> list[str]:
        return [str(PRODUCER), verb, self._broker.brokers, TOPIC, str(file)]

    def _check_topic(self, writer: str) -> None:
        file = self._records if self._first_bytes is None else Path(os.devnull)
        records, size = map(int, subprocess.check_output(self._producer("save", file)).split())
        self._first_bytes = self._first_bytes or size
        if (records, size) != (self._workload.changes, self._first_bytes):
            raise BenchError(
                f"{writer} delivered {records} records of {size} bytes, "
                f"not {self._workload.changes} of {self._first_bytes}"
            )


def measure_kafka(source: Source, workload: Workload, rounds: int) -> list[list[KafkaRun]]:
    """The runs of the bare producer, of the feed, and of the feed into MANY_PARTITIONS."""
    say(f"{source.label}: timing a feed into Kafka, and a bare producer")
    with _new_broker() as broker:
        contest = _Contest(source, workload, broker)
        bare: list[KafkaRun] = []
        feed: list[KafkaRun] = []
        turns = [(feed, contest.feed), (bare, contest.bare)]
        for _ in range(WARMING_ROUNDS + rounds):
            for runs, arguments in turns:
                runs.append(contest.run(arguments, 1))
            turns.reverse()
        spread = [
            contest.run(contest.feed, MANY_PARTITIONS) for _ in range(WARMING_ROUNDS + rounds)
        ]
    return [runs[WARMING_ROUNDS:] for runs in (bare, feed, spread)]


def measure_avro(source: Source, workload: Workload, rounds: int) -> list[list[KafkaRun]]:
    """The runs of a feed in JSON, and of one in Avro."""
    say(f"{source.label}: timing feeds into Kafka, in JSON and in Avro")
    all_runs: list[list[KafkaRun]] = [[], []]
    with _new_broker() as broker, Registry() as registry:
        formats = ("", f", format = avro, confluent_schema_registry = '{registry.url}'")
        contests = [_Contest(source, workload, broker, options) for options in formats]
        turns = list(zip(all_runs, contests, strict=True))
        for _ in range(WARMING_ROUNDS + rounds):
            for runs, contest in turns:
                runs.append(contest.run(contest.feed, 1))
            turns.reverse()
    return [runs[WARMING_ROUNDS:] for runs in all_runs]


def measure_kafka_against(
    source: Source, workload: Workload, rounds: int, other: Path
) -> list[list[Sample]]:
    """The samples of an `other` tailrace's feed, and of ours."""
    say(f"{source.label}: timing feeds into Kafka")
    samples: list[list[Sample]] = [[], []]
    with _new_broker() as broker:
        contest = _Contest(source, workload, broker)
        turns = [(samples[0], [str(other), *contest.feed[1:]]), (samples[1], contest.feed)]
        for _ in range(WARMING_ROUNDS + rounds):
            for its_samples, arguments in turns:
                its_samples.append(contest.run(arguments, 1).sample)
            turns.reverse()
    return [each[WARMING_ROUNDS:] for each in samples]
