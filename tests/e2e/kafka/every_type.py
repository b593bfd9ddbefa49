"""The tables and changes of every_type.sql, and a comparison that shows where records differ."""

import re
from pathlib import Path

TABLES, CHANGES = Path(__file__).with_suffix(".sql").read_text().split(";\n-- changes\n")
TABLE_NAMES = re.findall(r"CREATE TABLE (\w+)", TABLES)


def without_extremes(script):
    """Maxwell garbles that table's values, and fails on one of its types."""
    return ";\n".join(each for each in script.split(";\n") if " extremes " not in each)


def assert_same(sides):
    """`sides` has their records and ours for each topic."""
    differences = []
    for topic, (theirs, ours) in sides.items():
        assert theirs, f"{topic} has none of their records"
        if len(theirs) != len(ours):
            differences.append(f"{topic}: they wrote {len(theirs)} records, and we {len(ours)}")
        for pair in zip(theirs, ours, strict=False):
            texts = [repr(record) for record in pair]
            if texts[0] != texts[1]:
                unequal = (i for i, (a, b) in enumerate(zip(*texts, strict=False)) if a != b)
                start = max(next(unequal, 0) - 70, 0)
                shown = [text[start : start + 200] for text in texts]
                differences.append(f"{topic}:\n  theirs {shown[0]}\n  ours   {shown[1]}")
    assert not differences, "\n".join(list(dict.fromkeys(differences))[:20])
