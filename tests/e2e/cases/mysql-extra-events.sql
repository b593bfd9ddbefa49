-- servers: mysql
-- Statement texts beside the rows are no changes, and XA, savepoints and partial JSON also occur compressed.
SET SESSION binlog_rows_query_log_events = ON, binlog_row_value_options = 'PARTIAL_JSON';
CREATE TABLE t (id INT PRIMARY KEY, doc JSON);
INSERT INTO t VALUES (1, JSON_OBJECT('pad', REPEAT('p', 900), 'a"b', 'quoted', 'é', 1, 'list', JSON_ARRAY(1, 2, 3, 4))) /* a text of more than 255 bytes, which its one length byte cannot count: ........................................................................................................ */;
SET SESSION binlog_transaction_compression = ON;
XA START 'packed';
UPDATE t SET doc = JSON_REPLACE(doc, '$.list[last]', 40, '$.list[last-2]', 20, '$."a\\"b"', 'q', '$."é"', 2);
SAVEPOINT s;
INSERT INTO t VALUES (2, '"undone"');
ROLLBACK TO s;
XA END 'packed';
XA PREPARE 'packed';
XA COMMIT 'packed';
UPDATE t SET id = 5, doc = JSON_REMOVE(doc, '$.list[last]');
XA START x'00FF27', x'', 0;
INSERT INTO t VALUES (3, JSON_ARRAY(REPEAT('one phase ', 50)));
XA END x'00FF27', x'', 0;
XA COMMIT x'00FF27', x'', 0 ONE PHASE;
