-- servers: mysql mariadb
-- The key may be a prefix, a unique key standing in for a primary one, of any type and order, or missing.
CREATE TABLE prefixed (body TEXT, n INT, raw BLOB, PRIMARY KEY (raw(2), n, body(3)));
INSERT INTO prefixed VALUES ('abcdef', 1, x'010203'), ('xyz', 1, x'01');
UPDATE prefixed SET body = 'abcXYZ' WHERE body = 'abcdef';
CREATE TABLE promoted (maybe INT UNIQUE, b INT NOT NULL, a INT NOT NULL, v INT, UNIQUE (a, b));
INSERT INTO promoted VALUES (NULL, 1, 2, 0), (NULL, 3, 4, 0);
UPDATE promoted SET a = 9 WHERE b = 1;
CREATE TABLE nullable_unique (a INT UNIQUE, v INT);
INSERT INTO nullable_unique VALUES (NULL, 1), (NULL, 1), (1, 1);
UPDATE nullable_unique SET a = 2 WHERE a = 1;
CREATE TABLE keyless (a INT, b VARCHAR(9));
INSERT INTO keyless VALUES (1, 'twin'), (1, 'twin'), (1, 'twin'), (NULL, NULL);
UPDATE keyless SET b = 'single' WHERE a = 1 LIMIT 1;
DELETE FROM keyless WHERE b = 'twin' LIMIT 1;
CREATE TABLE typed (
  d DECIMAL(5,2), at DATETIME(3), e ENUM('x', 'y'), b BINARY(3), bits BIT(3), l VARCHAR(5) CHARACTER SET latin1, v INT,
  PRIMARY KEY (l, bits, b DESC, e, at, d)
);
INSERT INTO typed VALUES (-1.5, '2020-01-02 03:04:05.5', 'y', x'01', 5, 'é"', 0), (0, '2020-01-02', 'x', '', 0, '', 0);
UPDATE typed SET v = 1;
DELETE FROM typed WHERE e = 'x';
