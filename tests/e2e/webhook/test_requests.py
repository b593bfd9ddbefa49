"""What a receiver is sent."""

import base64
import json
import re

import pytest

from feed.changefeed import add_dogs, assert_says, fill
from harness import PASSWORD
from harness.receiver import lines_in, text_of
from tail.certificates import Authority
from webhook.settings import config

pytestmark = pytest.mark.servers("mariadb")

PETEE = '{"after": {"id": 1, "name": "Petee H"}, "key": [1], "topic": "dogs"}'
CARL = '{"after": {"id": 2, "name": "Carl"}, "key": [2], "topic": "dogs"}'
BOTH = f'{{"payload":[{PETEE},{CARL}],"length":2}}'


def test_the_payload_is_cockroachdbs(feed, dogs, receiver):
    feed.catch_up()
    dogs.sql("DELETE FROM dogs WHERE id = 2")
    feed.catch_up()
    deleted = '{"payload":[{"after": null, "key": [2], "topic": "dogs"}],"length":1}'
    assert [request.body.decode() for request in receiver.requests] == [BOTH, deleted]
    first = receiver.requests[0]
    assert (first.method, first.target) == ("POST", "/hook")
    assert first.headers["Content-Type"] == "application/json"
    assert not {"authorization", "content-encoding"} & {name.lower() for name in first.headers}


def test_resolved_is_a_request_of_its_own_and_moves_when_idle(feed, receiver):
    feed.options = ["updated", "resolved = '10ms'"]
    feed.follow(5).stop()
    rows, *resolved = (request.body.decode() for request in receiver.requests)
    times = [re.fullmatch(r'\{"resolved":"(\d{19}\.\d{10})"\}', body)[1] for body in resolved]
    assert times == sorted(set(times))
    for message in json.loads(rows)["payload"]:
        assert list(message) == ["after", "key", "topic", "updated"]
        assert message["updated"] <= times[0]


def test_ddl_travels_alone(feed, dogs, receiver):
    feed.options = ["ddl", "initial_scan = 'no'"]
    feed.catch_up()
    add_dogs(dogs, 3)
    dogs.sql("TRUNCATE dogs")
    add_dogs(dogs, 4)
    feed.catch_up()
    payloads = [json.loads(request.body)["payload"] for request in receiver.taken]
    told = [[message.get("ddl") or message["key"] for message in each] for each in payloads]
    assert told == [[[3]], ["TRUNCATE dogs"], [[4]]]


@pytest.mark.parametrize(
    ("flush", "sizes"),
    [
        ({"Messages": 0, "Bytes": 0, "Frequency": "0s"}, [1] * 10),
        ({"Messages": 4, "Frequency": "1h"}, [2, 4, 4]),
        ({"Bytes": 250, "Frequency": "1h"}, [1, 3, 3, 3]),
        ({"Messages": 5, "Bytes": 9999, "Frequency": "1h"}, [5, 5]),
        ({"Frequency": "1h"}, [10]),
    ],
)
def test_the_first_limit_reached_ends_a_batch(feed, dogs, receiver, flush, sizes):
    fill(dogs, "ten", 10)
    feed.tables, feed.options = "TABLE ten", [config(Flush=flush)]
    feed.catch_up()
    assert sorted(len(lines_in(request)) for request in receiver.taken) == sizes


@pytest.mark.parametrize("options", [[], [config(Flush={"Messages": 99, "Frequency": "50ms"})]])
def test_a_batch_does_not_wait_for_a_checkpoint(feed, dogs, receiver, options):
    feed.options = ["min_checkpoint_frequency = '1h'", *options]
    feed.catch_up()
    checkpoint = feed.checkpoint()
    process = feed.start()
    # The clock's first tick commits, and its next is ten seconds away.
    process.wait_for(lambda: feed.checkpoint() != checkpoint, "a tick")
    add_dogs(dogs, 3)
    process.wait_for(lambda: len(receiver.lines()) == 3, "the row", timeout=7)
    assert json.loads(receiver.lines()[-1])["key"] == [3]


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_compression(feed, receiver, codec):
    feed.options = [f"compression = '{codec}'"]
    feed.catch_up()
    (request,) = receiver.requests
    assert request.headers["Content-Encoding"] == request.headers["Accept-Encoding"] == codec
    assert text_of(request) == BOTH


def test_csv(feed, receiver):
    feed.options = ["format = 'csv'", "initial_scan = 'only'"]
    feed.run()
    (request,) = receiver.requests
    assert (request.headers["Content-Type"], request.body) == ("text/csv", b"1,Petee H\n2,Carl\n")


def with_secrets(feed):
    feed.uri += f"/a%2Fb?z=1+2&token={PASSWORD}&a=%26"
    headers = json.dumps({"X-Key": PASSWORD, "Content-Type": "application/x-own"})
    feed.options = [f"webhook_auth_header = 'Basic {PASSWORD}'", f"extra_headers = '{headers}'"]


def test_secrets_reach_the_receiver_only(feed, receiver):
    """The fixtures look for them in the output and in the store."""
    with_secrets(feed)
    feed.catch_up()
    (request,) = receiver.requests
    assert request.target == f"/hook/a%2Fb?z=1+2&token={PASSWORD}&a=%26"
    assert request.headers.get_all("Authorization") == [f"Basic {PASSWORD}"]
    assert request.headers.get_all("X-Key") == [PASSWORD]
    assert request.headers.get_all("Content-Type") == ["application/x-own"]


def test_a_served_job_shows_no_secret(feed, receiver, serve):
    with_secrets(feed)
    serving = serve(feed.source)
    serving.create(feed.statement)
    feed.wait_for_lines(serving.process, 2)
    shown = json.dumps([serving.sql("SHOW CHANGEFEED JOBS"), serving.jobs()])
    assert "token=redacted" in shown
    assert "webhook_auth_header = 'redacted'" in shown
    assert receiver.taken[0].headers["X-Key"] == PASSWORD


def test_new_credentials_resume_the_same_feed(feed, dogs, receiver):
    for number in (3, 4):
        add_dogs(dogs, number)
        feed.uri = receiver.uri(token=number)
        feed.options = [f"webhook_auth_header = 'Bearer {number}'"]
        feed.catch_up()
    assert [json.loads(line)["key"] for line in receiver.lines()] == [[1], [2], [3], [4]]
    assert receiver.taken[-1].headers["Authorization"] == "Bearer 4"


@pytest.mark.parametrize(
    ("query", "option", "words"),
    [
        ("", config(Flush={"Messages": 2}), "Frequency"),
        ("", config(Flush={"Bytes": 2}), "Frequency"),
        ("", config(Retry={"Max": "many"}), '"inf"'),
        ("", config(Flsh={}), "Flsh"),
        ("", "webhook_sink_config = '{'", "webhook_sink_config"),
        ("", f"""extra_headers = '{{"a b": "{PASSWORD}"}}'""", "extra_headers"),
        ("", f"extra_headers = '{PASSWORD}'", "extra_headers"),
        ("", "webhook_client_timeout = '0s'", "cannot be zero"),
        ("", "envelope = 'row'", "envelope = 'wrapped'"),
        ("", "kafka_sink_config = '{}'", "a webhook"),
        ("?insecure_tls_skip_verify=true", "updated", "use webhook-https://"),
    ],
)
def test_wrong_settings_are_refused(feed, receiver, query, option, words):
    feed.uri += query
    feed.options = [option]
    assert_says(feed.catch_up(expect=2), words)
    assert not receiver.requests


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path, "authority")


@pytest.fixture
def secure(authority, receiver_with):
    def start(address="127.0.0.1", **more):
        certificate, key = authority.issue("server", host="elsewhere", address=address)
        return receiver_with(certificate=certificate, key=key, **more)

    return start


def test_a_private_authority_and_a_client_certificate(feed, authority, secure):
    receiver = secure(client_authority=authority.path)
    certificate, key = authority.issue("client")
    feed.uri = receiver.uri(
        ca_cert=encoded(authority.path),
        a=1,
        client_cert=encoded(certificate),
        client_key=encoded(key),
    )
    process = feed.catch_up()
    assert (receiver.lines(), receiver.taken[0].target) == ([PETEE, CARL], "/hook?a=1")
    assert encoded(key)[50:80] not in process.stderr + feed.store.read_text(errors="replace")


@pytest.mark.parametrize("fault", ["unknown authority", "other name"])
def test_an_untrusted_receiver_gets_nothing_unless_asked(feed, authority, secure, fault):
    is_misnamed = fault == "other name"
    receiver = secure(address=None) if is_misnamed else secure()
    feed.uri = receiver.uri(ca_cert=encoded(authority.path)) if is_misnamed else receiver.uri()
    feed.catch_up(expect=1).assert_error("cannot connect to the webhook", fix="ca_cert")
    assert not receiver.requests
    feed.uri = receiver.uri(insecure_tls_skip_verify="true")
    feed.catch_up()
    assert receiver.lines() == [PETEE, CARL]


def test_a_running_feed_pauses_at_an_untrusted_receiver(feed, dogs, authority, secure):
    receiver = secure()
    feed.uri = receiver.uri(ca_cert=encoded(authority.path))
    feed.catch_up()
    add_dogs(dogs, 3)
    feed.uri = receiver.uri()
    assert_says(feed.catch_up(expect=3), "is not trusted", "ca_cert")
    assert receiver.lines() == [PETEE, CARL]
