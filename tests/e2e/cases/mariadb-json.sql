-- servers: mariadb
-- MariaDB's JSON is text as it was typed, and looks like LONGTEXT in the log.
CREATE TABLE docs (id INT PRIMARY KEY, doc JSON, lookalike LONGTEXT COLLATE utf8mb4_bin);
INSERT INTO docs (id, doc) VALUES
  (1, '{\n\t"z" : 1.50,"a":[ 1E5 , -0.0, 123456789012345678901234567890 ] ,"z":null}\r\n'),
  (2, '"\\u00e9 \\ud83d\\ude42 \\/ \\b \\f \\u0000 \\u0022"'), (3, 'null'), (4, NULL), (5, ' 7 '), (6, '{"":{}}');
UPDATE docs SET lookalike = doc;
