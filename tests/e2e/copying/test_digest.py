"""What the digest of `verify` can miss."""

import math
import random
import re
from collections import Counter

import pytest

from copying.move import ACROSS, MARIADB, differences

# The rows of a table before and after some damage. A sum of CRCs is blind to the first three.
DAMAGE = {
    "swap": ("INT", {22702: 179, 19302: 568}, {22702: 568, 19302: 179}),
    "equal_crcs": ("TEXT", {1: "'plumless'"}, {1: "'buckeroo'"}),
    "equal_crcs_in_bytes": ("BLOB", {1: "X'0000000000'"}, {1: "X'410671db01'"}),
    "null": ("VARCHAR(9)", {1: "NULL", 2: "NULL"}, {1: "''", 2: "'NULL'"}),
}


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS)
def test_damage_that_leaves_a_linear_checksum_alone_is_found(move):
    expected = []
    for name, (column, before, after) in DAMAGE.items():
        for db, rows in ((move.source, before), (move.target, after)):
            values = ", ".join(f"({key}, {value})" for key, value in rows.items())
            db.sql(f"CREATE TABLE `{name}` (id INT PRIMARY KEY, v {column})")
            db.sql(f"INSERT INTO `{name}` VALUES {values}")
        expected += [("changed", name, [key]) for key in after]
    assert sorted(differences(move.verify(expect=1))) == sorted(expected)


@pytest.mark.servers(MARIADB)
def test_a_value_cannot_slip_into_the_next_column(move):
    moves = [
        ("TEXT", "'a,', 'b'", "'a', ',b'"),
        ("TEXT", "'1,a', NULL", "NULL, '1,a'"),
        ("INT", "1, NULL", "NULL, 1"),
        ("INT", "1, 23", "12, 3"),
    ]
    for number, (column, before, after) in enumerate(moves):
        for db, row in ((move.source, before), (move.target, after)):
            db.sql(f"CREATE TABLE t{number} (id INT PRIMARY KEY, a {column}, b {column})")
            db.sql(f"INSERT INTO t{number} VALUES (1, {row})")
    assert len(move.verify(expect=1).lines) == len(moves)


def test_rows_that_are_too_long_for_a_digest_are_compared_by_value(move, set_global):
    for db, last in ((move.source, "a"), (move.target, "b")):
        db.sql(f"""
            CREATE TABLE t (id INT PRIMARY KEY, a LONGTEXT, b LONGTEXT, c CHAR(1));
            INSERT INTO t VALUES (1, REPEAT('x', 600000), REPEAT('x', 600000), '{last}')""")
    set_global(max_allowed_packet=1 << 20)
    assert differences(move.verify(expect=1)) == [("changed", "t", [1])]


def row_digest_sql(move, set_global):
    """The expression over `id` and `v` that the program sums, from the server's general log."""
    for db in (move.source, move.target):
        db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL)")
    set_global(log_output="TABLE", general_log=1)
    move.verify()
    set_global(general_log=0)
    logged = move.source.sql("SELECT CONVERT(argument USING utf8mb4) FROM mysql.general_log")
    move.source.sql("SET sql_log_bin = 0; TRUNCATE mysql.general_log; SET sql_log_bin = 1")
    sums = (re.match(r"SELECT COUNT\(\*\), SUM\((.*)\) FROM ", text) for (text,) in logged)
    return next(found[1] for found in sums if found)


def missed_swaps(digests, bits):
    """`digests` has a list for each value, with its digest under each key.

    Two keys can swap two values unseen if changing one value to the other adds as much under both.
    """
    missed = 0
    for number, one in enumerate(digests):
        for other in digests[:number]:
            changes = Counter((a - b) % 2**bits for a, b in zip(one, other, strict=True))
            missed += sum(math.comb(count, 2) for count in changes.values())
    return missed


@pytest.mark.servers(MARIADB)
@pytest.mark.parametrize("seed", [1])
def test_a_search_of_nine_billion_swaps_finds_the_miss_rate_of_a_random_function(
    seed, move, set_global
):
    """No search can meet a miss in 2^64, so the rate is measured on fewer of the bits as well."""
    digest = row_digest_sql(move, set_global)
    chance = random.Random(seed)
    keys, values = chance.sample(range(100_000), 20_000), chance.sample(range(1000), 10)
    move.source.sql("CREATE TABLE ids (id INT PRIMARY KEY)")
    move.source.sql("INSERT INTO ids VALUES " + ", ".join(f"({key})" for key in keys))
    query = f"SELECT {digest} FROM ids, (SELECT %s AS v) AS value ORDER BY id"
    digests = [[int(row[0]) for row in move.source.sql(query, [value])] for value in values]

    swaps = math.comb(len(keys), 2) * math.comb(len(values), 2)
    assert missed_swaps(digests, 64) == 0
    high_halves = [[digest >> 32 for digest in row] for row in digests]
    for half in (digests, high_halves):
        for bits in (16, 24):
            expected, missed = swaps / 2**bits, missed_swaps(half, bits)
            print(f"{bits} bits miss {missed} of {swaps} swaps; chance would miss {expected:.0f}")
            assert abs(missed - expected) < 5 * math.sqrt(expected)
