"""Which tables `tail` watches."""

import pytest

from tail.reading import Reader, create_t, ids, insert


def fill(db, *tables):
    for table in tables:
        db.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY); INSERT INTO {table} VALUES (1)")


def topics(process):
    return [message["topic"] for message in process.messages]


def tables(process):
    return [topic.partition(".")[2] for topic in topics(process)]


@pytest.fixture
def other(server):
    database = server.database()
    yield database
    database.drop()


def test_patterns(reader, db):
    fill(db, "orders", "order_lines", "orderXlines", "Orders", "`a.b`", "`a*`", "users")
    expected = {
        ("orders",): ["orders"],
        (f"{db.name}.users", "orders"): ["orders", "users"],
        ("order*", "orders"): ["orders", "order_lines", "orderXlines"],
        ("*_lines",): ["order_lines"],
        ("*.*se*s",): ["users"],
        ("`a.b`",): ["a.b"],
        (f"`{db.name}`.`a*`",): ["a*"],
    }
    assert {patterns: tables(reader.read(*patterns)) for patterns in expected} == expected


def test_no_table_means_every_database(reader, db, other):
    fill(db, "a")
    fill(other, "a")
    assert topics(reader.read()) == [f"{db.name}.a", f"{other.name}.a"]
    assert topics(reader.read("*")) == [f"{db.name}.a"]


def test_a_wildcard_takes_in_tables_created_later(tailrace, db):
    tail = tailrace.follow(db.url(), "later*")
    fill(db, "other", "later1")
    tail.wait_for_messages(1)
    assert tables(tail) == ["later1"]


def test_exclude_tables(reader, db):
    fill(db, "a", "log_1", "log_2", "z")
    assert tables(reader.read(options=f"exclude_tables='log_*,{db.name}.z'")) == ["a"]


def test_wildcards_pass_over_the_servers_schemas_and_ours(reader, db, server):
    ours = server.database("tailrace")
    fill(ours, "checkpoints")
    fill(db, "sys.mine", "a")
    try:
        assert topics(reader.read("*.*")) == [f"{db.name}.a"]
        assert topics(reader.read("sys.mine")) == ["sys.mine"]
    finally:
        ours.drop()
        db.sql("DROP TABLE sys.mine")


def test_wildcards_pass_over_shadow_tables_and_say_so_once(reader, db):
    shadows = ["_t_gho", "_t_ghc", "_t_del", "_t_new", "_t_old"]
    fill(db, *shadows, "t_new", "_t")
    db.sql("INSERT INTO _t_gho VALUES (2)")
    tail = reader.read("*")
    assert tables(tail) == ["t_new", "_t"]
    assert [tail.stderr.count(f"{db.name}.{name}") for name in shadows] == [1] * 5
    assert tables(reader.read("_t_old")) == ["_t_old"]


def test_a_name_is_followed_through_a_rename_swap(reader, t):
    insert(t, 1)
    t.sql("""
        CREATE TABLE _t_new (id INT PRIMARY KEY, added INT);
        INSERT INTO _t_new VALUES (1, 1);
        RENAME TABLE t TO _t_old, _t_new TO t;
        INSERT INTO _t_old VALUES (2, NULL);
        INSERT INTO t VALUES (3, 3)""")
    rows = [message["after"] for message in reader.read("t").messages]
    assert rows == [{"id": 1, "v": None}, {"added": 3, "id": 3}]


def test_names_ignore_case_where_the_server_does(tailrace, shared_server):
    # MySQL fixes this setting when its data folder is made.
    db = create_t(shared_server("mariadb", "--lower-case-table-names=1").database())
    reader = Reader(tailrace, db)
    insert(db, 1)
    db.sql("TRUNCATE T")
    tail = reader.read(f"{db.name.upper()}.T", options="ddl")
    assert ids(tail) == [1]
    assert topics(tail) == [f"{db.name}.t"] * 2


def test_an_exclusion_must_match_unless_it_ends_in_a_question_mark(dogs, tailrace):
    command = ("tail", dogs.url(), "dogs", "--until", "now", "--with")
    tail = tailrace.run(*command, "exclude_columns='dogs.name,dogs.nmae'", expect=1)
    tail.assert_error("dogs.nmae, which matches nothing", fix="question mark")
    assert not tailrace.run(*command, "exclude_columns=dogs.nmae?,exclude_tables=dgos?").warnings
