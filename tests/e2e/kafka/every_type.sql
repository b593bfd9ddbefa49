-- What the envelopes of Debezium and Maxwell are compared on: the tables, then their changes.
SET sql_mode = '', time_zone = '+00:00';
CREATE TABLE numbers (
  id INT PRIMARY KEY, t TINYINT, tu TINYINT UNSIGNED, s SMALLINT, su SMALLINT UNSIGNED,
  m MEDIUMINT, mu MEDIUMINT UNSIGNED, i INT, iu INT UNSIGNED, b BIGINT, bu BIGINT UNSIGNED,
  yes BOOLEAN, f FLOAT, fixed FLOAT(7,2), d DOUBLE, money DECIMAL(10,2), whole DECIMAL(65,0),
  tiny DECIMAL(20,10), one BIT(1), ten BIT(10), many BIT(30));
CREATE TABLE texts (
  id INT PRIMARY KEY, c CHAR(5), v VARCHAR(60), l VARCHAR(20) CHARSET latin1, tt TINYTEXT, t TEXT,
  lt LONGTEXT, b BINARY(4), vb VARBINARY(9), bl BLOB, e ENUM('a', 'b c', 'é'), s SET('x', 'y', 'z'),
  j JSON);
CREATE TABLE times (
  id INT PRIMARY KEY, d DATE, y YEAR, t TIME, t6 TIME(6), dt DATETIME, dt3 DATETIME(3),
  dt6 DATETIME(6), ts TIMESTAMP NULL, ts3 TIMESTAMP(3) NULL, needed DATE NOT NULL);
CREATE TABLE shapes (
  id INT PRIMARY KEY, p POINT, l LINESTRING, a POLYGON, mp MULTIPOINT, ma MULTIPOLYGON,
  c GEOMETRYCOLLECTION, g GEOMETRY);
CREATE TABLE defaults (
  K VARCHAR(9) NOT NULL DEFAULT 'k', n INT NOT NULL DEFAULT 0, i BIGINT DEFAULT -5,
  f FLOAT DEFAULT 1.5, d DOUBLE DEFAULT 2, money DECIMAL(6,2) DEFAULT 1.5, v VARCHAR(9) DEFAULT '',
  word VARCHAR(9) DEFAULT 'NULL', e ENUM('a', 'b') DEFAULT 'b', s SET('x', 'y') DEFAULT 'x,y',
  one BIT(1) DEFAULT b'1', ten BIT(10) DEFAULT b'1000000001', y YEAR DEFAULT 2020,
  day DATE DEFAULT '2020-01-02', zero DATE NOT NULL DEFAULT '0000-00-00', t TIME DEFAULT '01:02:03',
  dt DATETIME DEFAULT '2020-01-02 03:04:05', now DATETIME DEFAULT CURRENT_TIMESTAMP,
  made TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP, seen TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (n, K));
CREATE TABLE odd_keys (
  v VARCHAR(20), b BINARY(3), money DECIMAL(8,2), dt DATETIME(3), e ENUM('a', 'b'),
  PRIMARY KEY (v, b, money, dt, e));
CREATE TABLE keyless (a INT, b TEXT);
CREATE TABLE last (id INT PRIMARY KEY);
-- changes
INSERT INTO numbers VALUES
  (1, -128, 255, -32768, 65535, -8388608, 16777215, -2147483648, 4294967295, -9223372036854775808,
   18446744073709551615, TRUE, 1.1, 1.1, 1e7, -12.34, -99999999999999999999999999999999999999999,
   0.00000001, 1, 513, 1073741823),
  (2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, FALSE, 0, 0, 0, 0, 0, 0, 0, 0, 0),
  (3, 127, 1, 1, 1, 1, 1, 1, 1, 1, 128, 7, 1e-4, 99999.99, 0.001, 1.28, -128, -0.0000012, 0, 1, 256),
  (4, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1.5e10, -1, -1.25e-300, -1.29, 255, 0.00000012, 1, 1, 1);
INSERT INTO numbers (id) VALUES (5);
INSERT INTO texts VALUES
  (1, 'ab', CONCAT('"\\/é€😀', _utf8mb4 X'08090A0C0D1F7F'), 'é€', '', 'a\\u0041', 'long', X'6100', X'00FF',
   X'FBFF00', 'é', 'x,z', '{"a": [1, 2.5, true, null], "b c": "x y\\n\\"é"}'),
  (2, '', '', '', '', '', '', X'', X'', X'', 'none', '', '"text"');
INSERT INTO texts (id) VALUES (3);
INSERT INTO times VALUES
  (1, '2024-01-02', 2024, '03:04:05', '23:59:59.000001', '2024-01-02 03:04:05',
   '1969-12-31 23:59:59.120', '9999-12-31 23:59:59.999999', '2024-01-02 03:04:05',
   '2038-01-19 03:14:07.600', '1600-03-01'),
  (2, '0000-00-00', 1901, '00:00:00', '00:00:00', '0000-00-00', '0000-00-00', '0000-00-00',
   '0000-00-00', '0000-00-00', '0000-00-00');
INSERT INTO times (id, needed) VALUES (3, '1970-01-01');
INSERT INTO shapes VALUES (
  1, POINT(1, -2.5), ST_GeomFromText('LINESTRING(0 0, 1 1)'),
  ST_GeomFromText('POLYGON((0 0, 9 0, 9 9, 0 0), (2 1, 3 1, 3 2, 2 1))'),
  ST_GeomFromText('MULTIPOINT(1 2, 3 4)'), ST_GeomFromText('MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)))'),
  ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 2), MULTILINESTRING((0 0, 1 1)))'),
  ST_GeomFromText('POINT(10000000 0.125)', 3857));
INSERT INTO shapes (id) VALUES (2);
INSERT INTO defaults () VALUES ();
INSERT INTO defaults VALUES ('z', 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
  NULL, '0000-00-00', NULL, NULL, NULL, '2020-01-01', NULL);
INSERT INTO odd_keys VALUES ('😀é', X'0100', -1.50, '2024-01-02 03:04:05.120', 'b'), ('', X'', 0, '2000-01-01', 'a');
INSERT INTO keyless VALUES (1, 'a'), (2, 'b');
BEGIN;
UPDATE numbers SET i = 5, money = NULL WHERE id < 3;
UPDATE numbers SET id = id + 100, t = 9 WHERE id > 3;
UPDATE texts SET s = 'y', v = 'was null' WHERE id = 3;
UPDATE defaults SET K = 'new' WHERE n = 1;
UPDATE keyless SET a = 3 WHERE a = 1;
DELETE FROM times WHERE id < 3;
DELETE FROM keyless WHERE a = 2;
COMMIT;
DELETE FROM odd_keys;
INSERT INTO last VALUES (1)
