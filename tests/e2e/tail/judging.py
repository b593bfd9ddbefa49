"""Runs statements on a server, and holds what `tail` makes of them against SELECT."""

import re

from oracle import assert_replays_to_select
from oracle.exact_json import Members, parse, spell

DEFAULT_METADATA = {"mariadb": "NO_LOG", "mysql": "MINIMAL"}

_DDL = re.compile(r"\b(CREATE|ALTER|DROP|RENAME|TRUNCATE)\b", re.IGNORECASE)


def judge_afterwards(tailrace, db, statements, run=None):
    """Reads the finished log twice: by file with before images, and by GTID without."""
    server = db.server
    by_file, by_gtid = server.coordinate("file"), server.coordinate("gtid")
    for statement in statements:
        (run or db.sql)(statement)

    def tail(since, options):
        return tailrace.run(
            "tail", db.url(), "*", "--since", since, "--until", "now", "--with", options
        )

    with_diff = tail(by_file, "ddl,diff")
    assert_replays_to_select(with_diff.lines, db)
    assert tail(by_gtid, "ddl").lines == [_without_before(line) for line in with_diff.lines]
    return with_diff


def judge_live(tailrace, db, statements, run=None):
    """Lets `tail` catch up before each DDL, as it must where definitions come from the catalog."""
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
