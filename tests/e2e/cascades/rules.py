"""InnoDB's rarer rules. Each case is a schema with its rows, and then changes."""

from cascades.cases import BOTH, TEXT

PARENT = "CREATE TABLE a (id INT PRIMARY KEY, code INT UNIQUE, n INT)"
PAIR = f"""{PARENT};
    CREATE TABLE b (id INT PRIMARY KEY, a INT, FOREIGN KEY (a) REFERENCES a (id) {BOTH});
    INSERT INTO a VALUES (1, 10, 0), (2, 20, 0), (3, 30, 0), (4, 40, 0), (5, 50, 0);
    INSERT INTO b SELECT id, id FROM a; INSERT INTO b SELECT id + 10, id FROM a"""


def keyed_by(column, old, like_old, new, other):
    """`like_old` matches `old` in the index of a column of that type."""
    return (
        f"""CREATE TABLE a (k {column} PRIMARY KEY);
        CREATE TABLE b (id INT PRIMARY KEY, k {column}, FOREIGN KEY (k) REFERENCES a (k) {BOTH});
        CREATE TABLE c (k {column}, n INT, PRIMARY KEY (k, n),
            FOREIGN KEY (k) REFERENCES a (k) {BOTH});
        INSERT INTO a VALUES ({old}), ({other});
        INSERT INTO b VALUES (1, {old}), (2, {like_old}), (3, {other}), (4, NULL);
        INSERT INTO c SELECT k, id FROM b WHERE id < 4""",
        f"UPDATE a SET k = {new} WHERE k = {old}; DELETE FROM a WHERE k = {other}",
    )


def text_key(collation, like_old, old="'sa'", new="'Ü'", kind="VARCHAR(9)"):
    charset = collation.partition("_")[0]
    return keyed_by(f"{kind} CHARSET {charset} COLLATE {collation}", old, like_old, new, "'o'")


KEY_TYPES = {
    "latin1": text_key("latin1_swedish_ci", "'SÁ '"),
    "latin1 with expansions": text_key("latin1_german2_ci", "'ßä'", old="'ssae'"),
    "unicode": text_key("utf8mb4_unicode_ci", "'ßá '", old="'ssa'"),
    "utf8mb3": text_key("utf8mb3_general_ci", "'ßá '"),
    "bin": text_key("utf8mb4_bin", "'sa  '"),
    "utf16": text_key("utf16_general_ci", "'Sá '"),
    "gbk": text_key("gbk_chinese_ci", "'S中 '", old="'s中'", new="'文'"),
    "empty text": text_key("utf8mb4_general_ci", "'  '", old="''"),
    "emoji": text_key("utf8mb4_general_ci", "'🐈'", old="'🐕'"),
    "char": text_key("utf8mb4_general_ci", "'SÁ'", kind="CHAR(4)"),
    "binary": keyed_by("BINARY(4)", "x'61000000'", "'a'", "'b'", "x'00000000'"),
    "varbinary": keyed_by("VARBINARY(4)", "'a'", "'a'", "''", "'a '"),
    "unsigned": keyed_by("BIGINT UNSIGNED", *["18446744073709551615"] * 2, "0", "1"),
    "negative": keyed_by("TINYINT", "-128", "-128", "-1", "127"),
    "decimal": keyed_by("DECIMAL(20, 3)", "1.5", "1.500", "-0.001", "0"),
    "double": keyed_by("DOUBLE", "0", "-0e0", "1e300", "0.1"),
    "date": keyed_by("DATE", "'2020-02-29'", "20200229", "'9999-12-31'", "'1000-01-01'"),
    "timestamp": keyed_by("TIMESTAMP(3)", *["'2020-01-01'"] * 2, "'2021-1-1 0:0:0.5'", "20000101"),
    "time": keyed_by("TIME(1)", "'-1:00:00.5'", "'-1:00:00.5'", "'838:00:00'", "'0:00:00'"),
    "bit": keyed_by("BIT(9)", "257", "257", "0", "1"),
    "set": keyed_by("SET('x', 'y', 'z')", "'x,z'", "5", "''", "'y'"),
}

RULES = {
    "upserts and IGNORE": (
        f"""{PAIR}; CREATE TABLE held (b INT PRIMARY KEY, FOREIGN KEY (b) REFERENCES b (id));
        INSERT INTO held VALUES (15)""",
        """REPLACE INTO a VALUES (1, 20, 1);
        INSERT INTO a VALUES (0, 30, 0) ON DUPLICATE KEY UPDATE id = 8;
        UPDATE IGNORE a SET id = 9, code = 50 WHERE id = 4;
        DELETE IGNORE FROM a WHERE id IN (5, 8)""",
    ),
    "triggers": (
        f"""{PAIR}; CREATE TABLE log (id INT PRIMARY KEY AUTO_INCREMENT, b INT);
        CREATE TRIGGER saves BEFORE DELETE ON a FOR EACH ROW
            UPDATE b SET a = 5 WHERE id = OLD.id;
        CREATE TRIGGER dooms BEFORE DELETE ON a FOR EACH ROW
            INSERT INTO b VALUES (OLD.id + 20, OLD.id);
        CREATE TRIGGER adds AFTER UPDATE ON a FOR EACH ROW
            INSERT INTO b VALUES (NEW.id + 30, NEW.id);
        CREATE TRIGGER logs AFTER DELETE ON b FOR EACH ROW INSERT INTO log (b) VALUES (OLD.id);
        CREATE TABLE orders (id INT PRIMARY KEY);
        CREATE TRIGGER obeys AFTER INSERT ON orders FOR EACH ROW DELETE FROM a WHERE id = NEW.id""",
        """DELETE FROM a WHERE id < 3; UPDATE a SET id = id + 3 WHERE id IN (3, 4);
        INSERT INTO orders VALUES (6), (7)""",
    ),
    "XA": (
        PAIR,
        """XA START 'x'; DELETE FROM a WHERE id = 1; XA END 'x'; XA PREPARE 'x'; XA ROLLBACK 'x';
        XA START 'y'; INSERT INTO b VALUES (22, 2); DELETE FROM a WHERE id = 2;
        UPDATE a SET id = 6 WHERE id = 3; XA END 'y'; XA PREPARE 'y'; XA COMMIT 'y';
        XA START 'z'; DELETE FROM a WHERE id = 6; XA END 'z'; XA COMMIT 'z' ONE PHASE""",
    ),
    "savepoints that are logged": (
        f"{PAIR}; CREATE TABLE notes (id INT PRIMARY KEY) ENGINE = MyISAM",
        """BEGIN; DELETE FROM a WHERE id = 1; SAVEPOINT s; DELETE FROM a WHERE id = 2;
        INSERT INTO notes VALUES (1); ROLLBACK TO s; UPDATE a SET id = 7 WHERE id = 2; COMMIT;
        BEGIN; DELETE FROM a WHERE id = 3; INSERT INTO notes VALUES (2); ROLLBACK""",
    ),
    "statements on several tables": (
        PAIR,
        """DELETE a, b FROM a STRAIGHT_JOIN b ON b.a = a.id WHERE a.id = 1;
        DELETE b, a FROM b STRAIGHT_JOIN a ON b.a = a.id WHERE b.id = 2;
        DELETE a FROM a JOIN b ON b.a = a.id WHERE b.id = 3;
        UPDATE a JOIN b ON b.a = a.id SET a.id = 7 WHERE b.id = 4""",
    ),
    "a tree": (
        """CREATE TABLE a (id INT PRIMARY KEY, up INT, boss INT,
            FOREIGN KEY (up) REFERENCES a (id) ON DELETE CASCADE,
            FOREIGN KEY (boss) REFERENCES a (id) ON DELETE SET NULL);
        INSERT INTO a VALUES (1, 1, 1), (2, 1, 1), (3, NULL, 2), (4, 3, 3), (5, NULL, 4),
            (6, 6, 6), (7, 6, 5), (8, NULL, NULL), (9, NULL, 7), (10, NULL, NULL), (11, 10, 10);
        UPDATE a SET up = 11 WHERE id = 10""",
        "DELETE FROM a WHERE id < 6; DELETE FROM a WHERE id IN (6, 8); DELETE FROM a WHERE id = 10",
    ),
    "a row that clears itself": (
        """CREATE TABLE a (id INT PRIMARY KEY, boss INT,
            FOREIGN KEY (boss) REFERENCES a (id) ON DELETE SET NULL);
        INSERT INTO a VALUES (1, 1), (2, 1)""",
        "DELETE FROM a WHERE id = 1",
    ),
    "a cycle": (
        """CREATE TABLE a (id INT PRIMARY KEY, b INT);
        CREATE TABLE b (id INT PRIMARY KEY, a INT,
            FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE);
        ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b (id) ON DELETE CASCADE;
        INSERT INTO a VALUES (1, NULL), (2, NULL), (3, NULL), (4, NULL);
        INSERT INTO b SELECT id, id FROM a; UPDATE a SET b = IF(id < 3, 3 - id, id)""",
        "DELETE FROM a WHERE id = 1; DELETE FROM b WHERE id = 3",
    ),
    "twin parents": (
        f"""SET @a = 1 /*!80400 , restrict_fk_on_non_standard_key = OFF */;
        CREATE TABLE a (id INT PRIMARY KEY, code INT, KEY (code));
        CREATE TABLE b (id INT PRIMARY KEY, code INT,
            FOREIGN KEY (code) REFERENCES a (code) {BOTH});
        INSERT INTO a VALUES (1, 1), (2, 1), (3, 2), (4, 2), (5, 3);
        INSERT INTO b SELECT * FROM a""",
        "DELETE FROM a WHERE id = 1; UPDATE a SET code = code + 1 WHERE id > 2 ORDER BY id",
    ),
    "NULLs and orphans": (
        f"""CREATE TABLE a (id INT PRIMARY KEY, x INT, y INT, UNIQUE (x, y));
        CREATE TABLE b (id INT PRIMARY KEY, x INT, y INT,
            FOREIGN KEY (x, y) REFERENCES a (x, y) {BOTH});
        CREATE TABLE c (id INT PRIMARY KEY, x INT, y INT,
            FOREIGN KEY (x, y) REFERENCES a (x, y) ON DELETE SET NULL ON UPDATE SET NULL);
        INSERT INTO a VALUES (1, 1, NULL), (2, 2, 2), (3, 3, 3);
        SET foreign_key_checks = 0; INSERT INTO b SELECT * FROM a; INSERT INTO b VALUES (4, 4, 4);
        INSERT INTO c SELECT * FROM b; SET foreign_key_checks = 1""",
        """DELETE FROM a WHERE id = 1; UPDATE a SET y = NULL WHERE id = 2;
        UPDATE a SET x = 4, y = 4 WHERE id = 3; UPDATE a SET y = 5 WHERE id = 3""",
    ),
    "a secondary key's rule comes second": (
        """CREATE TABLE a (id INT PRIMARY KEY, code INT UNIQUE);
        CREATE TABLE b (id INT PRIMARY KEY, a INT,
            CONSTRAINT b1 FOREIGN KEY (a) REFERENCES a (code) ON DELETE CASCADE,
            CONSTRAINT b2 FOREIGN KEY (a) REFERENCES a (id) ON DELETE SET NULL);
        INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1)""",
        "DELETE FROM a",
    ),
    "rules of two secondary keys": (
        """CREATE TABLE a (id INT PRIMARY KEY, x INT, y INT, UNIQUE (y), UNIQUE (x));
        CREATE TABLE b (id INT PRIMARY KEY, a INT,
            CONSTRAINT b1 FOREIGN KEY (a) REFERENCES a (x) ON DELETE CASCADE,
            CONSTRAINT b2 FOREIGN KEY (a) REFERENCES a (y) ON DELETE SET NULL);
        INSERT INTO a VALUES (1, 1, 1); INSERT INTO b VALUES (1, 1)""",
        "DELETE FROM a",
    ),
    "rules whose names differ in case": (
        """CREATE TABLE a (id INT PRIMARY KEY);
        CREATE TABLE b (id INT PRIMARY KEY, a INT,
            CONSTRAINT apple FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE,
            CONSTRAINT Pear FOREIGN KEY (a) REFERENCES a (id) ON DELETE SET NULL);
        INSERT INTO a VALUES (1); INSERT INTO b VALUES (1, 1)""",
        "DELETE FROM a",
    ),
    "padding": (
        f"""CREATE TABLE a (k CHAR(4) PRIMARY KEY) {TEXT};
        CREATE TABLE b (k VARCHAR(6) PRIMARY KEY, FOREIGN KEY (k) REFERENCES a (k) {BOTH}) {TEXT};
        CREATE TABLE c (k CHAR(8) PRIMARY KEY, FOREIGN KEY (k) REFERENCES b (k) {BOTH}) {TEXT};
        CREATE TABLE d (id INT PRIMARY KEY, k VARCHAR(12),
            FOREIGN KEY (k) REFERENCES c (k) {BOTH}) {TEXT};
        INSERT INTO a VALUES ('a'), ('b'), ('c'); INSERT INTO b SELECT * FROM a;
        INSERT INTO c SELECT * FROM a; INSERT INTO d SELECT ORD(k), k FROM a""",
        """UPDATE a SET k = 'é' WHERE k = 'a'; UPDATE a SET k = '中文' WHERE k = 'b';
        UPDATE b SET k = 'c ' WHERE k = 'c'""",
    ),
    "padding in UTF-16": (
        f"""CREATE TABLE a (k CHAR(4) PRIMARY KEY) CHARSET utf16;
        CREATE TABLE b (k VARCHAR(9) PRIMARY KEY, FOREIGN KEY (k) REFERENCES a (k) {BOTH})
            CHARSET utf16;
        CREATE TABLE c (k CHAR(9) PRIMARY KEY, FOREIGN KEY (k) REFERENCES b (k) {BOTH})
            CHARSET utf16;
        INSERT INTO a VALUES ('a'); INSERT INTO b VALUES ('a'); INSERT INTO c VALUES ('a')""",
        "UPDATE a SET k = 'é'",
    ),
    "BINARY into VARBINARY": (
        f"""CREATE TABLE a (k BINARY(2) PRIMARY KEY);
        CREATE TABLE b (k VARBINARY(4) PRIMARY KEY, FOREIGN KEY (k) REFERENCES a (k) {BOTH});
        INSERT INTO a VALUES ('a'), ('bb'); INSERT INTO b SELECT * FROM a""",
        "UPDATE a SET k = 'c' WHERE k = 'bb'; DELETE FROM a WHERE k < 'b'",
    ),
    "columns of unlike types": (
        f"""CREATE TABLE a (d DECIMAL(6, 2) PRIMARY KEY, e ENUM('x', 'y', 'z') UNIQUE);
        CREATE TABLE b (id INT PRIMARY KEY, e TINYINT UNSIGNED,
            FOREIGN KEY (e) REFERENCES a (e) {BOTH});
        INSERT INTO a VALUES (1, 'x'), (2, 'y'); INSERT INTO b VALUES (1, 1), (2, 2)""",
        "UPDATE a SET e = 'z' WHERE d = 1; DELETE FROM a WHERE d = 2",
    ),
    "tables without a key": (
        f"""CREATE TABLE a (id INT UNIQUE);
        CREATE TABLE b (a INT, code INT UNIQUE, f FLOAT, t TEXT,
            FOREIGN KEY (a) REFERENCES a (id) {BOTH});
        CREATE TABLE c (code INT, t TEXT,
            FOREIGN KEY (code) REFERENCES b (code) ON DELETE SET NULL);
        INSERT INTO a VALUES (1), (2), (3);
        INSERT INTO b VALUES (1, 1, 0.1, 'a'), (1, NULL, 0.1, 'a'), (1, NULL, 0.1, 'a'),
            (1, NULL, 0.1, 'A'), (2, 2, NULL, NULL), (3, NULL, 0, ''), (3, NULL, 0, '');
        INSERT INTO c VALUES (1, 'x'), (1, 'x'), (2, 'x'), (NULL, 'x')""",
        """DELETE FROM b WHERE a = 3 LIMIT 1; UPDATE a SET id = 4 WHERE id = 1;
        DELETE FROM b WHERE a = 4 AND code IS NULL LIMIT 1; DELETE FROM a WHERE id > 2;
        DELETE FROM c WHERE code IS NULL LIMIT 1; DELETE FROM a""",
    ),
    "values of every kind": (
        f"""{PARENT}; CREATE TABLE b (id INT PRIMARY KEY, a INT, j JSON, f FLOAT, g POINT, y YEAR,
            long_text LONGTEXT, bytes BLOB, hidden INT INVISIBLE DEFAULT 7, twice INT AS (id * 2),
            kept INT AS (id * 3) STORED, FOREIGN KEY (a) REFERENCES a (id) {BOTH});
        INSERT INTO a (id) VALUES (1), (2);
        INSERT INTO b (id, a, j, f, g, y, long_text, bytes) SELECT id, id,
            '{{"b": [1.0, 1e2], "a": null}}', 1.2345678, POINT(1, 2), 0, REPEAT('é', 70000), x'00ff'
            FROM a""",
        """UPDATE a SET id = 3 WHERE id = 1; UPDATE b SET j = JSON_SET(j, '$.a', 1);
        DELETE FROM a WHERE id = 2; UPDATE a SET id = 4""",
    ),
}

MARIADB_RULES = {
    "no padding": text_key("utf8mb4_general_nopad_ci", "'SÁ'"),
    "padding in the oldest row format": (
        f"""CREATE TABLE a (k CHAR(2) PRIMARY KEY) {TEXT} ROW_FORMAT = REDUNDANT;
        CREATE TABLE b (id INT PRIMARY KEY, k VARCHAR(20),
            FOREIGN KEY (k) REFERENCES a (k) {BOTH}) {TEXT};
        INSERT INTO a VALUES ('a'); INSERT INTO b VALUES (1, 'a')""",
        "UPDATE a SET k = 'b'",
    ),
    "UCA 14": text_key("utf8mb4_uca1400_as_ci", "'SA '"),
    "UUID": keyed_by("UUID", "REPEAT('1', 32)", "REPEAT('1', 32)", "UUID()", "REPEAT('0', 32)"),
    "unchecked statement": (
        PAIR,
        """SET STATEMENT foreign_key_checks = 0 FOR DELETE FROM a WHERE id = 1;
        DELETE FROM a WHERE id = 2 RETURNING id""",
    ),
    "a versioned parent": (
        PAIR.replace(PARENT, f"{PARENT} WITH SYSTEM VERSIONING"),
        """UPDATE a SET n = 1; DELETE FROM a WHERE id = 1; UPDATE a SET id = 6 WHERE id = 2;
        REPLACE INTO a VALUES (3, 30, 2); DELETE HISTORY FROM a""",
    ),
    "a versioned child": (
        PAIR.replace(f"{BOTH})", f"{BOTH}) WITH SYSTEM VERSIONING"),
        """UPDATE b SET a = 2 WHERE id = 1; DELETE FROM b WHERE id = 3; DELETE FROM a WHERE id = 1;
        UPDATE a SET id = 6 WHERE id = 2; DELETE FROM a WHERE id = 3; DELETE HISTORY FROM b""",
    ),
}

MYSQL_RULES = {
    "no padding": text_key("utf8mb4_0900_ai_ci", "'ßÁ'", old="'ssa'"),
    "accents count": text_key("utf8mb4_0900_as_cs", "'sa'"),
    "CHAR without padding": text_key("utf8mb4_0900_ai_ci", "'SÁ'", kind="CHAR(4)"),
    "unchecked statement": (
        PAIR,
        """DELETE /*+ SET_VAR(foreign_key_checks = 0) */ FROM a WHERE id = 1;
        DELETE FROM a WHERE id = 2""",
    ),
    "a compressed transaction": (
        PAIR,
        """SET binlog_transaction_compression = ON;
        BEGIN; DELETE FROM a WHERE id = 1; UPDATE a SET id = 1 WHERE id = 2; COMMIT""",
    ),
}
