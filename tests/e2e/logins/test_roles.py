"""Feeds into S3 that log in as a role."""

import pytest

from feed.changefeed import DOGS, Changefeed, add_dogs
from harness.http_proxy import Answer
from harness.identity import ROLE, GuardedS3

pytestmark = pytest.mark.servers("mariadb")

NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}


@pytest.fixture
def feed(db, tailrace, prefix):
    db.sql(DOGS)
    return Changefeed(tailrace, db.url(), prefix)


@pytest.fixture
def front(minio, identity):
    with GuardedS3(minio, identity) as running:
        yield running


def test_minio_is_its_own_sts(feed, prefix, s3_proxy):
    feed.uri = prefix.uri(port=s3_proxy.port, ASSUME_ROLE=ROLE)
    feed.catch_up()
    assert prefix.ids() == [1, 2]
    to_s3 = [request for request in s3_proxy.requests if request.target != "/"]
    assert to_s3 and all("x-amz-security-token" in request.headers for request in to_s3)


def test_each_role_is_assumed_by_the_one_before(feed, prefix, front, identity):
    identity.external_ids[ROLE + "2"] = "ours"
    roles = f"{ROLE},{ROLE}2;external_id=ours"
    feed.uri = prefix.uri(port=front.port, AUTH="implicit", ASSUME_ROLE=roles, **NO_KEYS)
    feed.catch_up(env=identity.as_instance())
    assert prefix.ids() == [1, 2]
    assert {keys.who for keys in front.signers} == {f"instance>{ROLE}/tailrace>{ROLE}2/tailrace"}


def test_a_feed_waits_out_a_service_that_outlasts_its_keys(feed, db, prefix, front, identity):
    identity.lifetime = 1
    feed.uri = prefix.uri(port=front.port, AUTH="implicit", **NO_KEYS)
    process = feed.follow(2, env=identity.as_container())
    identity.outage = Answer(503)
    process.wait_for(lambda: [*identity.keys.values()][-1].has_expired)
    asked = len(identity.requests)
    add_dogs(db, 3)
    process.wait_for(lambda: len(identity.requests) > asked + 3)
    identity.outage = None
    feed.wait_for_lines(process, 3).stop()
    assert prefix.ids() == [1, 2, 3]
