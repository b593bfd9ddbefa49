-- servers: mysql
-- A generated primary key is logged and can be selected; the columns behind functional indexes are neither.
SET SESSION sql_generate_invisible_primary_key = ON;
CREATE TABLE given_a_key (v INT, w VARCHAR(9));
INSERT INTO given_a_key VALUES (1, 'twin'), (1, 'twin'), (2, 'other');
UPDATE given_a_key SET v = 5 WHERE v = 1 LIMIT 1;
DELETE FROM given_a_key WHERE v = 2;
CREATE TABLE functional (
  id INT PRIMARY KEY, name VARCHAR(20), doc JSON,
  KEY ((LOWER(name))), KEY ((CAST(doc->'$.tags' AS UNSIGNED ARRAY)))
);
ALTER TABLE functional ADD COLUMN later TINYINT UNSIGNED;
INSERT INTO functional VALUES (1, 'Ann', '{"tags": [1, 2]}', 200), (2, 'Bo', '{"tags": [3]}', NULL);
UPDATE functional SET name = 'Cy', later = 255 WHERE id = 2;
