"""JSON documents: MySQL's inner types, and MariaDB's texts."""

import pytest

from copying.move import MARIADB, MYSQL, differences, only_if_long

_COLUMNS = r"""
    CREATE TABLE typed (b BINARY(2), tiny TINYBLOB, usual BLOB, medium MEDIUMBLOB, big LONGBLOB,
        few BIT(9), many BIT(64), at TIMESTAMP(3), whole DECIMAL(9));
    INSERT INTO typed VALUES ('a', '', X'00ff', REPEAT('\\', 200), 'a', 5, ~0, '2024-01-02', 5)"""
_TYPED = [
    *("b", "tiny", "usual", "medium", "big", "few", "many", "at", "whole"),
    *("1.5", "-1.50", "1.5e0", "X'ff00'", "X''", "NULL", "TRUE"),
    *("DATE'2024-01-02'", "TIME'-01:02:03.5'", "TIMESTAMP'2024-01-02 01:02:03'"),
    *(f"CAST({n} AS {sign})" for n in (1, 2**32 - 1, 2**32) for sign in ("SIGNED", "UNSIGNED")),
    *("'2024-01-02'", "'base64:type15:/wA='", r"'\b'"),
]
_SHAPES = [
    "CAST({0} AS JSON)",
    r"""JSON_OBJECT('a', JSON_ARRAY(JSON_ARRAY(0, {0}), 2, JSON_OBJECT('', {0})), 'b": ;', {0},
        'cc', JSON_OBJECT('x', 1, 'y', {0}))""",
]
_PATHS = ["$", "$.a[0][0]", "$.a[0][1]", "$.a[1]", '$.a[2].""', r'$."b\": ;"', "$.cc.x", "$.cc.y"]


def _types(db, table):
    types = ", ".join(["JSON_TYPE(JSON_EXTRACT(doc, %s))"] * len(_PATHS))
    return db.sql(f"SELECT id, CAST(doc AS CHAR), {types} FROM {table} ORDER BY id", _PATHS)


@pytest.mark.default_settings
@pytest.mark.parametrize(
    ("kind", "to_kind"), [(MYSQL, MYSQL), *only_if_long([("mysql-8.0", "mysql-9")])]
)
def test_values_in_documents_keep_their_types_through_a_scan_and_the_log(move):
    documents = [
        shape.format(value)
        for value in _TYPED
        for shape in _SHAPES[1 if value.startswith("'") else 0 :]
    ]

    def insert(first):
        for number, document in enumerate(documents, first):
            move.source.sql(f"INSERT INTO t SELECT {number}, {document} FROM typed")
        move.source.sql(f"INSERT INTO bag SELECT * FROM t WHERE id >= {first}")

    move.source.sql(f"""{_COLUMNS};
        CREATE TABLE t (id INT PRIMARY KEY, doc JSON); CREATE TABLE bag (id INT, doc JSON)""")
    insert(0)
    assert not any("JSON" in text for text in move.follow().stop().warnings)
    insert(1000)
    move.source.sql("""
        SET binlog_row_value_options = 'PARTIAL_JSON';
        UPDATE t SET doc = JSON_REPLACE(doc, '$.cc.x', CAST(7 AS UNSIGNED)) WHERE id % 3 = 0;
        DELETE FROM bag WHERE id % 5 = 0""")
    move.copy()
    for table in ("t", "bag"):
        assert _types(move.target, table) == _types(move.source, table)
    seen = {row[-1] for row in _types(move.target, "t")}
    assert seen >= {"BLOB", "BIT", "TIMESTAMP", "DATETIME", "DATE", "TIME", "DECIMAL"}


@pytest.mark.servers(MYSQL)
def test_verify_sees_a_type_that_the_text_hides_and_repairs_it(move):
    values = ["1.5", "DATE'2024-01-02'", "X'ff'", "CAST(1 AS UNSIGNED)", "5000000000"]
    for db in (move.source, move.target):
        for number, value in enumerate(values):
            db.sql(f"""
                CREATE TABLE t{number} (id INT PRIMARY KEY, doc JSON);
                INSERT INTO t{number} VALUES (1, JSON_OBJECT('a', JSON_ARRAY(0, {value})))""")
    move.verify()
    for number in range(len(values)):
        # An UPDATE to a document that compares equal would write nothing.
        text = move.target.value(f"SELECT doc FROM t{number}")
        move.target.sql(f"DELETE FROM t{number}; INSERT INTO t{number} VALUES (1, %s)", [text])
    move.assert_equal()
    expected = [("changed", f"t{number}", [1]) for number in range(len(values))]
    assert differences(move.verify(expect=1)) == expected
    assert differences(move.verify("--repair")) == expected
    assert not move.verify().lines


@pytest.mark.servers(MYSQL)
def test_a_text_column_takes_the_text_of_a_document_with_types(move):
    for db, kind in ((move.source, "JSON"), (move.target, "TEXT")):
        db.sql(f"CREATE TABLE t (id INT PRIMARY KEY, doc {kind}); CREATE TABLE bag (doc {kind})")
    move.source.sql("""
        INSERT INTO t VALUES (1, JSON_ARRAY(1.5, CURDATE())), (2, JSON_ARRAY(2.5));
        INSERT INTO bag SELECT doc FROM t""")
    move.follow().stop()
    move.source.sql("DELETE FROM bag LIMIT 1")
    move.copy()
    move.assert_equal()


@pytest.mark.parametrize(("kind", "to_kind"), [(MARIADB, MYSQL)])
def test_a_text_equals_the_document_that_means_the_same(move):
    texts = [
        '{"bb": 1, "a": {"z": [1, 2], "y": null}}',
        '{ "a" : 1.10\n, "b"\t: [ 1E2, 1.5e-7, -0, 0.0, -0.0, 0.1234567890123456789 ] }',
        '{"a": 1.10, "a": 2}',
        r'{"\u00e9": "\ud83d\ude00 \/ \b \ufffd", "n": 123456789012345678901234567890}',
        " 1.50 ",
    ]
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY, doc JSON)")
    move.target.sql("CREATE TABLE t (id INT PRIMARY KEY, doc JSON)")
    for number, text in enumerate(texts):
        move.source.sql("INSERT INTO t VALUES (%s, %s)", [number, text])
    move.follow().stop()
    assert not move.verify().lines
    assert move.target.sql("SELECT doc->>'$.a' FROM t WHERE id IN (1, 2)") == [("1.10",), ("2",)]
    move.target.sql("""
        UPDATE t SET doc = JSON_REPLACE(doc, '$.a.z', JSON_ARRAY(2, 1)) WHERE id = 0;
        UPDATE t SET doc = JSON_REPLACE(doc, '$.b[5]', 0.1234567890123456788) WHERE id = 1;
        UPDATE t SET doc = '"1.50"' WHERE id = 4""")
    assert differences(move.verify(expect=1)) == [("changed", "t", [n]) for n in (0, 1, 4)]


@pytest.mark.servers(MYSQL)
@pytest.mark.parametrize("big", [2**32 - 1, 2**32])
def test_a_type_is_seen_in_a_document_that_has_the_usual_shape_or_nearly(move, big):
    usual = f"""'{{"a": [1, "x"], "big": {big}, "none": {{}}, "one": [2.5]}}'"""
    odd = [
        "'$.a[0]', CAST(1 AS UNSIGNED)",
        "'$.a[0]', CAST(1 AS DECIMAL)",
        "'$.a[0]', CAST(4294967296 AS SIGNED)",
        "'$.a[1]', DATE'2024-01-02'",
        "'$.a[1]', JSON_ARRAY(1.5)",
        "'$.a[2]', 1.5",
        "'$.big', CAST(4294967296 AS SIGNED)",
        "'$.big', CAST(1 AS UNSIGNED)",
        "'$.none.x', 1.5",
        "'$.none', 1.5",
        "'$.one[0]', 2.5",
        "'$.one', 2.5",
        "'$.one', JSON_OBJECT('x', 2.5)",
        "'$.more', 1.5",
    ]
    rows = ", ".join(f"({n}, {usual})" for n in range(300))
    # A table each, or one difference would lead to the others.
    tables = [f"t{number:02}" for number in range(len(odd))]
    for table, change in zip(tables, odd, strict=True):
        move.source.sql(f"""CREATE TABLE {table} (id INT PRIMARY KEY, doc JSON);
            INSERT INTO {table} VALUES {rows}, (300, JSON_SET({usual}, {change}))""")
    move.copy()
    for table in tables:
        listed = f"""SELECT id, JSON_TYPE(v) FROM {table}, JSON_TABLE(
            JSON_EXTRACT(doc, '$**.*', '$**[*]'),
            '$[*]' COLUMNS (n FOR ORDINALITY, v JSON PATH '$')) AS j ORDER BY id, n"""
        assert move.target.sql(listed) == move.source.sql(listed)
        text = move.target.value(f"SELECT doc FROM {table} WHERE id = 300")
        move.target.sql(f"DELETE FROM {table} WHERE id = 300")
        move.target.sql(f"INSERT INTO {table} VALUES (300, %s)", [text])
    found = differences(move.verify(expect=1, settle="0s"))
    assert found == [("changed", table, [300]) for table in tables]


@pytest.mark.servers(MYSQL)
def test_changes_that_together_change_only_a_type_arrive(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, doc JSON);
        INSERT INTO t VALUES (1, '[1.5]'), (2, '[1]')""")
    move.feed()
    move.source.sql("""BEGIN;
        UPDATE t SET doc = NULL WHERE id = 1; UPDATE t SET doc = JSON_ARRAY(1.5) WHERE id = 1;
        DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (2, '[1.0]'); COMMIT""")
    move.feed()
    assert move.target.sql("SELECT JSON_TYPE(doc->'$[0]') FROM t") == [("DECIMAL",), ("DOUBLE",)]
