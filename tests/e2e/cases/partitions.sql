-- servers: mysql mariadb
-- MySQL puts partition numbers in a row event's header, two of them when an update moves a row.
CREATE TABLE readings (id INT, day INT, v VARCHAR(9), PRIMARY KEY (id, day))
  PARTITION BY RANGE (day) (PARTITION early VALUES LESS THAN (10), PARTITION late VALUES LESS THAN MAXVALUE);
INSERT INTO readings VALUES (1, 1, 'a'), (2, 20, 'b'), (3, 3, 'c'), (4, 40, 'd');
UPDATE readings SET v = 'stays' WHERE id = 2;
UPDATE readings SET day = 30 WHERE id = 1;
DELETE FROM readings WHERE id > 2;
