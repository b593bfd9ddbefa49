-- servers: mysql mariadb
-- Names may hold quotes, dots, spaces and any letters, and members sort by their bytes.
CREATE TABLE `we``ird. "täble" *` (
  `the key` INT PRIMARY KEY, `a"b` INT, `back\slash` INT, `tick``` INT, `名前` VARCHAR(9), `Z` INT, `aa` INT, `b` INT,
  `__crdb__x` INT, `select` INT, `100%` INT, `it's` INT,
  `sixty_four_characters_is_the_most_that_a_column_name_may_have_64` INT
);
INSERT INTO `we``ird. "täble" *` VALUES (1, 2, 3, 4, '五', 6, 7, 8, 9, 10, 11, 12, 13);
UPDATE `we``ird. "täble" *` SET `a"b` = -2;
CREATE TABLE twin (id INT PRIMARY KEY, lower_case INT);
CREATE TABLE TWIN (id INT PRIMARY KEY, upper_case VARCHAR(9));
INSERT INTO twin VALUES (1, 1);
INSERT INTO TWIN VALUES (1, 'one'), (2, 'two');
TRUNCATE twin;
