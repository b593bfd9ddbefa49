-- servers: mariadb
-- Declared period columns have any names and places, and an ordinary table may use the usual ones.
CREATE TABLE declared (
  id INT PRIMARY KEY, valid_to TIMESTAMP(6) GENERATED ALWAYS AS ROW END, v INT,
  valid_from TIMESTAMP(6) GENERATED ALWAYS AS ROW START INVISIBLE, PERIOD FOR SYSTEM_TIME (valid_from, valid_to)
) WITH SYSTEM VERSIONING;
INSERT INTO declared (id, v) VALUES (1, 1), (2, 2), (3, 3);
UPDATE declared SET v = 10 WHERE id = 1;
DELETE FROM declared WHERE id = 2;
UPDATE declared SET id = 30 WHERE id = 3;
DELETE HISTORY FROM declared;
CREATE TABLE ordinary (id INT PRIMARY KEY, row_start TIMESTAMP(6) NULL, row_end TIMESTAMP(6) NULL);
INSERT INTO ordinary VALUES (1, '2020-01-01', '2021-01-01'), (2, '2020-01-01', FROM_UNIXTIME(2147483647.999999));
UPDATE ordinary SET row_end = '2022-01-01' WHERE id = 2;
CREATE TABLE both_kinds (id INT PRIMARY KEY, url TEXT UNIQUE, hits INT WITHOUT SYSTEM VERSIONING) WITH SYSTEM VERSIONING;
INSERT INTO both_kinds VALUES (1, 'one', 0), (2, 'two', 0), (3, 'three', 0);
UPDATE both_kinds SET hits = 1;
UPDATE both_kinds SET url = 'uno' WHERE id = 1;
REPLACE INTO both_kinds VALUES (2, 'dos', 2);
DELETE FROM both_kinds WHERE id = 3;
CREATE TABLE keyless (v INT) WITH SYSTEM VERSIONING;
INSERT INTO keyless VALUES (1), (2), (3);
UPDATE keyless SET v = 10 WHERE v = 1;
DELETE FROM keyless WHERE v = 2;
