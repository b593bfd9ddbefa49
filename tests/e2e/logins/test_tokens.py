"""Tokens for RDS and MSK, held against those of AWS's own libraries."""

import base64
import datetime
import os
import random
import re

import boto3
import botocore.auth
import pytest
from aws_msk_iam_sasl_signer import MSKAuthTokenProvider

SEED = int(os.environ.get("TAILRACE_SEEDS", "1").split("-")[0])
REGIONS = ["us-east-1", "eu-central-2", "us-gov-west-1", "cn-north-1", "eusc-de-east-1"]


@pytest.fixture(params=range(SEED, SEED + 8), ids="seed{}".format)
def rng(request):
    return random.Random(request.param)


@pytest.fixture
def keys(rng, monkeypatch):
    """They are in this process's environment too."""
    made = {
        "AWS_ACCESS_KEY_ID": "ASIA" + rng.randbytes(8).hex().upper(),
        "AWS_SECRET_ACCESS_KEY": base64.b64encode(rng.randbytes(30)).decode(),
    }
    if rng.random() < 0.7:
        made["AWS_SESSION_TOKEN"] = base64.b64encode(rng.randbytes(rng.randint(1, 900))).decode()
    for name, value in made.items():
        monkeypatch.setenv(name, value)
    return made


def set_clock_as_in(token, monkeypatch):
    when = datetime.datetime.strptime(re.search(r"Date=(\w+)", token)[1], "%Y%m%dT%H%M%SZ")
    monkeypatch.setattr(botocore.auth, "get_current_datetime", lambda: when)


def decoded(token):
    assert re.fullmatch(r"[\w-]+", token)
    return base64.urlsafe_b64decode(token + "==").decode()


def test_rds_tokens_equal_botocores(rng, keys, logins, monkeypatch):
    region, port = rng.choice(REGIONS), rng.choice([3306, 1150, 65535])
    host = f"shop.c{rng.randbytes(4).hex()}.{region}.rds.amazonaws.com"
    user = "".join(rng.choices("abAB_-.~ +&=/%@é犬", k=rng.randint(1, 16)))
    (ours,) = logins("rds", region, host, port, user, env=keys).lines
    set_clock_as_in(ours, monkeypatch)
    assert ours == boto3.Session().client("rds", region).generate_db_auth_token(host, port, user)


def test_msk_tokens_equal_the_signers(rng, keys, logins, monkeypatch):
    region = rng.choice(REGIONS)
    ours, our_end = logins("msk", region, env=keys).lines
    set_clock_as_in(decoded(ours), monkeypatch)
    theirs, their_end = MSKAuthTokenProvider.generate_auth_token(region)
    # Each names its own program, outside the signature.
    assert decoded(ours) == re.sub("(?<=&User-Agent=)[^&]+$", "tailrace", decoded(theirs))
    assert int(our_end) == their_end


def test_an_msk_token_ends_with_its_keys(identity, logins):
    identity.lifetime = 100
    _, end = logins("msk", "eu-west-1", env=identity.as_instance()).lines
    assert int(end) == pytest.approx([*identity.keys.values()][-1].expiration * 1000, abs=1)
