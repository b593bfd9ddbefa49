"""What the index's files hold, and what a feed does without them."""

import shutil

import pytest

from cascades.cases import BOTH, CHAIN
from cascades.checks import assert_equal, index_files, one_server
from feed.changefeed import assert_pauses, assert_says

pytestmark = [pytest.mark.default_settings, one_server]

SECRET = "kept in"
PEOPLE = f"""
    CREATE TABLE teams (id INT PRIMARY KEY);
    CREATE TABLE people (id INT PRIMARY KEY, team INT, secret TEXT,
        FOREIGN KEY (team) REFERENCES teams (id) {BOTH});
    INSERT INTO teams VALUES (1); INSERT INTO people VALUES (1, 1, '{SECRET}')"""


def index_holds(feed, text):
    contents = b"".join(path.read_bytes() for path in index_files(feed))
    assert contents
    return text.encode() in contents or text.encode().hex().encode() in contents


@pytest.fixture
def chain(db, scanned):
    """chain(*options): a feed that has scanned CHAIN."""
    db.sql(CHAIN)
    return scanned


def damage(feed, how):
    files = index_files(feed)
    assert files
    if how == "removed":
        shutil.rmtree(feed.cache)
        return
    for path in files:
        old = path.read_bytes()
        new = old[: len(old) // 2] if how == "cut" else bytes([old[0] ^ 1]) + old[1:]
        path.write_bytes(new)


@pytest.mark.parametrize(
    "option",
    [
        "diff",
        "exclude_columns = 'people.secret*'",
        "mask_columns = 'people.secret*=hash'",
        "query = 'SELECT id, team, LENGTH(secret) AS size FROM people'",
    ],
)
def test_it_shows_no_value_that_the_feed_conceals(option, db, changefeed):
    db.sql(PEOPLE)
    feed = changefeed(db, option, tables="people")
    feed.catch_up()
    db.sql(f"""
        INSERT INTO people VALUES (2, 1, '{SECRET}');
        ALTER TABLE people ADD secret2 VARCHAR(9) DEFAULT '{SECRET}'; UPDATE teams SET id = 2""")
    feed.catch_up()
    assert '"team": 2' in feed.out.lines()[-1]
    assert index_holds(feed, SECRET) == (option == "diff")


def test_it_holds_only_keys_if_cascades_only_delete(db, changefeed):
    db.sql(PEOPLE.replace(BOTH, "ON DELETE CASCADE"))
    feed = changefeed(db, tables="*")
    feed.catch_up()
    assert not index_holds(feed, SECRET)


def test_it_holds_only_the_links_of_an_unwatched_table_without_a_key(db, changefeed):
    db.sql(f"""{PEOPLE.replace("PRIMARY KEY, team", "UNIQUE, team")};
        CREATE TABLE pets (id INT PRIMARY KEY, owner INT,
            FOREIGN KEY (owner) REFERENCES people (id) {BOTH});
        INSERT INTO people VALUES (NULL, 1, 'a'), (NULL, 1, 'b'); INSERT INTO pets VALUES (1, 1)""")
    feed = changefeed(db, tables="pets")
    feed.catch_up()
    assert not index_holds(feed, SECRET)
    db.sql("DELETE FROM people WHERE secret = 'a'; UPDATE teams SET id = 2; DELETE FROM teams")
    assert "scanning" not in feed.catch_up().stderr
    assert_equal(feed, db, "pets")


def test_a_feed_without_cascading_keys_has_none(db, changefeed):
    db.sql(PEOPLE.replace(BOTH, ""))
    feed = changefeed(db, tables="*")
    feed.catch_up()
    db.sql("DELETE FROM people; DELETE FROM teams")
    feed.catch_up()
    assert not list(feed.cache.glob("**/cascades"))


@pytest.mark.parametrize("how", ["removed", "cut", "flipped"])
def test_a_lost_index_is_built_again_in_silence(how, db, chain):
    feed = chain()
    damage(feed, how)
    assert_says(feed.catch_up(), "for the index of cascades")
    db.sql("DELETE FROM top WHERE id = 1")
    feed.catch_up()
    assert feed.out.ids("bottom") == [1, 2, 1]
    assert_equal(feed, db)


@pytest.mark.parametrize("answer", ["--rescan", "--skip"])
def test_a_cascade_before_that_pauses(answer, db, chain):
    feed = chain()
    damage(feed, "removed")
    db.sql("DELETE FROM top WHERE id = 1")
    assert_pauses(feed, "not built yet")
    feed.catch_up(answer)
    if answer == "--rescan":
        assert_equal(feed, db)
    db.sql("DELETE FROM top")
    assert "scanning" not in feed.catch_up().stderr
    assert feed.out.messages("bottom")[-1] == {"after": None, "key": [2]}


def test_it_goes_and_comes_with_the_option(db, chain):
    feed = chain()
    feed.options.append("on_cascade = 'pause'")
    db.sql("INSERT INTO bottom VALUES (3, 1)")
    feed.catch_up()
    assert not index_files(feed)
    feed.options.pop()
    feed.catch_up()
    db.sql("DELETE FROM top WHERE id = 1")
    feed.catch_up()
    assert feed.out.ids("bottom") == [1, 2, 3, 1, 3]


def test_damage_that_only_a_cascade_comes_upon(db, changefeed):
    db.sql(f"""{PEOPLE}; INSERT INTO people SELECT seq, 1, MD5(seq) FROM seq_2_to_5000""")
    feed = changefeed(db, tables="*")
    feed.catch_up()
    path = max(index_files(feed), key=lambda each: each.stat().st_size)
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)
    db.sql("UPDATE teams SET id = 2")
    assert_pauses(feed, "index")
    feed.catch_up("--rescan")
    db.sql("UPDATE teams SET id = 3")
    feed.catch_up()
    assert_equal(feed, db)
