-- servers: mysql mariadb
-- Virtual, stored and invisible columns are all logged, though SELECT * leaves the last out.
CREATE TABLE boxes (
  id INT PRIMARY KEY, w INT, secret VARCHAR(9) DEFAULT 'unseen' INVISIBLE,
  area BIGINT AS (w * w) VIRTUAL, label VARCHAR(30) AS (CONCAT('é', w)) STORED,
  indexed INT AS (w + 1) VIRTUAL, essay TEXT AS (REPEAT('w', w)) VIRTUAL,
  last TINYINT UNSIGNED DEFAULT 200, KEY (indexed)
);
INSERT INTO boxes (id, w) VALUES (1, 3), (2, NULL), (3, 300), (4, 4);
UPDATE boxes SET w = 5, secret = 'changed' WHERE id = 2;
UPDATE boxes SET last = 201 WHERE id = 1;
DELETE FROM boxes WHERE id = 4;
