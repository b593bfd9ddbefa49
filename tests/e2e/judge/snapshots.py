"""Holds the snapshots of a table against the source's record of its changes.

The record has no order of commits, only each writer's and each key's. So a moment in the source's
history is a cut: how many transactions of each writer have committed. A snapshot is right if it is
the table at some cut, no earlier than that of the snapshot before it.
"""

import collections

from judge.promises import COMMITTED_ONLY, EXACTLY_ONCE, NO_SILENT_GAP, Breach

_ALWAYS = (None, 0)


def lives_of(first_rows, changes):
    """For each key, the value that each transaction left it with, or None for no row."""
    lives = collections.defaultdict(lambda: {_ALWAYS: None})
    for key, value in first_rows.items():
        lives[key][_ALWAYS] = value
    for key, value, transaction in changes:
        lives[key][transaction] = value
    return {key: list(life.items()) for key, life in lives.items()}


def history_breaches(lives, snapshots):
    """`snapshots` has the value of each key by a snapshot's name, oldest first."""
    cut = collections.Counter()
    for name, rows in snapshots.items():
        for key in rows.keys() - lives.keys():
            yield Breach(COMMITTED_ONLY, f"{name} has {key}, which never existed")
        later = cut.copy()
        if breach := _advance(later, lives, rows):
            yield Breach(breach.promise, f"{name} {breach.what}")
        else:
            cut = later


def _advance(cut, lives, rows):
    """Moves `cut` only as far as some row proves it to be. Returns a Breach if none fits."""
    has_moved = True
    while has_moved:
        has_moved = False
        for key, life in lives.items():
            values, value = [value for _, value in life], rows.get(key)
            due = max(i for i, ((writer, count), _) in enumerate(life) if count <= cut[writer])
            if value not in values[due:]:
                if value is None:
                    return Breach(NO_SILENT_GAP, f"lacks {key}")
                if value not in values:
                    return Breach(COMMITTED_ONLY, f"has {key} as {value}, which it never was")
                return Breach(EXACTLY_ONCE, f"has {key} as {value} after {life[due]}")
            for (writer, count), _ in life[: values.index(value, due) + 1]:
                has_moved |= count > cut[writer]
                cut[writer] = max(cut[writer], count)
    return None
