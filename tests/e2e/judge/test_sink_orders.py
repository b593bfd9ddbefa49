"""The order that Kafka and webhooks promise, checked on small stories with and without a fault."""

import json

import pytest

from judge.evidence import Message
from judge.kafka import partitions_are_in_order
from judge.promises import EXACTLY_ONCE, RESOLVED
from judge.webhook import first_deliveries_are_in_order


def records(story):
    """`1@5` is a change to key 1 at time 5; `ddl@5` and `resolved@5` are what they say."""
    for word in story.split():
        what, wall = word.split("@")
        time = f"{wall}.{0:010}"
        if what == "resolved":
            yield None, json.dumps({"resolved": time})
        elif what == "ddl":
            yield None, json.dumps({"ddl": "ALTER", "updated": time})
        else:
            yield f"[{what}]", json.dumps({"key": [int(what)], "updated": time})


@pytest.mark.parametrize(
    ("first", "second", "broken"),
    [
        ("1@2 ddl@3 1@5 resolved@5", "2@1 ddl@3 2@4 resolved@5", set()),
        ("1@2 3@1", "", {EXACTLY_ONCE}),
        ("1@1", "1@2", {EXACTLY_ONCE}),
        ("ddl@1", "", {EXACTLY_ONCE}),
        ("resolved@1 resolved@1", "resolved@1", {EXACTLY_ONCE}),
        ("resolved@5 1@5", "resolved@5", {RESOLVED}),
    ],
)
def test_partitions(first, second, broken):
    partitions = {("t", 0): list(records(first)), ("t", 1): list(records(second))}
    assert {breach.promise for breach in partitions_are_in_order(partitions)} == broken


@pytest.mark.parametrize(
    ("story", "broken"),
    [
        ("2@2 1@1 ddl@3 1@5 resolved@4 1@6", set()),
        ("1@2 1@1", {EXACTLY_ONCE}),
        ("ddl@2 1@1", {EXACTLY_ONCE}),
        ("1@3 2@1 ddl@2", {EXACTLY_ONCE}),
        ("resolved@5 1@5", {RESOLVED}),
    ],
)
def test_first_deliveries(story, broken):
    messages = [Message("t", line) for _, line in records(story)]
    assert {breach.promise for breach in first_deliveries_are_in_order(messages)} == broken
