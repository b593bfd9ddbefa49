"""Wagtail: JSON, UUIDs, checks and full-text indexes, and over 200 migrations."""

import sys

import pytest

from applications.moving import assert_moved, move_under_writes, program, routes
from copying.move import PAGE, press_button
from harness import ROOT
from migrations.any_rows import AnyRows
from migrations.test_wagtail import EMPTY_UNTIL, NEEDED_VALUES, migrations

pytestmark = pytest.mark.timeout(1800)


def site(db):
    """See wagtail_editor.py."""
    module = [sys.executable, "-m", "applications.wagtail_editor"]
    return program("env", f"PYTHONPATH={ROOT}/tests/e2e", *module, db.server.socket, db.name)


@routes()
def test_wagtail_moves_under_edits_and_runs_on_the_target(move, tailrace):
    with site(move.source) as ask:
        ask("migrate")
        for number in range(1, 5):
            ask(f"edit {number}")
        move_under_writes(move, tailrace.folder, lambda number: ask(f"edit {4 + number}"))
        found = ask("query")
    assert all(found.values()), found

    with site(move.target) as ask:
        ask("check_migrations")
        status, html = ask("serve /page-1/")
        assert (status, "Aardvark 2" in html) == (200, True)
        assert ask("query") == found
        ask("retitle page-1")
        assert "Edited here" in ask("serve /page-1/")[1]
        ask("edit 1000000")
        assert "Zürich 犬" in ask("serve /page-1000000/child/")[1]

        assert ask("count_by_uuid page-3") == 1


@routes()
def test_wagtail_is_migrated_during_a_copy(move):
    rows, running = AnyRows(move.source, NEEDED_VALUES), None
    for step, tables in migrations(move.source):
        running = running or move.start(*PAGE, "--lock", "none").wait_for_stderr("streaming from")
        assert running.returncode is None, f"before {step}: {running}"
        for table in tables:
            if step >= EMPTY_UNTIL.get(table, ""):
                rows.write(table)
    last = "SELECT COUNT(*) FROM django_migrations"
    running.wait_for(lambda: move.target.sql(last) == move.source.sql(last), timeout=900)
    press_button(running).wait(timeout=300)
    print(*running.warnings, sep="\n")
    assert_moved(move)
