"""Each validator passes a small faultless story, and fails it with one thing wrong."""

import json
import zlib

import pytest

from feed.destinations import Folder
from harness import PASSWORD
from judge import promises as p
from judge.evidence import Change, Ddl, Evidence, Message, ScanRequest, Version
from judge.storage import FileConsumer
from oracle import Table


def version(stamp):
    return None if stamp is None else Version(stamp, "1.5", zlib.crc32(b"n"))


def row(key, stamp, **more):
    values = {"amount": 1.5, "id": key, "note": "n", "stamp": stamp} | more
    return None if stamp is None else dict(sorted(values.items()))


def at(wall, logical=0):
    return f"{wall}.{logical:010}"


def change(key, before, after, time, **more):
    images = {"after": row(key, after, **more), "before": row(key, before, **more)}
    return images | {"key": [key], "updated": time}


def story():
    """Rows 1 and 2 are there at first. 1 changes twice before its scan; 3 comes and goes."""
    return {
        "begin": {"scan": "begin", "updated": at(10)},
        "first update": change(1, 0, 1, at(20)),
        "insert": change(3, None, 2, at(20, 1)),
        "second update": change(1, 1, 3, at(30)),
        "scan of 1": change(1, None, 3, at(40)),
        "scan of 2": change(2, None, 0, at(40)),
        "end": {"scan": "end", "updated": at(50)},
        "resolved": {"resolved": at(55)},
        "ddl": {"ddl": "ALTER", "updated": at(60)},
        "delete": change(3, 2, None, at(70), c=7),
        "idle": {"resolved": at(80)},
    }


def breaches(validator, messages, rescans_after=(), backfills=False):
    changes = [(1, 0, 1, 1), (3, None, 2, 1), (1, 1, 3, 2), (3, 2, None, 3)]
    evidence = Evidence(
        columns={"t": {"amount", "id", "note", "stamp"}},
        first_rows={("t", (1,)): version(0), ("t", (2,)): version(0)},
        changes=[Change("t", (k,), version(b), version(a), (1, n)) for k, b, a, n in changes],
        ddl=[Ddl("t", "ALTER", {"c": 7})],
        last_rows={"t": Table([("[1]", json.dumps(row(1, 3))), ("[2]", json.dumps(row(2, 0)))])},
        messages=[Message(None if "resolved" in m else "t", json.dumps(m)) for m in messages],
        scan_requests=[ScanRequest("t", count) for count in (0, *rescans_after)],
        backfills=backfills,
    )
    return list(validator(evidence))


def without(*names):
    return [message for name, message in story().items() if name not in names]


def with_after(place, added, moving=None):
    messages = []
    for name, message in story().items():
        messages += [] if name == moving else [message]
        messages += [added] if name == place else []
    return messages


def moved(name, after):
    return with_after(after, story()[name], moving=name)


def replaced(name, message):
    return with_after(name, message, moving=name)


def stamped(name, time):
    return replaced(name, story()[name] | {"updated": time})


ONCE, GAP, RIGHT = p.EXACTLY_ONCE, p.NO_SILENT_GAP, p.RIGHT_OR_STOPPED
WRONG_STORIES = {
    p.each_change_once_in_order: [
        (GAP, "lost", without("first update")),
        (GAP, "lost", without("delete")),
        (GAP, "lost", without("insert", "delete")),
        (GAP, "the scan lost", without("scan of 2")),
        (ONCE, "repeated", with_after("second update", change(1, 0, 1, at(35)))),
        (ONCE, "repeated", with_after("scan of 2", change(2, None, 0, at(45)))),
        (ONCE, "out of order", moved("first update", after="second update")),
        (ONCE, "scanned while", replaced("scan of 1", change(1, None, 1, at(40)))),
        (ONCE, "scanned while", moved("scan of 1", after="first update")),
        (p.COMMITTED_ONLY, "never committed", with_after("end", change(2, 0, 9, at(52)))),
        (p.COMMITTED_ONLY, "never committed", with_after("end", change(2, 0, None, at(52)))),
        (p.COMMITTED_ONLY, "never committed", with_after("end", change(4, None, 9, at(52)))),
        (RIGHT, "never had", replaced("first update", change(1, 0, 1, at(20), note="m"))),
    ],
    p.tables_end_as_selected: [
        (RIGHT, "only the sink", without("delete")),
        (RIGHT, "only SELECT", without("scan of 2")),
        (RIGHT, "only the sink", replaced("scan of 2", change(2, None, 0, at(40), id="2"))),
    ],
    p.columns_follow_ddl: [
        (ONCE, "the DDL", without("ddl")),
        (ONCE, "the DDL", with_after("ddl", story()["ddl"])),
        (RIGHT, "added columns", moved("ddl", after="delete")),
        (RIGHT, "added columns", moved("ddl", after="begin")),
        (RIGHT, "added columns", replaced("delete", change(3, 2, None, at(70), c=8))),
    ],
    p.scans_are_marked: [
        (ONCE, "markers", without("end")),
        (ONCE, "part of a scan", moved("scan of 2", after="end")),
        (ONCE, "part of a scan", stamped("scan of 2", at(40, 1))),
    ],
    p.updated_rises: [
        (ONCE, "does not rise", stamped("scan of 1", at(30))),
        (ONCE, "falls", stamped("scan of 2", at(39))),
    ],
    p.transactions_stay_whole: [
        (ONCE, "is stamped", stamped("insert", at(21))),
        (ONCE, "is stamped", stamped("insert", at(20, 2))),
        (ONCE, "shares", stamped("second update", at(20))),
        (ONCE, "shares", stamped("second update", at(40))),
        (ONCE, "precedes", stamped("delete", at(25))),
    ],
    p.resolved_holds: [
        (p.RESOLVED, "is followed by", replaced("resolved", {"resolved": at(60)})),
        (p.RESOLVED, "before the scan", with_after("second update", {"resolved": at(35)})),
        (p.RESOLVED, "inside a transaction", with_after("first update", {"resolved": at(20)})),
        (p.RESOLVED, "idle", without("idle")),
    ],
}


def assert_has(found, promise, words):
    found = list(found)
    assert any(breach.promise == promise and words in breach.what for breach in found), found


def test_the_faultless_story_passes():
    assert breaches(p.delivery_breaches, story().values()) == []
    assert breaches(p.delivery_breaches, without("scan of 1")) == []


@pytest.mark.parametrize(
    ("validator", "promise", "words", "messages"),
    [(validator, *wrong) for validator, wrongs in WRONG_STORIES.items() for wrong in wrongs],
)
def test_a_wrong_story_fails(validator, promise, words, messages):
    assert_has(breaches(validator, messages), promise, words)
    with pytest.raises(AssertionError, match=promise):
        p.assert_kept(breaches(p.delivery_breaches, messages))


def rescanned(*steps):
    """The story, then these markers, and keys restated."""
    stamps = {1: 3, 2: 0}
    more = [
        change(step, None, stamps[step], at(wall), c=7)
        if step in stamps
        else {"scan": step, "updated": at(wall)}
        for wall, step in enumerate(steps, 90)
    ]
    return [*story().values(), *more, {"resolved": at(200)}]


LATE = len(story())


def test_a_rescan_restates_each_key_once_and_another_may_replace_it():
    assert breaches(p.delivery_breaches, rescanned("begin", 1, 2, "end"), [LATE]) == []
    twice = rescanned("begin", 1, "begin", 1, 2, "end")
    assert breaches(p.delivery_breaches, twice, [LATE, LATE + 2]) == []


@pytest.mark.parametrize(
    ("steps", "rescans_after", "promise", "words"),
    [
        (("begin", 1, 2, 2, "end"), [LATE], ONCE, "repeated"),
        (("begin", 1, 2, "end", 2), [LATE], ONCE, "repeated"),
        ((2, "begin", 1, 2, "end"), [LATE], ONCE, "repeated"),
        (("begin", 1, 2, "end"), [], ONCE, "nobody asked"),
        (("begin", 1, "begin", 1, 2, "end"), [LATE], ONCE, "nobody asked"),
        (("begin", 1, "begin", 1, 2, "end"), [LATE, LATE + 3], ONCE, "nobody asked"),
        (("begin", 1, 2, "end", "end"), [LATE], ONCE, "not open"),
        (("begin", 1, 2), [LATE], ONCE, "end with begin"),
        (("begin", 1, "end"), [LATE], GAP, "left out"),
        ((), [LATE], GAP, "never began"),
    ],
)
def test_a_wrong_rescan_fails(steps, rescans_after, promise, words):
    assert_has(breaches(p.delivery_breaches, rescanned(*steps), rescans_after), promise, words)


def test_a_feed_that_backfills_scans_once_after_its_ddl():
    def found(*steps):
        return breaches(p.delivery_breaches, rescanned(*steps), backfills=True)

    assert found("begin", 1, 2, "end") == []
    assert_has(found(), GAP, "never began")
    assert_has(found("begin", 1, "begin", 1, 2, "end"), ONCE, "nobody asked")


def test_a_rescan_excuses_no_repeated_change():
    messages = rescanned("begin", 1, 2, "end")
    messages.insert(LATE + 1, story()["second update"] | {"updated": at(90, 1)})
    assert_has(breaches(p.each_change_once_in_order, messages, [LATE]), ONCE, "repeated")


def general_log(statement):
    return (
        "T\t    7 Connect\troot@localhost on db\nT\t    7 Query\tLOCK TABLES t READ\n"
        f"T\t    8 Connect\treader@127.0.0.1 on  using TCP/IP\n\t\t    8 Query\t{statement}\n"
    )


def test_gentle():
    assert not list(p.source_is_only_read(general_log("SELECT 1"), 1))
    assert_has(p.source_is_only_read(general_log("SELECT 1"), 60), p.GENTLE, "open for 60 s")
    for statement in ("LOCK TABLES t READ", "SET GLOBAL a = 1", "SELECT a FROM t FOR UPDATE"):
        assert_has(p.source_is_only_read(general_log(statement), 1), p.GENTLE, statement)


def test_bounded():
    assert not list(p.memory_is_bounded(50 << 20))
    assert_has(p.memory_is_bounded(500 << 20), p.BOUNDED, "held")


def test_secrets_stay_in():
    places = {"a": b"redacted", "b": f"key={PASSWORD}%2B".encode()}
    assert list(p.secrets_stay_in(places)) == [(p.SECRETS_STAY_IN, "b holds a secret")]


def file_name(wall, schema_version=1):
    return f"19700101000000{wall:09}{0:010}-{0:016}-1-1-00000000-t-{schema_version}.ndjson"


@pytest.mark.parametrize(
    ("name", "message", "words"),
    [
        (file_name(30), change(1, 0, 1, at(30)), None),
        (file_name(10), change(1, 0, 1, at(10)), "appeared after a later name"),
        (file_name(20), change(1, 0, 2, at(20)), "changed or went"),
        (".tailrace-1.tmp", {}, "left unfinished"),
        (file_name(30), change(1, 0, 1, at(29)), "does not fit"),
        (file_name(30)[:33] + ".RESOLVED", {"resolved": at(31)}, "does not fit"),
        (file_name(30, schema_version=0), change(1, 0, 1, at(30)), "later schema version"),
        (file_name(30), change(1, 0, 1, at(30), c=7), "other columns"),
    ],
)
def test_a_second_file(name, message, words, tmp_path):
    consumer = FileConsumer(Folder(tmp_path))
    for each_name, each in [(file_name(20), change(1, 0, 1, at(20))), (name, message)]:
        (tmp_path / each_name).write_text(json.dumps(each) + "\n")
        consumer.poll()
    if words:
        assert_has(consumer.breaches(), ONCE, words)
    else:
        assert not list(consumer.breaches())
