-- servers: mysql mariadb
-- Labels hold what the catalog has to escape, in any charset, and one may be empty.
CREATE TABLE labels (
  id INT PRIMARY KEY,
  e ENUM('', 'a,b', 'it''s', 'back\\slash', 'two\nlines', '"', ')', ' lead', 'tab\there'),
  s SET('x''y', 'p\\q', 'é', '(') CHARACTER SET latin1,
  wide ENUM('да', 'нет') CHARACTER SET utf32, japanese SET('表', 'ソ') CHARACTER SET sjis
);
INSERT INTO labels VALUES
  (1, 1, 0, 1, 0), (2, 2, 1, 2, 1), (3, 3, 2, 1, 2), (4, 4, 4, 2, 3), (5, 5, 8, 1, 0),
  (6, 6, 15, 1, 0), (7, 7, 3, 1, 0), (8, 8, 0, 1, 0), (9, 9, 0, 1, 0);
