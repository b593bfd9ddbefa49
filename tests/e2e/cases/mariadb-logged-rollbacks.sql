-- servers: mariadb
-- After a temporary table is made, undone rows stay in the log, up to a ROLLBACK TO or a closing ROLLBACK.
CREATE TABLE t (id INT PRIMARY KEY, state VARCHAR(20));
BEGIN;
INSERT INTO t VALUES (1, 'undone');
CREATE TEMPORARY TABLE scratch (n INT);
ROLLBACK;
BEGIN;
CREATE TEMPORARY TABLE scratch2 (n INT);
INSERT INTO t VALUES (2, 'kept');
SAVEPOINT a;
INSERT INTO t VALUES (3, 'undone');
ROLLBACK TO a;
COMMIT;
