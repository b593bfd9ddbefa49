-- servers: mariadb
-- globals: log_bin_compress=ON log_bin_compress_min_len=64
-- Long row events and statements are compressed one by one, and short ones between them are not.
CREATE TABLE notes (id INT PRIMARY KEY, body MEDIUMTEXT, comment_that_makes_the_statement_long INT);
INSERT INTO notes VALUES (9, REPEAT('gone ', 100), 0);
TRUNCATE /* long enough to be compressed, long enough to be compressed */ TABLE notes;
INSERT INTO notes VALUES (1, 'short', 1);
INSERT INTO notes VALUES (2, REPEAT('a', 200), 2), (3, REPEAT('b', 70000), 3), (4, REPEAT('c', 300), 4);
UPDATE notes SET body = CONCAT(body, '!') WHERE id < 4;
DELETE FROM notes WHERE id = 4;
