-- servers: mysql mariadb
-- An update may change the key, and REPLACE is logged as such an update when it hits another unique key.
CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(20) UNIQUE, visits INT);
INSERT INTO users VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0), (4, 'd', 0);
UPDATE users SET id = id + 1 ORDER BY id DESC;
REPLACE INTO users VALUES (10, 'a', 1);
REPLACE INTO users VALUES (3, 'c', 2);
INSERT INTO users VALUES (20, 'd', 0) ON DUPLICATE KEY UPDATE id = 21, visits = 3;
-- Keys that the server takes as equal are still different to a consumer.
CREATE TABLE words (word VARCHAR(9), n INT, PRIMARY KEY (n, word));
INSERT INTO words VALUES ('abc', 1), ('e', 2);
UPDATE words SET word = 'ABC' WHERE n = 1;
UPDATE words SET word = 'é' WHERE n = 2;
