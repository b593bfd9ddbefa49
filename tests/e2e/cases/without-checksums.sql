-- servers: mysql mariadb
-- globals: binlog_checksum=NONE
-- Without checksums an event's last four bytes are data.
CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9));
INSERT INTO t VALUES (1, 'last four'), (2, 'gone');
DELETE FROM t WHERE id = 2;
FLUSH BINARY LOGS;
UPDATE t SET v = 'next file';
