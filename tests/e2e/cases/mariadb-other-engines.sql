-- servers: mariadb
-- Aria and MEMORY writes form groups of their own, which outlive the transaction that made them.
CREATE TABLE inno (id INT PRIMARY KEY) ENGINE = InnoDB;
CREATE TABLE aria (id INT PRIMARY KEY, bits BIT(11)) ENGINE = Aria;
CREATE TABLE heap (id INT PRIMARY KEY, v VARCHAR(300)) ENGINE = MEMORY;
BEGIN;
INSERT INTO inno VALUES (1);
INSERT INTO aria VALUES (1, 1029);
INSERT INTO heap VALUES (1, 'kept');
ROLLBACK;
INSERT INTO inno VALUES (2);
