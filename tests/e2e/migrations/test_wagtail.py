"""Every migration of a real application, with rows in between, read live, late and from files."""

import json
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness import KINDS
from migrations.any_rows import AnyRows
from migrations.consumer import consume
from oracle import select_table
from oracle.exact_json import parse, spell

pytestmark = pytest.mark.default_settings

SITE = Path(__file__).with_name("wagtail_site.py")
# The migrations that convert rows fail on just any values in these columns.
REVISION = "SELECT JSON_OBJECT('content_type', MIN(id), 'title', 'é') FROM django_content_type"
UNDER_THE_ROOT = "SELECT CONCAT('0001', LPAD(id % 10000, 4, 0)) FROM wagtailcore_collection"
NEEDED_VALUES = {
    "wagtailcore_collection": {"path": UNDER_THE_ROOT},
    "wagtailcore_grouppagepermission": {"permission_type": "SELECT 'unlock'"},
    "wagtailcore_pagerevision": {"content_json": REVISION, "content": REVISION},
    "wagtailcore_revision": {"content": REVISION},
    "wagtailcore_workflowstate": {"object_id": "SELECT MIN(id) FROM wagtailcore_page"},
}
# That migration points a foreign key at an empty table.
EMPTY_UNTIL = {"wagtailsearchpromotions_searchpromotion": "wagtailsearchpromotions.0005"}


def migrations(db):
    """Applies one more at each step, and gives its name and the tables that it touched."""
    command = [sys.executable, "-P", SITE, db.server.socket, db.name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as site:
        for line in site.stdout:
            name, quoted = json.loads(line)
            yield name, sorted({*quoted} & {*tables_of(db)} - {"django_migrations"})
            site.stdin.write(b"\n")
            site.stdin.flush()
    assert site.returncode == 0, f"the migration after {name} failed"


def tables_of(db):
    return [name for (name,) in db.sql("SHOW TABLES")]


def rows_of(db, tables):
    return Counter((name, row) for name in tables for _, row in select_table(db, name).rows)


def write_rows(db, rows, step, tables):
    """Between two changes to `steps`. Returns the rows that went, and those that came."""
    before = rows_of(db, tables)
    db.sql("BEGIN; INSERT INTO steps VALUES (%s)", [step])
    for table in tables:
        if step >= EMPTY_UNTIL.get(table, ""):
            rows.write(table)
    db.sql("DELETE FROM steps WHERE name = %s; COMMIT", [step])
    after = rows_of(db, tables)
    return before - after, after - before


def rows_by_step(lines):
    """As write_rows gives them."""
    net, step = defaultdict(Counter), None
    for message in map(dict, map(parse, lines)):
        table = message["topic"].partition(".")[2]
        if table == "steps":
            step = message["after"] and message["key"][0]
        elif step:
            for image, sign in (("before", -1), ("after", 1)):
                if message[image]:
                    net[step][table, spell(message[image])] += sign
    return {step: (-counts, +counts) for step, counts in net.items()}


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "kind", [pytest.param(k, marks=[] if k == "mariadb" else pytest.mark.long) for k in KINDS]
)
def test_wagtails_migrations_need_no_human(fresh_server, changefeed, tailrace):
    db = fresh_server().database()
    db.sql("CREATE TABLE steps (name VARCHAR(190) PRIMARY KEY)")
    live, stopped = (changefeed(db, tables=f"DATABASE {db.name}") for _ in range(2))
    stopped.catch_up()
    process = live.start().wait_for_stderr("streaming from")

    rows = AnyRows(db, NEEDED_VALUES)
    written = {step: write_rows(db, rows, step, tables) for step, tables in migrations(db)}
    assert len(written) > 200
    print(len(written), "migrations,", sum(came.total() for _, came in written.values()), "rows")
    db.sql("INSERT INTO steps VALUES ('done')")
    assert all(db.sql(f"SELECT 1 FROM {table} LIMIT 1") for table in tables_of(db))

    process.wait_for(lambda: "done" in live.out.ids("steps"), "the last step")
    process.stop()
    for feed in (live, stopped):
        feed.catch_up()
        copies = consume(feed.out)
        for table in tables_of(db):
            copies[table].assert_equals(db, table)

    tail = tailrace.run("tail", db.server.binlog_folder, f"{db.name}.*", "--with", "diff")
    printed = rows_by_step(tail.lines)
    for step, (went, came) in written.items():
        assert printed.get(step, ({}, {})) == (went, came), step
