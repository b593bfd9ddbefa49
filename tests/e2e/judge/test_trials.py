"""Every sink before the judge. TAILRACE_SEED=N tries other faults and writes."""

import functools
import os

import pytest

from judge import faults
from judge.hosts import Run, Serve
from judge.kafka import KafkaSink, fence_stale_process, kill_broker, stop_broker
from judge.managed_kafka import ManagedKafkaSink, ThreeBrokerSink, rolling_restart
from judge.promises import assert_kept
from judge.statements import EVERY_STATEMENT, rescan
from judge.storage import FileSink, S3Sink
from judge.trial import Trial, default_settings
from judge.webhook import WebhookSink

SINKS = {"file": FileSink, "s3": S3Sink, "kafka": KafkaSink, "webhook": WebhookSink}
SINKS |= {"managed-kafka": ManagedKafkaSink, "three-kafkas": ThreeBrokerSink}
HOSTS = {"run": Run, "serve": Serve}
STATEMENTS = {"run": [], "serve": EVERY_STATEMENT}
SEED = os.environ.get("TAILRACE_SEED", "1")
SLOW_SCAN_RATE = 100
# Updates move rows in and out, and the source must say how it compares letters.
PREDICATE = "{0}amount BETWEEN -40 AND 700.5 AND LEFT({0}note, 1) IN ('E', 'F')"


@pytest.fixture
def metadata():
    """Unless a test has it as a parameter."""
    return "default"


@pytest.fixture
def policy(sink):
    """Likewise. A webhook may repeat a scan's markers, so a second scan could not be told."""
    return "nobackfill" if sink == "webhook" else None


@pytest.fixture
def trial(host, sink, kind, mode, metadata, policy, tailrace, tmp_path):
    seed = f"{SEED} {sink} {kind} {mode}"
    print("TAILRACE_SEED =", SEED)
    options = default_settings(kind, mode) if metadata == "default" else []
    into = SINKS[sink](tmp_path, seed)
    trial = Trial(tailrace, kind, mode, into, seed, host=HOSTS[host], server_options=options)
    if policy:
        trial.feeds[0].options["schema_change_policy"] = policy
    return trial


def judge(trial, during_scan, after_scan):
    with trial:
        trial.feeds[0].options["scan_rate"] = SLOW_SCAN_RATE
        trial.create_feed()
        with trial.writers:
            during_scan(trial)
            trial.host.unset("scan_rate")
            trial.wait_for(lambda: not trial.is_scanning, "the end of the scan")
            after_scan(trial)
        trial.finish()
        assert_kept(trial.breaches())
    print(dict(sorted(trial.tally.items())))


@pytest.mark.parametrize("host", ["run"])
@pytest.mark.parametrize(
    ("sink", "kind", "mode", "metadata", "policy"),
    [
        ("file", "mariadb", "file", "default", None),
        ("file", "mysql-8.4", "gtid", "default", None),
        ("s3", "mariadb", "gtid", "full", None),
        ("s3", "mysql-8.4", "file", "default", "nobackfill"),
    ],
)
def test_a_few_of_each_fault(trial):
    early = [faults.hold_commits, faults.alter]
    late = [faults.restart_source, faults.alter_while_dead]
    judge(
        trial,
        functools.partial(faults.strike, kills=2, share=0.4, also=early),
        functools.partial(faults.strike, kills=1, share=0.6, also=late),
    )
    assert trial.tally["hold_commits in the scan"]


@pytest.mark.parametrize(("host", "sink", "kind", "mode"), [("run", "file", "mysql-8.4", "file")])
def test_a_few_faults_with_a_predicate(trial):
    trial.choose_rows(PREDICATE)
    judge(
        trial,
        functools.partial(faults.strike, kills=2, share=0.4, also=[faults.alter]),
        functools.partial(faults.strike, kills=1, share=0.4, also=[faults.restart_source]),
    )
    assert trial.tally["kills in the scan"]


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("host", "sink", "mode"),
    [
        ("run", "file", "file"),
        ("serve", "s3", "gtid"),
        ("run", "kafka", "gtid"),
        ("run", "webhook", "file"),
    ],
)
def test_200_kills_with_a_predicate(host, trial):
    """Twenty-five or more for each server and sink."""
    trial.choose_rows(PREDICATE)
    slow = [faults.restart_source, faults.hold_commits, *STATEMENTS[host]]
    judge(
        trial,
        functools.partial(faults.strike, kills=10, also=slow),
        functools.partial(faults.strike, kills=15, also=slow),
    )
    assert trial.tally["kills"] >= 25


@pytest.mark.parametrize("host", ["serve"])
@pytest.mark.parametrize(
    ("sink", "kind", "mode"), [("file", "mariadb", "gtid"), ("s3", "mysql-8.4", "file")]
)
def test_each_statement_among_a_few_faults(trial):
    statements = trial.rng.sample(EVERY_STATEMENT, len(EVERY_STATEMENT))
    late = [*statements[2:], rescan, faults.alter_while_dead]
    judge(
        trial,
        functools.partial(faults.strike, kills=1, share=0.2, also=statements[:2]),
        functools.partial(faults.strike, kills=1, share=0.3, also=late),
    )
    assert trial.tally["rescan"] > trial.tally["rescan in the scan"]


@pytest.mark.parametrize(
    ("host", "sink", "kind", "mode"), [("run", "managed-kafka", "mariadb", "file")]
)
def test_a_few_faults_of_kafka(trial):
    judge(
        trial,
        functools.partial(faults.strike, kills=2, share=0.3, also=[fence_stale_process]),
        functools.partial(faults.strike, kills=2, share=0.5, also=[kill_broker]),
    )
    assert trial.tally["fence_stale_process"] == trial.tally["kill_broker"] == 1


@pytest.mark.long
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("sink", ["three-kafkas"])
@pytest.mark.parametrize(
    ("host", "kind", "mode"), [("run", "mariadb", "gtid"), ("serve", "mysql-8.4", "file")]
)
def test_50_kills_on_three_brokers_through_rolling_restarts(trial):
    judge(
        trial,
        functools.partial(faults.strike, kills=15, also=[rolling_restart]),
        functools.partial(faults.strike, kills=25, also=[rolling_restart]),
    )
    assert trial.tally["kills"] >= 50
    assert len(trial.sink.identity.tokens) > trial.tally["kills"]


@pytest.mark.parametrize(("host", "sink", "kind", "mode"), [("run", "webhook", "mariadb", "gtid")])
def test_a_few_faults_of_a_webhook(trial):
    judge(
        trial,
        functools.partial(faults.strike, kills=2, share=0.4),
        functools.partial(faults.strike, kills=2, share=0.6),
    )
    assert trial.sink.repeats


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("mode", ["file", "gtid"])
@pytest.mark.parametrize(("sink", "metadata"), [("file", "default"), ("s3", "full")])
@pytest.mark.parametrize("host", HOSTS)
def test_200_kills_a_sink(host, trial):
    """Fifty or more for each server and mode."""

    def spilling_transaction(trial):
        faults.large_transaction(trial, note_bytes=12_000)

    slow = [faults.restart_source, faults.hang_connections, faults.hold_commits]
    slow += STATEMENTS[host] * 2
    judge(
        trial,
        functools.partial(faults.strike, kills=15, also=slow),
        functools.partial(faults.strike, kills=20, also=[*slow, spilling_transaction]),
    )
    assert trial.tally["kills"] >= 50
    assert trial.tally["kills in the scan"] >= 15
    assert trial.tally["hold_commits in the scan"]


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("sink", ["kafka"])
@pytest.mark.parametrize(
    ("host", "kind", "mode"), [("run", "mariadb", "gtid"), ("serve", "mysql-8.4", "file")]
)
def test_200_kills_on_kafka(host, trial):
    """A hundred or more for each host."""
    own = STATEMENTS[host] or [fence_stale_process] * 3
    judge(
        trial,
        functools.partial(faults.strike, kills=30, also=[*own, kill_broker]),
        functools.partial(
            faults.strike, kills=50, also=[*own, kill_broker, stop_broker, faults.restart_source]
        ),
    )
    assert trial.tally["kills"] >= 100
    assert trial.tally["kills in the scan"] >= 15


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("host", "sink"), [("run", "webhook")])
@pytest.mark.parametrize(("kind", "mode"), [("mariadb", "file"), ("mysql-8.4", "gtid")])
def test_100_kills_on_webhooks(trial):
    """Fifty or more for each server."""
    judge(
        trial,
        functools.partial(faults.strike, kills=20, also=[faults.hold_commits]),
        functools.partial(faults.strike, kills=25, also=[faults.restart_source]),
    )
    assert trial.tally["kills"] >= 50
    assert trial.tally["kills in the scan"] >= 15
    assert trial.sink.repeats
