-- servers: mariadb
-- A user's column may be named like the hidden one behind a long unique key, which then takes the next number.
CREATE TABLE clash (id INT PRIMARY KEY, a TEXT UNIQUE, b BLOB UNIQUE, DB_ROW_HASH_1 BIGINT UNSIGNED);
INSERT INTO clash VALUES (1, 'a', 'b', 11), (2, NULL, NULL, NULL);
UPDATE clash SET a = 'c', DB_ROW_HASH_1 = 22 WHERE id = 2;
CREATE TABLE no_hash (id INT PRIMARY KEY, DB_ROW_HASH_1 BIGINT UNSIGNED);
INSERT INTO no_hash VALUES (1, 18446744073709551615);
-- A long unique key never stands in for a primary one.
CREATE TABLE only_hashed (url TEXT NOT NULL UNIQUE, v INT);
INSERT INTO only_hashed VALUES ('a', 1), ('b', 2);
UPDATE only_hashed SET v = 3 WHERE url = 'a';
