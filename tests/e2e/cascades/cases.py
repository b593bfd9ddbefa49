"""Schemas whose foreign keys cascade, for every sink that delivers their rows."""

BOTH = "ON DELETE CASCADE ON UPDATE CASCADE"
TEXT = "CHARSET utf8mb4 COLLATE utf8mb4_general_ci"

# Each is a schema with its rows, and then changes.
CASES = {
    "diamond": (
        f"""CREATE TABLE a (id INT PRIMARY KEY, code INT UNIQUE);
        CREATE TABLE b (id INT PRIMARY KEY, a INT, FOREIGN KEY (a) REFERENCES a (id) {BOTH});
        CREATE TABLE c (a INT, n INT, PRIMARY KEY (a, n), FOREIGN KEY (a) REFERENCES a (id) {BOTH});
        CREATE TABLE d (id INT PRIMARY KEY, b INT, a INT, n INT,
            at TIMESTAMP NOT NULL DEFAULT '2001-02-03' ON UPDATE CURRENT_TIMESTAMP,
            FOREIGN KEY (b) REFERENCES b (id) ON DELETE SET NULL,
            FOREIGN KEY (a, n) REFERENCES c (a, n) {BOTH});
        CREATE TABLE e (id INT PRIMARY KEY, code INT UNIQUE,
            FOREIGN KEY (code) REFERENCES a (code) ON DELETE SET NULL ON UPDATE CASCADE);
        CREATE TABLE keyless (code INT, FOREIGN KEY (code) REFERENCES e (code) {BOTH});
        INSERT INTO a VALUES (1, 10), (2, 20), (5, NULL); INSERT INTO b VALUES (1, 1), (2, 2);
        INSERT INTO c VALUES (1, 1), (2, 1); INSERT INTO e VALUES (1, 10), (2, 20), (3, NULL);
        INSERT INTO d (id, b, a, n) VALUES
            (1, 1, 1, 1), (2, 1, 2, 1), (3, 2, 1, 1), (4, 2, 1, NULL);
        INSERT INTO keyless VALUES (10), (10), (20)""",
        """UPDATE a SET id = id + 1 WHERE id < 5 ORDER BY id DESC;
        UPDATE a SET code = 21 WHERE code = 20; DELETE FROM a WHERE id IN (2, 5)""",
    ),
    "collations": (
        f"""CREATE TABLE a (name VARCHAR(9) PRIMARY KEY) {TEXT};
        CREATE TABLE b (id INT PRIMARY KEY, name VARCHAR(9),
            FOREIGN KEY (name) REFERENCES a (name) {BOTH}) {TEXT};
        CREATE TABLE padded (code CHAR(4), e ENUM('x', 'y'), PRIMARY KEY (code, e)) {TEXT};
        CREATE TABLE c (id INT PRIMARY KEY, code VARCHAR(9), e ENUM('y', 'x'),
            FOREIGN KEY (code, e) REFERENCES padded (code, e) {BOTH}) {TEXT};
        INSERT INTO a VALUES ('i'), ('u'), ('o''o');
        INSERT INTO b VALUES (1, 'i'), (2, 'í'), (3, 'i  '), (4, 'U '), (5, 'ü'), (6, 'O''O');
        INSERT INTO padded VALUES ('p', 1), ('q', 1);
        INSERT INTO c VALUES (1, 'P', 1), (2, 'q', 1)""",
        """UPDATE a SET name = 'I' WHERE name = 'i'; DELETE FROM a WHERE name = 'u';
        UPDATE a SET name = 'o''o ' WHERE name LIKE 'o%';
        UPDATE padded SET e = 2 WHERE code = 'p'; UPDATE padded SET code = 'r' WHERE code = 'q'""",
    ),
    "two rules on one column": (
        """CREATE TABLE a (id INT PRIMARY KEY);
        CREATE TABLE b (id INT PRIMARY KEY, a INT,
            CONSTRAINT b1 FOREIGN KEY (a) REFERENCES a (id) ON DELETE SET NULL,
            CONSTRAINT b2 FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE);
        CREATE TABLE c (id INT PRIMARY KEY, a INT,
            CONSTRAINT c2 FOREIGN KEY (a) REFERENCES a (id) ON DELETE SET NULL,
            CONSTRAINT c1 FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE);
        INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1, 1), (2, 2);
        INSERT INTO c SELECT * FROM b""",
        "DELETE FROM a",
    ),
    "order in a transaction": (
        f"""CREATE TABLE a (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES a (id)
            ON DELETE CASCADE);
        CREATE TABLE b (id INT PRIMARY KEY, a INT, FOREIGN KEY (a) REFERENCES a (id) {BOTH});
        INSERT INTO a VALUES (1, NULL), (2, 1), (3, 2), (4, NULL), (5, NULL), (6, NULL), (7, NULL);
        INSERT INTO b SELECT id, id FROM a""",
        """REPLACE INTO a VALUES (1, NULL);
        SET foreign_key_checks = 0; DELETE FROM a WHERE id = 4; SET foreign_key_checks = 1;
        BEGIN; UPDATE b SET a = 6 WHERE id = 5; INSERT INTO b VALUES (8, 5);
        DELETE FROM a WHERE id = 5; INSERT INTO a VALUES (5, NULL); INSERT INTO b VALUES (9, 5);
        SAVEPOINT s; DELETE FROM a WHERE id = 6; ROLLBACK TO s;
        DELETE FROM a WHERE id = 7; COMMIT""",
    ),
}

CHAIN = f"""
    CREATE TABLE top (id INT PRIMARY KEY);
    CREATE TABLE middle (id INT PRIMARY KEY, top INT, FOREIGN KEY (top) REFERENCES top (id) {BOTH});
    CREATE TABLE bottom (id INT PRIMARY KEY, middle INT,
        FOREIGN KEY (middle) REFERENCES middle (id) {BOTH});
    INSERT INTO top VALUES (1), (2); INSERT INTO middle VALUES (1, 1), (2, 2);
    INSERT INTO bottom VALUES (1, 1), (2, 2)"""
