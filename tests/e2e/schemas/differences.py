"""Collects every difference of a run, and reports them by kind."""

import os
from collections import defaultdict
from dataclasses import dataclass

EXAMPLES_PER_KIND = int(os.environ.get("TAILRACE_EXAMPLES", "1"))
EARLIER_STATEMENTS = 8


@dataclass
class _Difference:
    size: int  # Of its statement. The shortest makes the best example.
    text: str


class Differences:
    def __init__(self):
        self._by_kind = defaultdict(list)

    def add(self, kind, history, detail, step=None, table=None):
        lines = [f"seed {history.seed} on {history.server.kind}", *detail.splitlines()]
        if step:
            lines += [f"at offset {step.end}: {_describe(step)}", f"session: {step.settings}"]
        if step and table:
            earlier = [other for other in history.steps_behind(step, table) if other is not step]
            lines.append(f"the last statements on {'.'.join(table)} before it:")
            lines += [f"  {_describe(other)}" for other in earlier[-EARLIER_STATEMENTS:]]
        size = len(step.statement.text) if step else 0
        self._by_kind[kind].append(_Difference(size, "\n    ".join(lines)))

    def report(self):
        """Empty if there are none."""
        kinds = sorted(self._by_kind.items(), key=lambda item: -len(item[1]))
        lines = [f"{len(found):6} {kind}" for kind, found in kinds]
        for kind, found in kinds:
            shortest = sorted(found, key=lambda difference: difference.size)[:EXAMPLES_PER_KIND]
            lines += [f"\n{kind}: {difference.text}" for difference in shortest]
        return "\n".join(lines)


def _describe(step):
    text = step.statement.text.replace("\n", "⏎")
    return text if step.is_accepted else f"{text} (failed, but logged)"
