-- servers: mysql-8.4 mysql-9
-- A tagged GTID has an event of its own, made of variable-length integers.
CREATE TABLE t (id INT PRIMARY KEY, via VARCHAR(40));
SET gtid_next = 'AUTOMATIC:blue';
INSERT INTO t VALUES (1, 'blue');
CREATE TABLE made_under_a_tag (id INT PRIMARY KEY);
SET gtid_next = 'AUTOMATIC:a_tag_of_the_full_32_characters_';
INSERT INTO t VALUES (2, 'long tag');
SET @far = CONCAT(UUID(), ':far:9223372036854775806');
SET gtid_next = @far;
INSERT INTO t VALUES (3, 'the highest number');
SET gtid_next = 'AUTOMATIC';
UPDATE t SET via = CONCAT(via, ', then untagged');
