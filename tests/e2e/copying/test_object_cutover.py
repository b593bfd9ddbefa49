"""No trigger or event acts on the target before a cutover stands (exactly once)."""

import signal

import pytest

from copying.move import MARIADB, MYSQL, NOTE, PAGE, as_root, only_if_long
from copying.objects import (
    APPLICATION,
    assert_application_works,
    cut_over,
    enabled_events,
    mysql_if_long,
    names,
    run_each,
)
from feed.changefeed import assert_says
from harness import wait_until

HOOKS = ("--lock", NOTE, "--unlock", NOTE, "--give-back", NOTE)
KILLED = -signal.SIGKILL
STEPS = ["during-rehearsal", "after-trigger", "before-unlock", "before-events"]
on_mariadb = pytest.mark.servers(MARIADB)


@pytest.mark.parametrize(
    ("kind", "step"), [(MARIADB, s) for s in STEPS] + only_if_long((MYSQL, s) for s in STEPS)
)
def test_a_killed_cutover_is_undone_or_finished(step, move):
    run_each(move.source, APPLICATION)
    move.copy(*HOOKS, env={"TAILRACE_CRASH_AT": step}, expect=KILLED)
    assert not enabled_events(move.target)
    if step in STEPS[:2]:
        assert names(move.target, "triggers")
        move.source.sql("UPDATE orders SET total = total + 1; INSERT INTO orders (id) VALUES (9)")
        move.follow().stop()
        assert not names(move.target, "triggers")
        move.assert_equal()
        move.source.sql("DELETE FROM orders WHERE id = 9; DELETE FROM audit WHERE id = 3")
    move.copy(*HOOKS)
    assert_application_works(move.target)


@mysql_if_long
def test_triggers_that_cannot_be_made_in_time_are_taken_back(move, steps):
    run_each(move.source, APPLICATION)
    move.source.sql("""
        CREATE TABLE zoo (id INT PRIMARY KEY);
        CREATE TRIGGER last BEFORE DELETE ON zoo FOR EACH ROW DO 1""")
    copy = move.follow(*PAGE, *HOOKS, "--max-pause", "3s")
    reader = move.target.session()
    reader.sql("BEGIN; SELECT * FROM zoo")
    cut_over(copy).wait_for_stderr("the source has been given back")
    reader.sql("COMMIT")
    copy.wait_for_stderr("ran out while triggers")
    assert not names(move.target, "triggers") and not enabled_events(move.target)

    move.source.sql("INSERT INTO orders (id) VALUES (9)")
    move.await_target(copy, "SELECT note FROM orders WHERE id = 9", [("12",)])
    cut_over(copy).wait()
    assert steps() == ["lock", "failed", "lock", "succeeded"]
    move.assert_equal()
    assert names(move.target, "triggers") == names(move.source, "triggers")


@on_mariadb
def test_a_restart_takes_the_triggers_only_from_empty_tables(move):
    run_each(move.source, APPLICATION)
    move.copy()
    move.copy("--restart", expect=1)
    assert_application_works(move.target)
    move.target.sql("TRUNCATE orders; TRUNCATE audit")
    move.follow("--restart").stop()
    assert not names(move.target, "triggers") and not enabled_events(move.target)
    move.copy()
    assert_application_works(move.target)


@pytest.mark.long
def test_an_event_runs_on_the_target_only_after_the_cutover(move, set_global):
    set_global(event_scheduler="ON")
    move.source.sql("""
        CREATE TABLE ticks (id INT AUTO_INCREMENT PRIMARY KEY);
        CREATE EVENT tick ON SCHEDULE EVERY 1 SECOND DO INSERT INTO ticks VALUES ()""")
    copy = move.follow(*PAGE, "--lock", as_root(move.source, "ALTER EVENT tick DISABLE"))
    assert_says(copy, "the source's events go on running")
    count = "SELECT COUNT(*) FROM ticks"
    copy.wait_for(lambda: move.target.value(count) > 2, "ticks")
    cut_over(copy).wait()
    wait_until(lambda: move.target.value(count) > move.source.value(count), "the target's tick")
