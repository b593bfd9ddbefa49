-- servers: mysql mariadb
-- Savepoint names ignore case, may be reused, and are quoted as the session's settings say.
CREATE TABLE t (id INT PRIMARY KEY, state VARCHAR(20));
CREATE TABLE plain (id INT PRIMARY KEY) ENGINE = MyISAM;
BEGIN;
INSERT INTO plain VALUES (1);
INSERT INTO t VALUES (1, 'kept');
SAVEPOINT `odd``name`;
INSERT INTO t VALUES (2, 'kept');
SAVEPOINT `odd``name`;
INSERT INTO t VALUES (3, 'undone');
SAVEPOINT inner_one;
INSERT INTO t VALUES (4, 'undone');
ROLLBACK TO `ODD``NAME`;
INSERT INTO t VALUES (5, 'undone');
ROLLBACK TO `odd``name`;
SAVEPOINT `Été`;
INSERT INTO t VALUES (6, 'undone');
ROLLBACK TO `éTÉ`;
SET SESSION sql_mode = 'ANSI_QUOTES';
SAVEPOINT "a""b";
INSERT INTO t VALUES (7, 'undone');
SET SESSION sql_mode = '';
ROLLBACK TO `a"b`;
SET SESSION sql_quote_show_create = OFF;
SAVEPOINT bare;
INSERT INTO t VALUES (8, 'undone');
ROLLBACK TO bare;
INSERT INTO t VALUES (9, 'kept');
COMMIT;
-- A savepoint set before the first write.
BEGIN;
SAVEPOINT at_once;
INSERT INTO plain VALUES (2);
INSERT INTO t VALUES (10, 'undone');
ROLLBACK TO at_once;
INSERT INTO t VALUES (11, 'kept');
COMMIT;
