"""Parquet files before the judge. TAILRACE_SEED=N tries other faults and writes."""

import functools

import pytest

from judge import faults
from judge.parquet import ParquetFileSink, ParquetS3Sink
from judge.test_trials import HOSTS, SEED, STATEMENTS, judge
from judge.trial import Trial, default_settings

SINKS = {"file": ParquetFileSink, "s3": ParquetS3Sink}


@pytest.fixture
def trial(host, sink, kind, mode, tailrace, tmp_path):
    seed = f"{SEED} parquet {sink} {kind} {mode}"
    print("TAILRACE_SEED =", SEED)
    into, options = SINKS[sink](tmp_path, seed), default_settings(kind, mode)
    return Trial(tailrace, kind, mode, into, seed, host=HOSTS[host], server_options=options)


@pytest.mark.parametrize(("host", "sink", "kind", "mode"), [("run", "s3", "mariadb", "gtid")])
def test_a_few_faults(trial):
    judge(
        trial,
        functools.partial(faults.strike, kills=2, share=0.3, also=[faults.alter]),
        functools.partial(faults.strike, kills=1, share=0.3, also=[faults.alter_while_dead]),
    )
    assert trial.tally["kills in the scan"]


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("host", "sink", "kind", "mode"),
    [
        ("run", "file", "mariadb", "file"),
        ("serve", "file", "mysql-8.4", "gtid"),
        ("serve", "s3", "mariadb", "gtid"),
        ("run", "s3", "mysql-8.4", "file"),
    ],
)
def test_200_kills(host, trial):
    """Fifty or more in each."""
    slow = [faults.restart_source, faults.alter, faults.alter_while_dead, *STATEMENTS[host]]
    judge(
        trial,
        functools.partial(faults.strike, kills=15, also=slow),
        functools.partial(faults.strike, kills=25, also=slow),
    )
    assert trial.tally["kills"] >= 50
