"""Cascades before the judge. TAILRACE_SEED=N tries other graphs of keys, faults and writes."""

import functools

import pytest

from judge import faults
from judge.cascades import CascadeTrial, LakeCascadeTrial
from judge.iceberg import InFolder
from judge.parquet import ParquetFileSink
from judge.promises import RESOLVED, RIGHT_OR_STOPPED, assert_kept
from judge.test_broken_feeds import broken
from judge.test_trials import SEED, SINKS
from judge.trial import default_settings

MESSAGE_SINKS = SINKS | {"parquet": ParquetFileSink}
SLOW_SCANS = {"scan_rate": 150, "scan_chunk_rows": 7}
PLAIN = (faults.cut_connections, faults.rotate)


@pytest.fixture
def trial(sink, kind, mode, has_diff, tailrace, tmp_path):
    seed = f"{SEED} {sink} {kind} {mode} {has_diff}"
    print("TAILRACE_SEED =", SEED)
    if sink == "iceberg":
        into, make = InFolder(tmp_path, seed), LakeCascadeTrial
    else:
        into = MESSAGE_SINKS[sink](tmp_path, seed)
        make = functools.partial(CascadeTrial, has_diff=has_diff)
    # The other sinks' consumers tell rows apart by their keys.
    # MySQL 9.6 logs some deletes twice, which without a key cannot be told from those of twins.
    has_keyless = has_diff and sink in ("file", "s3", "iceberg") and kind != "mysql-9"
    options = default_settings(kind, mode)
    return make(tailrace, kind, mode, into, seed, has_keyless, server_options=options)


def crash_with_a_newer_index(trial):
    faults.crash(trial, ["index-synced"])


def await_cascades(trial, rows):
    tally = trial.writers.tally
    goal = tally["cascaded rows"] + rows
    trial.wait_for(lambda: tally["cascaded rows"] >= goal, "cascades")


def judge(trial, rounds, kills, share):
    """Each round has a scan, which must end while cascades go on, and faults in it and after."""
    # Where the log has the cascades' rows, there is no index.
    also = [] if "mysql-9" in trial.kind else [crash_with_a_newer_index]
    strike = functools.partial(faults.strike, trial, kills, share, also, PLAIN)
    trial.feeds[0].options |= SLOW_SCANS
    with trial:
        with trial.writers:
            trial.create_feed()
            for number in range(rounds):
                if number:
                    trial.rescan()
                strike()
                trial.await_scans()
                await_cascades(trial, 20)
                strike()
        trial.finish()
        tally = trial.tally + trial.writers.tally
        print(dict(sorted(tally.items())))
        assert_kept(trial.breaches())
    return tally


@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    ("sink", "kind", "mode", "has_diff"),
    [
        ("file", "mariadb", "file", True),
        ("file", "mysql-8.4", "file", False),
        ("file", "mysql-9", "file", True),
        ("webhook", "mariadb", "gtid", True),
        ("iceberg", "mariadb", "file", True),
    ],
)
def test_a_few_kills(trial):
    assert judge(trial, rounds=2, kills=2, share=0.1)["kills in the scan"]


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("kind", "mode", "has_diff"),
    [
        ("mariadb", "file", True),
        ("mariadb", "gtid", False),
        ("mysql-8.4", "gtid", True),
        ("mysql-8.4", "file", False),
    ],
)
@pytest.mark.parametrize("sink", [*MESSAGE_SINKS, "iceberg"])
def test_200_kills_a_sink(trial):
    """Fifty or more on each of four graphs."""
    tally = judge(trial, rounds=4, kills=5, share=0.3)
    assert tally["kills"] >= 50
    assert tally["kills in the scan"] >= 15


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("sink", "mode"), [("file", "file"), ("kafka", "gtid")])
@pytest.mark.parametrize(("kind", "has_diff"), [("mysql-9", True)])
def test_nothing_is_doubled_where_the_log_has_the_rows(trial):
    assert judge(trial, rounds=4, kills=5, share=0.3)["kills"] >= 40


@pytest.mark.parametrize(("sink", "kind", "mode", "has_diff"), [("file", "mariadb", "file", True)])
def test_the_judge_fails_a_feed_that_skips_cascades(trial):
    trial.feeds[0].options["on_cascade"] = "skip"
    with trial:
        trial.create_feed()
        trial.await_scans()
        with trial.writers:
            await_cascades(trial, 100)
        trial.finish()
        assert broken(trial.breaches()) >= {RESOLVED, RIGHT_OR_STOPPED}
