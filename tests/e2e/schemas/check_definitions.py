"""Holds what the program `definitions` makes of a history's log against the server's catalog."""

import json
import subprocess
from collections import defaultdict

from harness.process import PROGRAM
from schemas.defaults import is_same_default

_COLUMN_MEMBERS = ("length", "scale", "is_unsigned", "is_json", "charset", "labels", "not_null")
_COLUMN_MEMBERS += ("generated", "is_auto_increment")
_KEY_MEMBERS = ("name", "kind", "parts", "columns", "parent", "parent_columns")
_KEY_MEMBERS += ("on_delete", "on_update")


def check_definitions(history, differences):
    command = [PROGRAM.parent / "definitions", history.binlog, *history.patterns]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        differences.add("definitions failed", history, done.stderr.decode(errors="replace")[-2000:])
        return
    entries = defaultdict(dict)
    for line in map(json.loads, done.stdout.splitlines()):
        for entry in line["tables"]:
            entries[history.step_at(line["position"])][tuple(entry["table"])] = entry

    ours, theirs, wrong = {}, {}, set()
    for step in history.steps:
        before = dict(ours)
        ours |= entries[step]
        theirs |= step.definitions
        tables = {*step.definitions, *entries[step]}
        # A table that is already wrong stays so, and spoils those that are made from it.
        was_wrong = set(wrong)
        is_spoiled = bool(was_wrong & {*step.statement.tables})
        for table in sorted(tables):
            found = list(_compare(ours.get(table), theirs.get(table)))
            wrong = wrong | {table} if found else wrong - {table}
            if is_spoiled or table in was_wrong:
                continue
            for kind, our_value, their_value in found or _compare_ids(step, table, before, ours):
                detail = f"ours   {our_value}\nserver {their_value}"
                differences.add(kind, history, detail, step, table)


def _compare(entry, theirs):
    """Yields the kind of each difference, our value and the server's."""
    is_gone = not entry or entry.get("gone")
    if is_gone or not theirs:
        if not is_gone or theirs:
            yield "table exists", not is_gone, bool(theirs)
        return
    if "declared" not in entry:
        yield "not followed", entry, "a table"
        return
    ours = {"engine": "innodb", "key": entry.get("key", []), **entry["declared"]}
    for member in ("engine", "charset", "key"):
        if ours.get(member) != theirs[member]:
            yield f"table {member}", ours.get(member), theirs[member]
    yield from _compare_columns(ours.get("columns", []), theirs["columns"])
    for member in ("indexes", "foreign_keys"):
        yield from _compare_keys(member, ours.get(member, []), theirs[member])


def _compare_columns(our_columns, their_columns):
    names = [[column["name"] for column in columns] for columns in (our_columns, their_columns)]
    if names[0] != names[1]:
        yield "column names", *names
        return
    for declared, theirs in zip(our_columns, their_columns, strict=True):
        ours = dict(declared)
        if "labels" in ours:
            ours["labels"] = [bytes.fromhex(h).decode(errors="replace") for h in ours["labels"]]
        # The server rewrites an expression, so only its presence can be compared.
        if "generated" in ours:
            ours["generated"] = True
        members = _COLUMN_MEMBERS if ours["type"] == theirs["type"] else ["type"]
        for member in members:
            if ours.get(member) != theirs.get(member):
                yield f"column {member}", ours, theirs
        if "doubtful_labels" in ours:
            yield "column labels in doubt", ours, theirs
        if not is_same_default(ours, theirs):
            kinds = (column.get("default_kind", "none") for column in (ours, theirs))
            yield "column default: {} for {}".format(*kinds), ours, theirs


def _compare_keys(member, *both):
    ours, theirs = ({key["name"]: _comparable(key) for key in keys} for keys in both)
    if sorted(ours) != sorted(theirs) or len(ours) != len(both[0]):
        yield f"{member} names", sorted(key["name"] for key in both[0]), sorted(theirs)
        return
    for name in ours:
        for part in sorted({*ours[name], *theirs[name]}):
            if ours[name].get(part) != theirs[name].get(part):
                yield f"{member} {part}", ours[name], theirs[name]


def _comparable(key):
    """Only what the catalog shows. Servers keep the letter case of some columns as it was typed."""
    key = {name: value for name, value in key.items() if name in _KEY_MEMBERS and value != "none"}
    for member in key.keys() & {"columns", "parent_columns"}:
        key[member] = [name.lower() for name in key[member]]
    if "parts" in key:
        key["parts"] = [(p.get("column", "").lower(), p.get("prefix")) for p in key["parts"]]
    return key


def _compare_ids(step, table, before, after):
    """A column must keep its id through ALTER and RENAME, and a new one must get a new id."""
    statement, old_name = step.statement, table
    if not step.is_accepted or (statement.fates is None and not statement.moves):
        return
    for old, new in reversed(statement.moves):
        old_name = old if new == old_name else old_name
    old, new = (
        {c["name"]: c.get("id") for c in entry.get("declared", {}).get("columns", [])}
        for entry in (before.get(old_name, {}), after.get(table, {}))
    )
    fates = (table in statement.tables and statement.fates) or {}
    kept = {fates.get(name, name): number for name, number in old.items()}
    kept = {name.lower(): number for name, number in kept.items() if name}
    for name, number in new.items():
        is_right = (
            number == kept[name.lower()] if name.lower() in kept else number not in old.values()
        )
        if not is_right or [*new.values()].count(number) > 1:
            yield "column id", new, f"before the statement: {old}"
            return
