"""`copy --dry-run`, `check` with a TARGET and a real run all tell of every blocker at once."""

import re

import pytest

from copying.move import MARIADB, MYSQL, show_objects
from feed.changefeed import DOGS
from harness import PASSWORD

across = pytest.mark.parametrize(("kind", "to_kind"), [(MARIADB, MYSQL)])


def errors(process):
    return re.findall(r"^tailrace: error: (.*)\n  fix: ", process.stderr, re.MULTILINE)


def failures(process):
    return re.findall(r"^FAILED +(.*)", process.stdout, re.MULTILINE)


@across
def test_every_blocker_is_told_at_once_and_nothing_is_written(move, tailrace, account):
    move.source.sql(f"""
        {DOGS};
        CREATE TABLE aging (id INT PRIMARY KEY, age INT AS (YEAR(NOW()) - id) VIRTUAL);
        CREATE TABLE taken (id INT PRIMARY KEY, v DECIMAL(9, 3));
        CREATE TABLE middle (id INT PRIMARY KEY REFERENCES dogs (id) ON DELETE CASCADE);
        CREATE TABLE leaf (id INT PRIMARY KEY REFERENCES middle (id) ON DELETE CASCADE);
        CREATE TABLE void (id INT PRIMARY KEY) ENGINE = MRG_MyISAM""")
    move.target.sql("""
        CREATE TABLE taken (id INT PRIMARY KEY, v DECIMAL(9, 2));
        INSERT INTO taken VALUES (1, 1)""")
    server = move.target.server
    server.sql(f"CREATE USER mover IDENTIFIED BY '{PASSWORD}'")
    try:
        server.sql(f"GRANT SELECT, CREATE, ALTER, TRIGGER, DROP ON {move.target.name}.* TO mover")
        move.source_url = move.source.url(user=account(without="REPLICATION SLAVE"))
        move.target_url = move.target.url(user="mover")
        flags = ("--with", "exclude_tables=middle")
        dry = move.copy("--dry-run", *flags, expect=1)
        real = move.copy(*flags, expect=1)
        checked = tailrace.run("check", move.source_url, move.target_url, *flags, expect=1)
    finally:
        server.sql("DROP USER mover")
    for cause in (
        "lacks REPLICATION SLAVE",
        "aging cannot be copied",
        "column v has another type",
        "taken on the target is not empty",
        "holds no rows of its own",
        "middle, which is not copied",
        "lacks DELETE, INSERT, REFERENCES, UPDATE on the copies",
        "on tailrace.copies",
    ):
        assert any(cause in error for error in errors(dry)), cause
    assert errors(dry) == errors(real) == failures(checked)
    summary = f"the copy cannot begin: {len(errors(dry))} blockers"
    assert summary in dry.stderr.splitlines()[-1]
    assert summary in checked.stdout.splitlines()[-1]
    assert re.search(r"dogs .* create and copy", dry.stdout)
    assert re.search(r"aging .* blocked", dry.stdout)
    assert move.target.sql("SHOW TABLES") == [("taken",)]
    assert ("tailrace",) not in server.sql("SHOW DATABASES")


@across
def test_check_takes_the_flags_of_copy(move, tailrace):
    move.source.sql(f"{DOGS}; CREATE TABLE docs (id INT PRIMARY KEY, doc JSON)")
    move.target.sql("CREATE TABLE dogs (other INT)")
    show_objects(move.source.server, move.source.name)
    urls = (move.source_url, move.target_url)
    assert failures(tailrace.run("check", *urls, "d*", expect=1))
    passed = tailrace.run("check", *urls, "d*", "--rename", "dogs=hounds").stdout
    assert re.search(r"^change +JSON columns become .*docs", passed, re.MULTILINE)
    assert passed.splitlines()[-1].startswith("all checks have passed")
    tailrace.run("check", urls[0], "dogs", "--rename", "a=b", expect=2).assert_error(
        "need a TARGET"
    )
