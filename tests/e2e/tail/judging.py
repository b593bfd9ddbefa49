"""Runs statements on a server, and holds what `tail` makes of them against SELECT."""

import re

from oracle import assert_replays_to_select
from oracle.exact_json import Members, parse, spell
from tail.reading import Reader

DEFAULT_METADATA = {"mariadb": "NO_LOG", "mysql": "MINIMAL"}

_DDL = re.compile(r"\b(CREATE|ALTER|DROP|RENAME|TRUNCATE)\b", re.IGNORECASE)


def judge_afterwards(tailrace, db, statements, run=None):
    """Reads the finished log by file with before images, by GTID without, and from the disk."""
    reader, tables = Reader(tailrace, db), f"{db.name}.*"
    for statement in statements:
        (run or db.sql)(statement)

    with_diff = reader.read(tables, options="ddl,diff")
    assert_replays_to_select(with_diff.lines, db)
    by_gtid = reader.read(tables, mode="gtid", options="ddl")
    assert by_gtid.lines == [_without_before(line) for line in with_diff.lines]

    from_disk = reader.read(tables, source=db.server.binlog_folder, options="ddl,diff")
    assert from_disk.lines == with_diff.lines
    return with_diff


def judge_live(tailrace, db, statements, run=None):
    """Lets `tail` catch up before each DDL, so that each definition meets the catalog's."""
    marks = db.server.database()
    marks.sql("CREATE TABLE marks (id INT PRIMARY KEY)")
    tail = tailrace.follow(db.url(), "*", f"{marks.name}.marks", "--with", "ddl,diff")

    def catch_up(mark):
        marks.sql(f"INSERT INTO marks VALUES ({mark})")
        tail.wait_for_stdout(f'"key": [{mark}], "topic": "{marks.name}.marks"')

    for number, statement in enumerate(statements):
        if _DDL.search(statement):
            catch_up(number)
        (run or db.sql)(statement)
    catch_up(-1)
    lines = [line for line in tail.stop().lines if not line.endswith(f'"{marks.name}.marks"}}')]
    marks.drop()
    assert_replays_to_select(lines, db)
    return tail


def _without_before(line):
    return spell(Members(member for member in parse(line) if member[0] != "before"))
