-- servers: mysql-9
-- VECTOR takes a place in the charset list, and a value may be shorter than its column.
CREATE TABLE embeddings (id INT PRIMARY KEY, v VECTOR(4), name VARCHAR(9) CHARACTER SET latin1, big VECTOR(16383));
INSERT INTO embeddings VALUES
  (1, TO_VECTOR('[0.1, -2, 3.4e38, 1e-30]'), 'é', TO_VECTOR(CONCAT('[', REPEAT('1.5,', 16382), '2]'))),
  (2, TO_VECTOR('[16777216]'), 'ü', NULL), (3, NULL, NULL, NULL);
UPDATE embeddings SET v = TO_VECTOR('[0, 100000]') WHERE id = 3;
