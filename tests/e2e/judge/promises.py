"""The validators. Each yields a Breach, under the promise's name, for what it finds wrong."""

import itertools
import re
from collections import defaultdict
from typing import NamedTuple

from harness import PASSWORD, READER
from oracle.exact_json import Members, parse, spell

RIGHT_OR_STOPPED = "Right or stopped"
COMMITTED_ONLY = "Committed only"
NO_SILENT_GAP = "No silent gap"
EXACTLY_ONCE = "Exactly once"
RESOLVED = "Resolved"
BOUNDED = "Bounded"
GENTLE = "Gentle"
SECRETS_STAY_IN = "Secrets stay in"

MOST_RESIDENT_BYTES = 200_000_000
OLDEST_SNAPSHOT_SECONDS = 20


class Breach(NamedTuple):
    promise: str
    what: str


def assert_kept(breaches):
    found = defaultdict(list)
    for breach in breaches:
        found[breach.promise].append(breach.what)
    report = [
        f"{promise}, broken {len(whats)} times:" + "".join(f"\n  {what}" for what in whats[:4])
        for promise, whats in found.items()
    ]
    assert not report, "\n".join(report)


def delivery_breaches(evidence):
    for validator in (
        each_change_once_in_order,
        tables_end_as_selected,
        columns_follow_ddl,
        scans_are_marked,
        scans_are_those_asked_for,
        scans_are_whole,
        updated_rises,
        transactions_stay_whole,
        resolved_holds,
    ):
        yield from validator(evidence)


def each_change_once_in_order(evidence):
    """A key's messages are its committed changes, and at most once a scan, the row as it stood."""
    for row in {*evidence.first_rows, *evidence.changes_by_row, *evidence.messages_by_row}:
        # Past the first, a key's breaches would only be its echoes.
        yield from itertools.islice(_follow(row, evidence), 1)


def _follow(row, evidence):
    first = evidence.first_rows.get(row)
    changes = evidence.changes_by_row.get(row, [])
    messages = evidence.messages_by_row.get(row, [])
    steps = [(change.before, change.after) for change in changes]
    versions = [first, *(change.after for change in changes)]
    done, last_scan = 0, None
    for message in messages:
        step = (message.before, message.after)
        scan = evidence.scan_numbers[message]
        if done < len(steps) and step == steps[done]:
            done += 1
        elif step == (None, versions[done]) and message.after and scan != last_scan:
            last_scan = None if evidence.may_repeat_chunks else scan
        elif step in steps[done:]:
            if any((other.before, other.after) == steps[done] for other in messages):
                yield Breach(EXACTLY_ONCE, f"out of order: {message}")
            yield Breach(NO_SILENT_GAP, f"lost {changes[done]} before {message}")
        elif step in steps or step == (None, versions[done]):
            yield Breach(EXACTLY_ONCE, f"repeated: {message}")
        elif not message.before and message.after in versions:
            yield Breach(EXACTLY_ONCE, f"scanned while the stream had {versions[done]}: {message}")
        elif {v.stamp for v in step if v} <= {v.stamp for v in versions if v} and message.after:
            yield Breach(RIGHT_OR_STOPPED, f"values that the row never had: {message}")
        else:
            yield Breach(COMMITTED_ONLY, f"never committed: {message}")
    if done < len(steps):
        yield Breach(NO_SILENT_GAP, f"lost {changes[done]}")
    if not messages:
        yield Breach(NO_SILENT_GAP, f"the scan lost {row}")


def tables_end_as_selected(evidence):
    replayed = defaultdict(set)
    for (topic, _), messages in evidence.messages_by_row.items():
        last = dict(parse(messages[-1].line))
        if last["after"]:
            kept = Members(pair for pair in last["after"] if pair[0] in evidence.columns[topic])
            replayed[topic].add((spell(last["key"]), spell(kept)))
    for topic, table in evidence.last_rows.items():
        for key, row in sorted(replayed[topic] ^ set(table.rows)):
            where = "the sink" if (key, row) in replayed[topic] else "SELECT"
            yield Breach(RIGHT_OR_STOPPED, f"only {where} ends with {topic} {row[:300]}")


def columns_follow_ddl(evidence):
    """Each DDL comes once, between the rows with the old columns and those with the new."""
    for topic, columns in evidence.columns.items():
        ddl = [ddl for ddl in evidence.ddl if ddl.topic == topic]
        messages = [message for message in evidence.messages if message.topic == topic]
        delivered = [message.fields["ddl"] for message in messages if "ddl" in message.fields]
        if delivered != [each.statement for each in ddl]:
            yield Breach(EXACTLY_ONCE, f"the DDL of {topic} came as {delivered}, not as in {ddl}")
            continue
        added = {}
        for message in messages:
            if "ddl" in message.fields:
                added = ddl.pop(0).added_columns
            for row in filter(None, map(message.fields.get, ("before", "after"))):
                if row.keys() != {*columns, *added} or not added.items() <= row.items():
                    yield Breach(RIGHT_OR_STOPPED, f"the added columns were {added} at {message}")


def _logged(evidence):
    """The Change behind each message that came from the log."""
    changes = {(c.topic, c.key, c.before, c.after): c for c in evidence.changes}
    # Each is taken once, as a scan may restate an insert.
    found = ((m, changes.pop((m.topic, m.key, m.before, m.after), None)) for m in evidence.messages)
    return {message: change for message, change in found if change}


def scans_are_marked(evidence):
    logged = _logged(evidence)
    last_marker = dict.fromkeys(evidence.columns)
    for message in evidence.messages:
        is_in_scan = last_marker.get(message.topic) == "begin"
        if marker := message.fields.get("scan"):
            last_marker[message.topic] = marker
            if marker != "begin" and not is_in_scan:
                yield Breach(EXACTLY_ONCE, f"the markers end a scan that is not open: {message}")
        elif message.key and message not in logged and (not is_in_scan or message.time.logical):
            yield Breach(EXACTLY_ONCE, f"neither a new change nor part of a scan: {message}")
    for topic, marker in last_marker.items():
        if marker != "end":
            yield Breach(EXACTLY_ONCE, f"the scan markers of {topic} end with {marker}")


def scans_are_those_asked_for(evidence):
    """Each has a request or a DDL of its own before it, which replaces an unfinished scan."""
    for topic in evidence.columns:
        asked = [each.after_messages for each in evidence.scan_requests if each.topic == topic]
        own = [(index, m.fields) for index, m in enumerate(evidence.messages) if m.topic == topic]
        if evidence.backfills:
            asked = sorted(asked + [index for index, fields in own if "ddl" in fields])
        begun = [index for index, fields in own if fields.get("scan") == "begin"]
        for number, index in enumerate(begun):
            if number >= len(asked) or index < asked[number]:
                yield Breach(EXACTLY_ONCE, f"nobody asked for {evidence.messages[index]}")
        if not begun or begun[-1] < asked[-1]:
            yield Breach(NO_SILENT_GAP, f"the last scan of {topic} that was asked for never began")


def scans_are_whole(evidence):
    """Each row that exists at an `end` marker has had a message since `begin`."""
    rows, unseen = defaultdict(set), defaultdict(set)
    for topic, key in evidence.first_rows:
        rows[topic].add(key)
    for message in evidence.messages:
        topic, marker = message.topic, message.fields.get("scan")
        if message.key:
            unseen[topic].discard(message.key)
            (rows[topic].add if message.after else rows[topic].discard)(message.key)
        elif marker == "begin":
            unseen[topic] = set(rows[topic])
        elif marker == "end" and unseen[topic]:
            yield Breach(NO_SILENT_GAP, f"the scan left out {min(unseen[topic])}: {message}")


def updated_rises(evidence):
    """Strictly for a key. The rows of a scanned chunk share one."""
    for messages in evidence.messages_by_row.values():
        for earlier, later in itertools.pairwise(messages):
            if later.time <= earlier.time:
                yield Breach(EXACTLY_ONCE, f"updated does not rise from {earlier} to {later}")
    for topic in evidence.columns:
        for earlier, later in itertools.pairwise(m for m in evidence.messages if m.topic == topic):
            if later.time < earlier.time:
                yield Breach(EXACTLY_ONCE, f"updated falls from {earlier} to {later}")


def transactions_stay_whole(evidence):
    """Each has a wall time of its own, in commit order, and counts its changes from 0."""
    logged = _logged(evidence)
    time_of = {change: message.time for message, change in logged.items()}
    transactions = defaultdict(list)
    for change in evidence.changes:
        transactions[change.transaction].append(time_of.get(change))
    owners = {m.time.wall: "a scan" for m in evidence.messages if m.key and m not in logged}
    last_walls = {}
    for transaction, times in sorted(transactions.items()):
        if None in times:
            continue  # Reported as lost.
        wall = times[0].wall
        counts = sorted({t.logical for t in times}) if evidence.has_predicate else range(len(times))
        if times != [(wall, logical) for logical in counts]:
            yield Breach(EXACTLY_ONCE, f"transaction {transaction} is stamped {times[:20]}")
        if owners.setdefault(wall, transaction) != transaction:
            yield Breach(EXACTLY_ONCE, f"transaction {transaction} shares {wall}: {owners[wall]}")
        if wall < last_walls.get(transaction[0], 0):
            yield Breach(EXACTLY_ONCE, f"transaction {transaction} precedes its writer's last")
        last_walls[transaction[0]] = wall


def resolved_holds(evidence):
    last_logical = defaultdict(int)
    for wall, logical in (m.time for m in evidence.messages if not m.is_resolved):
        last_logical[wall] = max(last_logical[wall], logical)
    unscanned = set(evidence.columns)
    resolved = None
    for message in evidence.messages:
        if resolved and message.time <= resolved.time:
            yield Breach(RESOLVED, f"{resolved.line} is followed by {message}")
        if message.fields.get("scan") == "end":
            unscanned.discard(message.topic)
        if not message.is_resolved:
            continue
        resolved = message
        if unscanned:
            yield Breach(RESOLVED, f"{message.line} came before the scan of {unscanned} ended")
        if message.time.logical < last_logical[message.time.wall]:
            yield Breach(RESOLVED, f"{message.line} falls inside a transaction")
    if not resolved or resolved.time < max(message.time for message in evidence.messages):
        yield Breach(RESOLVED, "it did not pass the last change once the tables were idle")


def memory_is_bounded(peak_resident_bytes):
    if peak_resident_bytes > MOST_RESIDENT_BYTES:
        yield Breach(BOUNDED, f"the feed held {peak_resident_bytes} bytes")


_LOG_ENTRY = re.compile(r"\t *(\d+) (Connect|Query|Prepare|Execute)\t(.*)")
_HARMLESS = re.compile(
    r"\(*(SELECT|SHOW|DO|SET|BEGIN|START TRANSACTION|COMMIT|ROLLBACK)\b"
    r"(?!(?<=SET) +(GLOBAL|PERSIST)|.*\b(FOR UPDATE|INTO OUTFILE)\b)",
    re.IGNORECASE,
)


def source_is_only_read(general_log, oldest_snapshot_seconds):
    is_reader = {}
    statements = []
    for connection, command, text in _LOG_ENTRY.findall(general_log):
        if command == "Connect":
            is_reader[connection] = text.startswith(f"{READER}@")
        elif is_reader.get(connection):
            statements.append(text.strip())
    assert statements, "the general log shows nothing of the feed"
    for statement in statements:
        if not _HARMLESS.match(statement):
            yield Breach(GENTLE, f"the feed ran {statement[:200]}")
    if oldest_snapshot_seconds > OLDEST_SNAPSHOT_SECONDS:
        yield Breach(GENTLE, f"the feed kept a transaction open for {oldest_snapshot_seconds} s")


def secrets_stay_in(contents_by_place):
    """Every secret in these tests holds PASSWORD."""
    for place, contents in contents_by_place.items():
        if PASSWORD.encode() in contents:
            yield Breach(SECRETS_STAY_IN, f"{place} holds a secret")
