-- servers: mysql mariadb
CREATE TABLE posts (id INT PRIMARY KEY, body TEXT, lead_in TINYTEXT, title VARCHAR(9)) CHARSET latin1;
INSERT INTO posts VALUES (1, 'café', 'thé', 'été');
ALTER TABLE posts CONVERT TO CHARACTER SET utf8mb4, MODIFY body TEXT;
UPDATE posts SET body = '😀';
