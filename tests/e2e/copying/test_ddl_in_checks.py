"""DDL that comes while a copy compares its tables or cuts over."""

import pytest

from copying.move import MARIADB, NOTE, PAGE, as_root, press_button
from feed.changefeed import DOGS

pytestmark = pytest.mark.servers(MARIADB)


def test_a_cutover_that_meets_ddl_fails_and_is_tried_again(move, steps):
    move.source.sql(DOGS)
    alter = as_root(move.source, "ALTER TABLE dogs ADD age INT DEFAULT 3")
    done = move.copy("--lock", f"[ -e steps ] || {alter}; {NOTE}", "--give-back", NOTE)
    assert "definition changed meanwhile" in done.stderr
    assert steps() == ["lock", "failed", "lock"]
    move.assert_equal()


@pytest.mark.parametrize("tables", [["*"], ["dogs", "cats"]], ids=["wildcard", "named"])
def test_tables_are_listed_and_compared_anew_after_ddl(tables, move):
    move.source.sql(f"{DOGS}; CREATE TABLE cats (id INT PRIMARY KEY)")
    running = move.follow(*PAGE, "--lock", "none", tables=tables)
    with move.target.session() as reader:
        reader.sql("BEGIN; SELECT * FROM dogs")  # The target's ALTER waits for it.
        move.source.sql("UPDATE dogs SET name = id; ALTER TABLE dogs DROP name; DROP TABLE cats")
        running.wait_for(lambda: "ALTER" in str(move.target.sql("SHOW PROCESSLIST")), "the ALTER")
    running.wait_for(lambda: move.target.sql("SHOW TABLES") == [("dogs",)], "the DROP")
    running.wait_for_stderr(f"compared {move.source.name}.dogs", 2)
    press_button(running).wait()
    move.assert_equal()
