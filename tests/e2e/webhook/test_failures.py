"""Receivers that fail, refuse or dawdle."""

import email.utils
import json
import threading
import time

import pytest

from feed.changefeed import add_dogs, assert_says, fill
from harness import PASSWORD, wait_until
from harness.http_proxy import Answer
from harness.receiver import is_abandoned, lines_in
from webhook.settings import config, quick_retries

pytestmark = pytest.mark.servers("mariadb")


def answer_first(receiver, *answers):
    """After those, it takes every request."""
    left = list(answers)
    receiver.intercept = lambda request, take: left.pop(0) if left else take()


def keys(receiver):
    return [json.loads(line)["key"][0] for line in receiver.lines()]


def test_a_new_feed_needs_its_receiver(feed, closed_port):
    feed.uri = f"webhook-http://127.0.0.1:{closed_port}/hook?token={PASSWORD}"
    feed.catch_up(expect=1).assert_error(f"webhook at 127.0.0.1:{closed_port}", fix="is up")


def test_any_2xx_is_success(feed, receiver):
    answer_first(receiver, Answer(202, b"x" * 5_000_000))
    assert not feed.catch_up().warnings
    assert len(receiver.requests) == 1


def test_the_same_body_is_sent_again(feed, receiver):
    feed.options = ["updated", quick_retries("inf")]
    answer_first(receiver, None, *map(Answer, (500, 400, 404, 503, 401, 502)))
    process = feed.catch_up()
    assert [request.body for request in receiver.requests] == [receiver.taken[0].body] * 8
    assert_says(process, f"127.0.0.1:{receiver.port} answers 503; sending again")


@pytest.mark.parametrize("status", [408, 429, 503])
def test_past_its_retries_the_feed_replays_with_the_same_updated(feed, dogs, receiver, status):
    feed.options = ["updated", "initial_scan = 'no'", quick_retries(1)]
    feed.catch_up()
    add_dogs(dogs, 3)
    answer_first(receiver, *[Answer(status)] * 5)
    process = feed.catch_up()
    assert process.stderr.count(f"answers {status}; trying again in") == 2
    assert [request.body for request in receiver.requests] == [receiver.taken[0].body] * 6


def test_changes_replayed_after_a_kill_have_the_same_updated(feed, dogs, receiver):
    """MariaDB logs whole seconds, so their times follow from the last idle tick's."""
    feed.options = ["updated", "resolved = '10ms'", "initial_scan = 'no'", quick_retries("inf")]
    process = feed.follow(3)
    receiver.intercept = lambda request, take: None if b"payload" in request.body else take()
    dogs.sql("UPDATE dogs SET name = 'Rex'")
    unanswered = process.wait_for(lambda: [r for r in receiver.requests if b"Rex" in r.body])[0]
    process.kill()
    answer_first(receiver)
    feed.catch_up()
    assert [line for line in receiver.lines() if "Rex" in line][-2:] == lines_in(unanswered)


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(feed, receiver, form):
    feed.options = [quick_retries(0 if form == "date" else 3)]
    earliest = []

    def intercept(request, take):
        if earliest:
            earliest.append(time.time())
            return take()
        earliest.append(int(time.time()) + 2 if form == "date" else time.time() + 1)
        date = email.utils.formatdate(earliest[0], usegmt=True)
        return Answer(429, headers={"Retry-After": date if form == "date" else "1"})

    receiver.intercept = intercept
    feed.catch_up()
    assert earliest[1] >= earliest[0]


def test_a_stop_ends_the_wait_and_loses_nothing(feed, receiver):
    answer_first(receiver, Answer(503, headers={"Retry-After": "600"}))
    feed.start().wait_for_stderr("answers 503").stop()
    feed.catch_up()
    assert keys(receiver) == [1, 2]


def test_no_redirect_is_followed(feed, receiver, receiver_with):
    other = receiver_with()
    redirect = Answer(307, headers={"Location": f"http://127.0.0.1:{other.port}/"})
    receiver.intercept = lambda *_: redirect
    feed.options = [quick_retries()]
    assert_says(feed.catch_up(expect=3), "answers 307", "redirects are not followed")
    assert not other.requests


@pytest.mark.parametrize(
    ("status", "most", "fix"),
    [(400, "inf", "receiver's log"), (401, 3, "webhook_auth_header"), (413, 3, "Flush.Bytes")],
)
def test_a_lasting_refusal_pauses_the_feed(feed, receiver, status, most, fix):
    feed.uri = receiver.uri(token=PASSWORD)
    feed.options = [quick_retries(most)]
    answer_first(receiver, *[Answer(status, PASSWORD.encode())] * 4)
    assert_says(feed.catch_up(expect=3), f"answers {status}", fix)
    feed.catch_up()
    assert keys(receiver) == [1, 2]


def test_a_silent_receiver_times_out(feed, receiver):
    def intercept(request, take):
        if len(receiver.requests) > 1:
            return take()
        wait_until(lambda: is_abandoned(request), "the sender to give up")
        return None

    receiver.intercept = intercept
    feed.options = ["webhook_client_timeout = '300ms'", quick_retries()]
    assert_says(feed.catch_up(), "no answer for 300ms")
    assert keys(receiver) == [1, 2]


def test_other_keys_overtake_a_slow_request_but_its_own_key_waits(feed, dogs, receiver):
    fill(dogs, "t", 9)
    feed.tables, feed.options = "TABLE t", ["initial_scan = 'no'", config(Flush={})]
    feed.options.append("webhook_client_timeout = '1m'")
    feed.catch_up()
    dogs.sql("BEGIN; UPDATE t SET v = 'first'; UPDATE t SET v = 'second' WHERE id = 1; COMMIT")
    released = threading.Event()

    def intercept(request, take):
        if b'{"id": 1, "v": "first"}' in request.body:
            released.wait(60)
        return take()

    receiver.intercept = intercept
    process = feed.wait_for_lines(feed.start("--until", "now"), 8)
    released.set()
    process.wait()
    assert sorted(keys(receiver)[:8]) == list(range(2, 10))
    last_two = [json.loads(line)["after"] for line in receiver.lines()[8:]]
    assert last_two == [{"id": 1, "v": "first"}, {"id": 1, "v": "second"}]
