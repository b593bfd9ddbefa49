"""A table with a column of each kind, and random rows that favour awkward values."""

import json

WORDS = [
    *(
        "",
        " ",
        "a",
        "A",
        "a ",
        "á",
        "Ä",
        "ae",
        "b",
        "ß",
        "ss",
        "abc",
        "ABC ",
        " x y ",
        "a,b,c",
        "a%b",
    ),
    *("a_c", "é@example.com", "x\ty", "0", "5", "-12", "1.50", "007", "3e2x", " 42", "2024-02-29"),
    *("2024-01-31 23:59:59.5", "2023-06-01T10:00:00Z", "10:20:30", "it's", "a\\b", "ÿ", "aaa"),
]
WIDE_WORDS = ["😀", "😁", "日本語", "İı", "ǅ", "e\u0301", "Σς", "Ж", "ж", "ｱ", "\u00a0"]
DATES = [
    *("2024-02-29", "2024-01-31", "2023-12-31", "1970-01-01", "1969-12-31", "2038-01-20"),
    *("1000-01-01", "9999-12-31", "2000-03-01", "2021-01-03"),
]
ODD_DATES = ["0000-00-00", "2021-00-00", "2021-02-31", "0099-05-05"]
TIMES = ["00:00:00", "23:59:59.999999", "12:30:45.5", "01:02:03.000449", "10:20:30"]
KEYS = ["a", "b", "c d", "é"]


def quoted(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "''").replace("\t", "\\t") + "'"


def integer(rng, least, most):
    some = [least, most, 0, 1, -1, 2, 3, 5, 10, 100, rng.randint(-50, 50), rng.randint(-50, 50)]
    return max(least, min(most, rng.choice([*some, rng.randint(least, most)])))


def decimal(rng, whole, scale):
    units = rng.choice(
        [0, 5, 15 * 10 ** max(scale - 1, 0), rng.randrange(10 ** rng.randint(1, whole + scale))]
    )
    digits = str(units).rjust(scale + 1, "0")
    point = len(digits) - scale
    return rng.choice(["", "", "-"]) + digits[:point] + ("." + digits[point:] if scale else "")


def real(rng):
    return repr(
        rng.choice([0.0, 0.5, 2.5, -1.5, 0.1, 1.005, 1e15, 1e-7, 3.0, rng.uniform(-999, 999)])
    )


def word(rng, is_wide=True):
    return "".join(rng.choices(WORDS + WIDE_WORDS * is_wide, k=rng.choice([1, 1, 1, 2])))


def document(rng, depth=0):
    scalars = [
        None,
        True,
        False,
        rng.randint(-5, 5),
        1.5,
        2**63,
        1e20,
        word(rng),
        word(rng),
        '"\b\n/',
    ]
    if depth > 2 or rng.random() < 0.3 * depth + 0.1:
        return rng.choice(scalars)
    if rng.random() < 0.3:
        return [document(rng, depth + 1) for _ in range(rng.randint(0, 3))]
    return {key: document(rng, depth + 1) for key in rng.sample(KEYS, rng.randint(1, 3))}


def document_text(rng):
    if rng.random() < 0.1:
        return rng.choice(['{"a": 1, "a": 2}', ' { "a" : [ 1.0 , 1E2 ] } ', '{"\\u0061": "\\/"}'])
    return json.dumps(
        document(rng),
        ensure_ascii=rng.random() < 0.3,
        separators=rng.choice([(",", ":"), (", ", ": ")]),
    )


def columns_of(kind):
    """For each family of types: each column's name, its type, and what makes a value's SQL."""

    def whole(least, most):
        return lambda rng: integer(rng, least, most)

    def text(is_wide):
        return lambda rng: quoted(word(rng, is_wide))

    def one_of(values):
        return lambda rng: quoted(rng.choice(values))

    def moment(dates):
        return lambda rng: quoted(f"{rng.choice(dates)} {rng.choice(TIMES)}")

    own = "utf8mb4_unicode_520_nopad_ci" if kind == "mariadb" else "utf8mb4_0900_as_cs"
    return {
        "whole": [
            ("i8", "TINYINT", whole(-128, 127)),
            ("i32", "INT", whole(-(2**31), 2**31 - 1)),
            ("i64", "BIGINT", whole(-(2**63), 2**63 - 1)),
            ("u32", "INT UNSIGNED", whole(0, 2**32 - 1)),
            ("u64", "BIGINT UNSIGNED", whole(0, 2**64 - 1)),
            ("small", "SMALLINT", whole(-6, 12)),
        ],
        "odd": [
            ("padded", "INT(5) ZEROFILL", whole(0, 999)),
            ("bits", "BIT(9)", whole(0, 511)),
            ("yr", "YEAR", lambda rng: rng.choice([0, 1901, 2024, 2155])),
        ],
        "decimal": [
            ("price", "DECIMAL(10, 2)", lambda rng: decimal(rng, 8, 2)),
            ("fine", "DECIMAL(26, 12)", lambda rng: decimal(rng, 14, 12)),
            ("big", "DECIMAL(22, 0)", lambda rng: decimal(rng, 22, 0)),
        ],
        "real": [
            ("dbl", "DOUBLE", real),
            ("flt", "FLOAT", real),
            ("fixed", "DOUBLE(12, 3)", lambda rng: decimal(rng, 5, 3)),
        ],
        "text": [
            ("usual", "VARCHAR(60) CHARSET utf8mb4", text(True)),
            ("other", "TEXT CHARSET utf8mb4", text(True)),
            ("exact", "VARCHAR(60) COLLATE utf8mb4_bin", text(True)),
            ("uca", "CHAR(60) COLLATE utf8mb4_unicode_ci", text(True)),
            ("own", f"VARCHAR(60) COLLATE {own}", text(True)),
            ("latin", "VARCHAR(60) CHARSET latin1", text(False)),
            ("narrow", "VARCHAR(60) CHARSET utf8mb3", text(False)),
            ("choice", "ENUM('b', 'A', 'é', '5') CHARSET utf8mb4", one_of(["b", "A", "é", "5"])),
            ("tags", "SET('a', 'B', 'c') CHARSET latin1", one_of(["", "a", "a,B", "B,c"])),
        ],
        "binary": [
            ("raw", "VARBINARY(60)", lambda rng: rng.choice([quoted(word(rng)), "X'00ff80'"]))
        ],
        "date": [
            ("day", "DATE", one_of(DATES + ODD_DATES)),
            ("dt", "DATETIME", moment(DATES[:7])),
            ("dt6", "DATETIME(6)", moment(DATES + ODD_DATES[:2])),
            ("ts", "TIMESTAMP(3) NULL", moment(DATES[:3])),
        ],
        "time": [("span", "TIME(2)", one_of([*TIMES, "-01:02:03.55", "838:59:59", "100:00:00"]))],
        "json": [("doc", "JSON", lambda rng: quoted(document_text(rng)))],
        "typed json": [("typed", "TEXT CHARSET utf8mb4", lambda rng: quoted(document_text(rng)))],
    }


def create(session, families):
    columns = [f"{name} {kind}" for family in families.values() for name, kind, _ in family]
    session.sql(f"CREATE TABLE t (id INT PRIMARY KEY, {', '.join(columns)})")


def fill(session, families, rng, row_count):
    makers = [make for family in families.values() for _, _, make in family]
    rows = (
        ", ".join(
            [str(number), *("NULL" if rng.random() < 0.08 else str(make(rng)) for make in makers)]
        )
        for number in range(row_count)
    )
    session.sql(f"DELETE FROM t; INSERT INTO t VALUES ({'), ('.join(rows)})")
