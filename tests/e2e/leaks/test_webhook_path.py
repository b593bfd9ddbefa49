"""A webhook's path is often its only secret. The harness looks for it in logs and answers."""

import pytest

from feed.changefeed import Changefeed, add_dogs
from harness import PASSWORD
from harness.http_proxy import Answer
from harness.receiver import Receiver

pytestmark = pytest.mark.servers("mariadb")


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def test_run_does_not_store_it_and_still_knows_the_feed_by_it(tailrace, dogs, receiver):
    feed = Changefeed(tailrace, dogs.url(), receiver)
    feed.uri += f"/{PASSWORD}"
    feed.catch_up()
    add_dogs(dogs, 3)
    feed.catch_up()
    assert [len(receiver.lines()), receiver.taken[-1].target] == [3, f"/hook/{PASSWORD}"]
    feed.assert_store_has_no_secret()
    feed.uri += "2"
    feed.catch_up()
    assert len(receiver.lines()) == 6


def test_a_server_does_not_show_it(serve, dogs, receiver):
    serving = serve(dogs.url())
    uri = f"{receiver.uri()}/{PASSWORD}"
    receiver.intercept = lambda *_: Answer(404)
    serving.sql(f"CREATE EXTERNAL CONNECTION hook AS '{uri}'")
    no_retry = """webhook_sink_config = '{"Retry": {"Max": 1, "Backoff": "1ms"}}'"""
    job = serving.create(f"CREATE CHANGEFEED FOR dogs INTO '{uri}' WITH {no_retry}")
    shown = f"webhook-http://127.0.0.1:{receiver.port}/redacted"
    assert serving.wait_for_status(job, "paused")["sink_uri"] == shown
    for statement in ["SHOW JOBS", "SHOW CHANGEFEED JOBS", "SHOW EXTERNAL CONNECTIONS"]:
        assert shown in str(serving.sql(statement))
    assert shown in str(serving.sql(f"ALTER CHANGEFEED {job} SET sink = '{uri}2'"))
    assert "answers 404" in serving.get("/metrics").text


def test_paths_that_are_shown_alike_are_not_taken_for_one(serve, dogs, receiver):
    serving = serve(dogs.url())
    notices = [
        serving.result(f"CREATE CHANGEFEED FOR dogs INTO '{receiver.uri()}/{path}'")["notices"]
        for path in [PASSWORD, "other", PASSWORD]
    ]
    assert ["already writes" in str(each) for each in notices] == [False, False, True]
