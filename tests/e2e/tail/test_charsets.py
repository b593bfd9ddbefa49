"""Right or stopped: text in any charset and collation is streamed as SELECT shows it."""

import itertools

import pytest

from characters import DIGITS, accepted, candidates

CHARACTERS_PER_ROW = 2000
COLUMNS_PER_TABLE = 100

# Python's name for each encoding of Unicode, and the end of the code points that it holds.
UNICODE = {
    "ucs2": ("utf-16-be", 0x10000),
    "utf8mb3": ("utf-8", 0x10000),
    "utf8mb4": ("utf-8", 0x110000),
    "utf16": ("utf-16-be", 0x110000),
    "utf16le": ("utf-16-le", 0x110000),
    "utf32": ("utf-32-be", 0x110000),
}


def batches(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def every_character(session, charset, longest):
    """As values to store, of many characters each."""
    if charset in UNICODE:
        codec, end = UNICODE[charset]
        text = "".join(map(chr, itertools.chain(range(0xD800), range(0xE000, end))))
        return [batch.encode(codec) for batch in batches(text, CHARACTERS_PER_ROW)]
    characters = list(accepted(session, charset, candidates(longest)))
    assert len(characters) >= 128, charset
    if charset == "gb18030":
        rest = itertools.product(range(0x85, 0xFF), DIGITS, range(0x81, 0xFF), DIGITS)
        characters += map(bytes, rest)
    return [b"".join(batch) for batch in batches(characters, CHARACTERS_PER_ROW)]


def streamed_rows(tailrace, db, since):
    """For each table, the rows inserted."""
    run = tailrace.run("tail", db.url(), f"{db.name}.*", "--since", since, "--until", "now")
    tables = {}
    for message in run.messages:
        tables.setdefault(message["topic"].split(".")[1], []).append(message["after"])
    return tables


def test_every_character_of_every_charset(tailrace, server, db):
    charsets = {row[0]: row[3] for row in db.sql("SHOW CHARACTER SET") if row[0] != "binary"}
    assert len(charsets) >= 39
    since = server.coordinate()
    lenient = db.session()
    for charset, longest in charsets.items():
        db.sql(f"CREATE TABLE {charset} (id INT PRIMARY KEY, v TEXT CHARACTER SET {charset})")
        values = every_character(lenient, charset, longest)
        rows = ",".join(f"({i}, X'{value.hex()}')" for i, value in enumerate(values))
        db.sql(f"INSERT INTO {charset} VALUES {rows}")

    streamed = streamed_rows(tailrace, db, since)
    for charset in charsets:
        selected = db.sql(f"SELECT v FROM {charset} ORDER BY id")
        for (expected,), row in zip(selected, streamed[charset], strict=True):
            assert list(row["v"]) == list(expected), f"{charset}, row {row['id']}"


@pytest.mark.servers("all")
def test_a_column_in_every_collation(tailrace, server, db):
    # Only this column has the names of MariaDB's UCA 14 collations for each charset.
    name = "FULL_COLLATION_NAME" if server.is_mariadb else "COLLATION_NAME"
    collations = db.sql(f"""
        SELECT {name}, CHARACTER_SET_NAME
        FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY
        WHERE CHARACTER_SET_NAME != 'binary'""")
    assert len(collations) > 250
    # Something of each script, and the letters that tell close charsets apart. A charset stores
    # `?` for those that it lacks.
    sample = "aÄéőčāğŒ€¤ЖєґΩאعกაԱ①〜あ丂表國们한😀"
    since = server.coordinate()
    db.sql("SET sql_mode = ''")
    tables = batches(collations, COLUMNS_PER_TABLE)
    for number, columns in enumerate(tables):
        definitions = ",".join(f"{collation} TEXT COLLATE {collation}" for collation, _ in columns)
        values = ",".join(f"CONVERT('{sample}' USING {charset})" for _, charset in columns)
        db.sql(f"CREATE TABLE t{number} ({definitions}); INSERT INTO t{number} VALUES ({values})")

    streamed = streamed_rows(tailrace, db, since)
    for number, columns in enumerate(tables):
        [selected] = db.sql(f"SELECT * FROM t{number}")
        names = [collation for collation, _ in columns]
        assert streamed[f"t{number}"] == [dict(zip(names, selected, strict=True))]


@pytest.mark.parametrize(("charset", "name"), [("latin1", "é"), ("sjis", "表チ"), ("gbk", "淺")])
def test_ddl_names_tables_in_the_clients_charset(tailrace, server, db, charset, name):
    if server.is_mariadb:
        # It misreads a quoted name itself where a character's second byte is a backtick.
        name = name.replace("チ", "")
    since = server.coordinate()
    session = db.session()
    session.sql(f"SET NAMES {charset}")
    for statement in (
        f"CREATE TABLE `{name}1` (a INT)",
        f"CREATE TABLE `{name}2` SELECT * FROM `{name}1`",
        f"TRUNCATE `{name}1`",
        f"DROP TABLE `{name}2`",
    ):
        session.sql(statement.encode(charset))

    run = tailrace.run(
        "tail", db.url(), f"{db.name}.*", "--since", since, "--until", "now", "--with", "ddl"
    )
    tables = [f"{name}{number}" for number in (1, 2, 1, 2)]
    assert [message["topic"] for message in run.messages] == [f"{db.name}.{t}" for t in tables]
    for table, message in zip(tables, run.messages, strict=True):
        assert f"`{table}`" in message["ddl"]
