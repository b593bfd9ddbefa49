"""A webhook as a sink under test. Its consumer drops repeats by table, key and `updated`."""

import contextlib
import functools
import json
import random
import threading
import time

from harness import PASSWORD
from harness.http_proxy import Answer
from harness.receiver import Receiver, is_abandoned, lines_in
from judge.evidence import Message
from judge.promises import EXACTLY_ONCE, RESOLVED, Breach
from judge.sink import SinkUnderTest

_TIMEOUT_SECONDS = 1


class WebhookSink(SinkUnderTest):
    """A change that comes again with another `updated` is not dropped, so the validators see it."""

    crash_points = (["before-checkpoint"], ["after-checkpoint"])
    may_repeat_chunks = True

    def __init__(self, _folder, seed):
        self._rng = random.Random(f"sink {seed}")
        # Small batches, so that several are on their way at once.
        flush = {"Messages": self._rng.choice([10, 25]), "Frequency": "10ms"}
        config = {"Flush": flush, "Retry": {"Max": 2, "Backoff": "10ms"}}
        self.options = [
            f"webhook_sink_config = '{json.dumps(config)}'",
            f"webhook_client_timeout = '{_TIMEOUT_SECONDS}s'",
            f"webhook_auth_header = 'Bearer {PASSWORD}'",
        ]
        faults = (self._fail, self._fail_at_random, self._dawdle, self._answer_too_late)
        self.outages = [functools.partial(self._spoiling, fault) for fault in faults]
        self.repeats = 0
        self._spoil = None
        self._taking = threading.Lock()
        self._version = 0
        self._firsts = {}
        self._changed_repeats = []

    def __enter__(self):
        self._receiver = Receiver().__enter__()
        self._receiver.intercept = self._intercept
        return self

    def __exit__(self, *failure):
        self._receiver.__exit__(*failure)

    @property
    def uri(self):
        return self._receiver.uri(token=PASSWORD, version=self._version)

    def retune(self):
        self._version += 1

    def unanswered(self):
        """A context in which requests are taken, but their answers come too late."""
        return self._spoiling(self._answer_too_late)

    def poll(self):
        with self._taking:
            taken, self._receiver.taken = self._receiver.taken, []
        new = []
        for line in (line for request in taken for line in lines_in(request)):
            message = Message(json.loads(line).get("topic"), line)
            first = self._firsts.setdefault((message.topic, message.key, message.rank), message)
            if first is message:
                new.append((message.topic, line))
            elif first.line == line:
                self.repeats += 1
            else:
                self._changed_repeats.append(f"{first} came again as {message}")
        return new

    def in_order(self, messages):
        """A marker may come again with a new time. These trials scan once, so the outer count."""
        ordered = sorted(messages, key=lambda message: message.rank)
        outer = {m.topic: m for m in reversed(ordered) if m.fields.get("scan") == "begin"}.values()
        outer = {*outer, *{m.topic: m for m in ordered if m.fields.get("scan") == "end"}.values()}
        return [message for message in ordered if "scan" not in message.fields or message in outer]

    def breaches(self):
        for what in self._changed_repeats:
            yield Breach(EXACTLY_ONCE, what)
        yield from first_deliveries_are_in_order(self._firsts.values())

    def _intercept(self, request, forward):
        def take():
            # A request that outlived its sender could be overtaken, and nobody can prevent that.
            with self._taking:
                return None if is_abandoned(request) else forward()

        self._receiver.requests.clear()
        if self._spoil:
            return self._spoil(take)
        # Even a sound receiver lets requests overtake each other, and loses an answer at times.
        time.sleep(self._rng.uniform(0, 0.005))
        return self._fail_at_random(take) if self._rng.random() < 0.05 else take()

    def _fail(self, _take):
        return self._rng.choice([None, *map(Answer, (408, 429, 500, 503))])

    def _fail_at_random(self, take):
        answer = self._rng.random() < 0.7 and take()
        return answer if answer and self._rng.random() < 0.3 else self._fail(take)

    def _dawdle(self, take):
        time.sleep(self._rng.uniform(0, 0.4))
        return take()

    def _answer_too_late(self, take):
        answer = take()
        time.sleep(3 * _TIMEOUT_SECONDS)
        return answer

    @contextlib.contextmanager
    def _spoiling(self, spoil):
        self._spoil = spoil
        yield
        self._spoil = None


def first_deliveries_are_in_order(messages):
    """For each key. DDL and markers stand in order with everything. After a restart, resolved may
    trail rows that are later than it."""
    last_of_row, resolved, barrier, latest = {}, None, None, None
    for message in messages:
        if resolved and message.rank <= resolved.rank:
            yield Breach(RESOLVED, f"{resolved.line} is followed by {message}")
        if message.is_resolved:
            resolved = message
            continue
        row = message.topic, message.key
        for earlier in (barrier, last_of_row.get(row)) if message.key else (latest,):
            if earlier and message.time <= earlier.time:
                yield Breach(EXACTLY_ONCE, f"{earlier} is followed by {message}")
        last_of_row[row] = message
        barrier = barrier if message.key else message
        latest = latest if latest and latest.time > message.time else message
