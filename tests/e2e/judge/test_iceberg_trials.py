"""Iceberg tables before the judge. TAILRACE_SEED=N tries other faults and writes."""

import functools
import shutil

import pytest

from judge import faults
from judge.iceberg import InBucket, InCatalog, InFolder, LakeTrial
from judge.promises import COMMITTED_ONLY, EXACTLY_ONCE, NO_SILENT_GAP, RIGHT_OR_STOPPED
from judge.snapshots import history_breaches, lives_of
from judge.test_broken_feeds import broken, change_every_row
from judge.test_trials import SEED, judge
from judge.trial import default_settings

LAKES = {"folder": InFolder, "bucket": InBucket, "catalog": InCatalog}


@pytest.fixture
def trial(place, kind, mode, tailrace, tmp_path):
    seed = f"{SEED} {place} {kind} {mode}"
    print("TAILRACE_SEED =", SEED)
    sink, options = LAKES[place](tmp_path, seed), default_settings(kind, mode)
    return LakeTrial(tailrace, kind, mode, sink, seed, server_options=options)


def evolve(trial):
    trial.evolve()
    faults.maybe_kill(trial)


def lose_index(trial):
    trial.wait_for_delivery()
    shutil.rmtree(f"{trial.host.store}-cache", ignore_errors=True)


def strike_commits(trial, kills, share=1.0, also=(), rounds=1):
    trial.sink.crash_points = trial.sink.commit_points
    for _ in range(rounds):
        faults.strike(trial, kills, share, [evolve, evolve, lose_index, *also])


@pytest.mark.parametrize(
    ("place", "kind", "mode"),
    [
        ("catalog", "mariadb", "gtid"),
        pytest.param("folder", "mysql-8.4", "file", marks=pytest.mark.long),
        pytest.param("bucket", "mariadb", "file", marks=pytest.mark.long),
    ],
)
def test_a_few_faults(trial):
    judge(
        trial,
        functools.partial(faults.strike, kills=2, share=0.1),
        functools.partial(strike_commits, kills=2, share=0.35, also=[faults.alter]),
    )
    assert trial.tally["kills in the scan"]
    assert trial.tally["snapshots"] > 8


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("place", "kind", "mode"),
    [
        ("folder", "mariadb", "file"),
        ("bucket", "mariadb", "gtid"),
        ("catalog", "mysql-8.4", "gtid"),
    ],
)
def test_200_kills(trial):
    judge(
        trial,
        functools.partial(faults.strike, kills=20, also=[evolve]),
        functools.partial(strike_commits, kills=35, rounds=4, also=[faults.restart_source]),
    )
    assert trial.tally["kills"] >= 200
    assert trial.tally["kills in the scan"] >= 5
    assert trial.tally["compactions"]


@pytest.mark.parametrize(("place", "kind", "mode"), [("folder", "mariadb", "file")])
def test_the_judge_fails_a_feed_that_skips_changes_though_its_tables_end_right(trial):
    with trial:
        trial.start("--until", "now").wait()
        trial.db.sql("SET @writer = 9, @count = 1; UPDATE tags SET stamp = -1 WHERE n = 0")
        trial.db.sql("SET sql_log_bin = 0, @count = 2; UPDATE tags SET stamp = -2 WHERE n = 1")
        trial.db.sql("SET sql_log_bin = 1, @count = 3; UPDATE tags SET stamp = -3 WHERE n = 2")
        trial.start("--until", "now").wait()
        trial.look()
        change_every_row(trial)
        trial.create_feed()
        trial.finish()
        assert broken(trial.breaches()) == {EXACTLY_ONCE}

        trial.db.sql("SET sql_log_bin = 0, @count = 4; DELETE FROM blobs LIMIT 1")
        assert RIGHT_OR_STOPPED in broken(trial.breaches())


@pytest.mark.parametrize(
    ("snapshots", "promise"),
    [
        ([{"a": 0, "b": 0}, {"a": 1, "b": 1}, {"a": 2}, {"a": 2, "c": 3}], None),
        ([{"a": 1, "b": 0}], EXACTLY_ONCE),
        ([{"a": 2, "b": 1}], EXACTLY_ONCE),
        ([{"a": 1}], EXACTLY_ONCE),
        ([{"a": 1, "b": 1}, {"a": 0, "b": 0}], EXACTLY_ONCE),
        ([{"b": 0}], NO_SILENT_GAP),
        ([{"a": 2, "c": 3}, {"a": 2}], NO_SILENT_GAP),
        ([{"a": 7, "b": 0}], COMMITTED_ONLY),
        ([{"a": 0, "b": 0, "d": 0}], COMMITTED_ONLY),
    ],
)
def test_a_snapshot_must_be_the_table_between_transactions(snapshots, promise):
    changes = [("a", 1, ("x", 1)), ("b", 1, ("x", 1)), ("a", 2, ("y", 1)), ("b", None, ("y", 1))]
    lives = lives_of({"a": 0, "b": 0}, [*changes, ("c", 3, ("y", 2))])
    assert broken(history_breaches(lives, dict(enumerate(snapshots)))) == {promise} - {None}
