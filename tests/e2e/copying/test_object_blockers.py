"""What cannot be seen or moved blocks the cutover, and --leave lets it pass."""

import re

import pytest

from copying.move import ACROSS, MARIADB, MYSQL, NOTE, PAGE, only_if_long, report
from copying.objects import (
    APPLICATION,
    assert_application_works,
    cut_over,
    mysql_if_long,
    names,
    run_each,
)
from feed.changefeed import DOGS, assert_says
from harness import PASSWORD

on_mariadb = pytest.mark.servers(MARIADB)


def assert_blocked(process, cause, fix):
    """It may have other blockers too."""
    blockers = re.findall(r"^tailrace: error: (.*)\n  fix: (.*)", process.stderr, re.MULTILINE)
    assert any(cause in ours and fix in theirs for ours, theirs in blockers), process
    return process


def run_fix(process, server):
    """Runs each GRANT that it has asked for."""
    grants = set(re.findall(r"GRANT [^;\n]*;", process.stderr))
    assert grants, process
    server.sql(" ".join(grants))


@mysql_if_long
def test_a_missing_grant_on_the_source_is_named_at_the_start(move, account):
    run_each(move.source, APPLICATION)
    move.source_url = move.source.url(user=account())
    refused = move.copy(expect=1)
    refused.assert_error("events and triggers and views", fix="GRANT EVENT, SHOW VIEW, TRIGGER ON")
    assert not move.target.sql("SHOW TABLES")

    copy = move.start(*PAGE, "--lock", "true").wait_for_stderr("there will be no cutover")
    copy.wait_for_stderr("there is no cutover for now")
    assert report(copy)["stage"] != "ready"
    run_fix(refused, move.source.server)
    cut_over(copy).wait()
    assert_application_works(move.target)


def test_only_the_grants_that_are_needed_are_asked_for_and_roles_count(move, account, server):
    move.source.sql(DOGS)
    user, role = account(), f"{move.source.name}_role"
    move.source_url = move.source.url(user=user)
    needed = "TRIGGER" if server.is_mariadb else "EVENT, TRIGGER"
    move.copy(expect=1).assert_error("hides", fix=f"GRANT {needed} ON")
    server.sql(f"""
        CREATE ROLE {role}; GRANT {needed} ON `db%`.* TO {role}; GRANT {role} TO {user};
        SET DEFAULT ROLE {role} {"FOR" if server.is_mariadb else "TO"} {user}""")
    try:
        move.copy()
    finally:
        server.sql(f"DROP ROLE {role}")


@pytest.mark.parametrize(("kind", "to_kind"), [(MARIADB, MYSQL)])
def test_the_plan_lists_every_object_and_blocker(move):
    run_each(move.source, [*APPLICATION, "CREATE SEQUENCE s", "CREATE VIEW v AS SELECT LASTVAL(s)"])
    plan = move.copy("--dry-run", "--leave", "resting", expect=1)
    assert_says(plan, "MySQL has no sequence", f"the view {move.source.name}.v", "2 blockers")
    for name, action in {
        "a_count": "create the view",
        "logged": "create the trigger at the cutover",
        "nightly": "enable it after the cutover",
        "resting": "leave the event",
        "s": "blocked",
    }.items():
        assert re.search(rf"{move.source.name}\.{name} .*{action}", plan.stdout), name
    assert not move.target.sql("SHOW TABLES") and not names(move.target, "routines")
    assert not move.target.sql("SHOW DATABASES LIKE 'tailrace'")


@on_mariadb
def test_leave_takes_kinds_names_and_patterns(move, account):
    run_each(move.source, APPLICATION)
    move.copy("--leave", "nightli", expect=2).assert_error("matches no", fix="mean nightly")
    move.copy("--leave", "trigers", expect=2).assert_error("matches no", fix="mean triggers")
    move.follow().stop()
    move.target.sql("DROP PROCEDURE place; CREATE PROCEDURE place() SELECT 'by hand'")
    move.source_url = move.source.url(user=account())
    flags = ["--leave", "Triggers, events", "--leave", f"{move.source.name}.*_*,PLACE,gone?"]
    assert not move.copy(*flags, "--lock", "none").warnings
    assert names(move.target, "routines") == ["doubled", "place"]
    assert not any(names(move.target, view) for view in ("views", "triggers", "events"))
    assert "by hand" in move.target.sql("SHOW CREATE PROCEDURE place")[0][2]


@mysql_if_long
def test_the_target_s_user_is_told_what_it_lacks(move, account, set_global):
    run_each(move.source, APPLICATION)
    server, user = move.target.server, account()
    rights = "SELECT, INSERT, UPDATE, DELETE, CREATE"
    server.sql(f"""
        GRANT {rights} ON tailrace.* TO {user};
        GRANT {rights}, ALTER, REFERENCES, EXECUTE ON {move.target.name}.* TO {user}""")
    move.target_url = move.target.url(user=user, password=PASSWORD)
    refused = assert_blocked(move.copy(expect=1), "lacks CREATE ROUTINE", "GRANT")
    server.sql(" ".join(set(re.findall(r"GRANT [^;]* ON `[^;]*;", refused.stderr))))
    assert_blocked(move.copy(expect=1), "its definer `root`", "--definer CURRENT_USER")
    definer = ("--definer", "current_user")
    assert_blocked(move.copy(*definer, expect=1), "SUPER", "log_bin_trust_function_creators")
    set_global(log_bin_trust_function_creators=1)
    move.copy(*definer)
    assert_application_works(move.target)


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS[:1] + only_if_long(ACROSS[1:]))
def test_a_definer_must_be_able_to_act_on_the_target(move):
    owner = f"{move.source.name}@localhost"
    move.source.sql(f"""
        CREATE USER {owner}; GRANT ALL ON {move.source.name}.* TO {owner}; {DOGS};
        CREATE DEFINER = {owner} VIEW v AS SELECT id FROM dogs;
        CREATE DEFINER = {owner} TRIGGER tr BEFORE DELETE ON dogs FOR EACH ROW DO 1""")
    try:
        move.copy(expect=1).assert_error("has no account", fix="--definer")
        move.target.sql(f"CREATE USER {owner}")
        run_fix(move.copy(expect=1).assert_error("lacks TRIGGER", fix="GRANT"), move.target.server)
        move.copy(expect=1).assert_error("the view", fix="its grants there")
        move.target.sql(f"GRANT SELECT ON {move.target.name}.* TO {owner}")
        move.copy()
        assert move.target.sql("DELETE FROM dogs; SELECT * FROM v") == []
    finally:
        for db in (move.source, move.target):
            db.sql(f"DROP USER IF EXISTS {owner}")


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS)
def test_words_that_the_target_lacks_are_found_before_the_first_row(kind, move, steps):
    statements = {
        MARIADB: {
            "CREATE SEQUENCE s": "MySQL has no sequence",
            "CREATE PROCEDURE syntax() DELETE FROM dogs RETURNING id": "error 1064",
            "CREATE TRIGGER calls BEFORE DELETE ON dogs FOR EACH ROW DO NVL(1, 2)": "function nvl",
            "SET sql_mode = SIMULTANEOUS_ASSIGNMENT; CREATE PROCEDURE mode() DO 1": "SIMULTANEOUS",
        },
        MYSQL: {
            "CREATE PROCEDURE syntax() SELECT CAST(name AS JSON) FROM dogs": "error 1064",
            "CREATE VIEW calls AS SELECT BIN_TO_UUID(NULL) AS u": "function bin_to_uuid",
        },
    }[kind]
    run_each(move.source, [DOGS, *statements])
    assert_says(move.copy("--lock", NOTE, expect=1), *statements.values())
    assert not steps() and not move.target.sql("SHOW TABLES")
    move.copy("--leave", "sequences,syntax,calls,mode?")


@on_mariadb
def test_what_the_target_has_already_is_kept_or_named(move):
    run_each(move.source, APPLICATION)
    run_each(move.target, [each for each in APPLICATION if not re.search("TRIGGER|^INSERT", each)])
    move.target.sql("CREATE OR REPLACE VIEW a_count AS SELECT 0")
    refused = assert_blocked(move.copy(expect=1), "a_count cannot be moved: the target has", "drop")
    assert_says(refused, "nightly cannot be moved: it already runs")
    move.target.sql("DROP VIEW a_count; ALTER EVENT nightly DISABLE")
    move.copy()
    assert_application_works(move.target)


@on_mariadb
def test_a_view_of_an_excluded_table_is_named(move):
    move.source.sql(f"{DOGS}; CREATE TABLE cats LIKE dogs; CREATE VIEW v AS SELECT * FROM cats")
    refused = move.copy("--with", "exclude_tables=cats", expect=1)
    refused.assert_error("cats, which is not copied", fix=f"--leave {move.source.name}.v")


@mysql_if_long
def test_a_trigger_that_fails_its_rehearsal_stops_no_writes(move, steps):
    move.source.sql(f"""
        {DOGS}; CREATE TRIGGER tr BEFORE INSERT ON dogs FOR EACH ROW SET NEW.name = 'x'""")
    move.target.sql("CREATE TABLE dogs (id INT PRIMARY KEY)")
    refused = move.copy("--lock", NOTE, "--with", "exclude_columns=name", expect=1)
    refused.assert_error("the trigger", "Unknown column", fix="--leave")
    assert not steps() and move.target.sql("SHOW TABLES") == [("dogs",)]


@on_mariadb
def test_an_online_schema_change_holds_the_cutover_back(move, steps):
    trigger = f"pt_osc_{move.source.name}_dogs_del"
    move.source.sql(f"""
        {DOGS}; CREATE TRIGGER {trigger} AFTER DELETE ON dogs FOR EACH ROW DO 1;
        CREATE TABLE _dogs_ghc (id INT PRIMARY KEY, last_update TIMESTAMP DEFAULT NOW())""")
    copy = move.start_cutover("--lock", NOTE).wait_for_stderr("if it has died")
    move.source.sql(f"INSERT INTO _dogs_ghc (id) VALUES (1); DROP TRIGGER {trigger}")
    copy.wait_for_stderr("an online schema change of", count=2)
    assert not steps()
    move.source.sql("UPDATE _dogs_ghc SET last_update = NOW() - INTERVAL 1 HOUR")
    copy.wait()
    assert not names(move.target, "triggers")
