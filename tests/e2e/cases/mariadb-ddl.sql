-- servers: mariadb
-- CREATE OR REPLACE discards the old rows, and SET STATEMENT may stand before any statement.
CREATE TABLE a (id INT PRIMARY KEY);
CREATE TABLE b (id INT PRIMARY KEY);
INSERT INTO a VALUES (1), (2);
INSERT INTO b VALUES (7);
CREATE OR REPLACE TABLE b (id INT PRIMARY KEY) SELECT id, 'copied' AS note FROM a;
SET STATEMENT lock_wait_timeout = 5 FOR TRUNCATE a;
SET SESSION binlog_alter_two_phase = ON;
ALTER TABLE a ADD COLUMN v INT;
INSERT INTO a VALUES (3, 3);
