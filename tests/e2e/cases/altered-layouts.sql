-- servers: mysql mariadb
-- Each ALTER changes the layout under the same name, some without changing a single type.
CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, e ENUM('x', 'y'), s VARCHAR(9) CHARACTER SET latin1);
INSERT INTO t VALUES (1, 1, 2, 'x', 'é');
ALTER TABLE t MODIFY b INT AFTER id;
INSERT INTO t (id, a, b, e, s) VALUES (2, 1, 2, 'y', 'é');
ALTER TABLE t MODIFY a INT UNSIGNED, MODIFY e ENUM('y', 'x');
INSERT INTO t (id, a, b, e, s) VALUES (3, 4294967295, -1, 'y', 'é');
ALTER TABLE t MODIFY s VARCHAR(9) CHARACTER SET cp850;
INSERT INTO t (id, a, b, e, s) VALUES (4, 1, 2, 'x', 'é');
CREATE TABLE u (id INT PRIMARY KEY, old_name INT, dropped INT);
INSERT INTO u VALUES (1, 1, 1);
ALTER TABLE u RENAME COLUMN old_name TO new_name;
ALTER TABLE u DROP COLUMN dropped;
ALTER TABLE u ADD COLUMN added INT DEFAULT 5 FIRST;
UPDATE u SET new_name = 2;
