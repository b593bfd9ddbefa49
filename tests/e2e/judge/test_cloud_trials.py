"""Azure, and logins that expire every few seconds, before the judge."""

import functools

import pytest

from judge import faults
from judge.storage import AzureSink, ExpiringAzureSink, ExpiringS3Sink
from judge.test_trials import SEED, judge
from judge.trial import Trial, default_settings

SINKS = {"azure": AzureSink, "azure-tokens": ExpiringAzureSink, "s3-role": ExpiringS3Sink}


@pytest.fixture
def trial(sink, kind, mode, tailrace, tmp_path):
    seed = f"{SEED} {sink} {kind} {mode}"
    print("TAILRACE_SEED =", SEED)
    into = SINKS[sink](tmp_path, seed)
    return Trial(tailrace, kind, mode, into, seed, server_options=default_settings(kind, mode))


def await_a_refusal(trial):
    refusals = trial.sink.refusals
    trial.wait_for(lambda: trial.sink.refusals > refusals, "an expired login to be refused")
    trial.wait_for_delivery()


@pytest.mark.parametrize(
    ("sink", "kind", "mode"), [("azure-tokens", "mariadb", "gtid"), ("s3-role", "mariadb", "file")]
)
def test_a_few_faults_while_logins_expire(trial):
    judge(
        trial,
        functools.partial(faults.strike, kills=1, share=0.2),
        functools.partial(faults.strike, kills=1, share=0.3, also=[await_a_refusal]),
    )


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("sink", SINKS)
@pytest.mark.parametrize(("kind", "mode"), [("mariadb", "gtid"), ("mysql-8.4", "file")])
def test_200_kills_in_a_cloud(sink, trial):
    """A hundred or more for each server."""
    also = [faults.restart_source, *[await_a_refusal] * (0 if sink == "azure" else 2)]
    judge(
        trial,
        functools.partial(faults.strike, kills=20, also=also),
        functools.partial(faults.strike, kills=60, also=also),
    )
    assert trial.tally["kills"] >= 100
    assert trial.tally["kills in the scan"] >= 15
