-- servers: mariadb
-- COMPRESSED columns are logged as stored: empty, plain behind a zero byte, or deflated with or without a zlib wrapper.
CREATE TABLE packed (
  id INT PRIMARY KEY,
  v254 VARCHAR(254) COMPRESSED CHARACTER SET latin1, v255 VARCHAR(255) COMPRESSED CHARACTER SET latin1,
  wide VARCHAR(2000) COMPRESSED CHARACTER SET utf16, bytes VARBINARY(1000) COMPRESSED,
  tiny TINYTEXT COMPRESSED, body LONGTEXT COMPRESSED, raw MEDIUMBLOB COMPRESSED, doc JSON COMPRESSED,
  last VARCHAR(9) CHARACTER SET cp1251
);
INSERT INTO packed VALUES
  (1, '', '', '', '', '', '', '', '[]', 'да'),
  (2, 'é', 'é', 'é', x'00', 'é', 'é', x'80', '{"a":1}', 'нет'),
  (3, REPEAT('é', 254), REPEAT('é', 255), REPEAT('𝄞', 2000), REPEAT(x'00FF', 500), REPEAT('t', 250),
   REPEAT('long ', 40000), REPEAT(x'01', 300), JSON_ARRAY(REPEAT('j', 500)), NULL);
INSERT INTO packed (id) VALUES (4), (5);
SET SESSION column_compression_zlib_wrap = ON;
UPDATE packed SET body = REPEAT('wrapped ', 100), v255 = REPEAT('w', 255) WHERE id IN (3, 4);
DELETE FROM packed WHERE id = 5;
