-- servers: mysql mariadb
-- Only a statement's text says that a table was emptied, and there are many ways to write it.
CREATE TABLE a (id INT PRIMARY KEY);
CREATE TABLE b LIKE a;
CREATE TABLE c LIKE a;
CREATE TABLE `d é` LIKE a;
CREATE TABLE kept LIKE a;
INSERT INTO a VALUES (1);
INSERT INTO b VALUES (1);
INSERT INTO c VALUES (1);
INSERT INTO `d é` VALUES (1);
INSERT INTO kept VALUES (1);
/* kept */ truncate /* kept */ table # kept
  a;
/*!40000 TRUNCATE b */;
SET SESSION sql_mode = 'ANSI_QUOTES';
TRUNCATE TABLE "d é";
INSERT INTO a VALUES (2);
INSERT INTO b VALUES (3);
RENAME TABLE a TO spare, b TO a, spare TO b;
INSERT INTO a VALUES (4);
DROP TABLE IF EXISTS missing, c;
CREATE TABLE c (id VARCHAR(9) PRIMARY KEY);
INSERT INTO c VALUES ('new');
