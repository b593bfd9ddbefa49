-- servers: mysql mariadb
-- Triggers and joins map several tables before any rows, and then interleave them.
CREATE TABLE stock (id INT PRIMARY KEY, n INT);
CREATE TABLE prices (id INT PRIMARY KEY, label VARCHAR(9), cents DECIMAL(6,2));
CREATE TABLE journal (seq INT AUTO_INCREMENT PRIMARY KEY, what VARCHAR(20));
CREATE TRIGGER noted AFTER UPDATE ON stock FOR EACH ROW INSERT INTO journal (what) VALUES (CONCAT(OLD.n, ' to ', NEW.n));
INSERT INTO stock VALUES (1, 10), (2, 20), (3, 30);
INSERT INTO prices VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3);
UPDATE stock JOIN prices USING (id) SET n = n + 1, cents = cents * 1.5;
DELETE stock, prices FROM stock JOIN prices USING (id) WHERE id = 2;
CREATE VIEW cheap AS SELECT * FROM prices WHERE cents < 2;
UPDATE cheap SET label = 'by view';
