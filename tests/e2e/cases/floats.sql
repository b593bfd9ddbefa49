-- servers: mysql mariadb
-- FLOAT needs the digits of a 32-bit value, and display widths, scales and ZEROFILL change nothing that is stored.
CREATE TABLE reals (id INT PRIMARY KEY, f FLOAT, d DOUBLE);
INSERT INTO reals VALUES
  (1, 0.1, 0.1), (2, 16777217, 9007199254740993), (3, 3.402823e38, 1.7976931348623157e308),
  (4, 1e-45, 5e-324), (5, -1.17549435e-38, -2.2250738585072014e-308), (6, 100000, 1e15),
  (7, 1234567.9, 123456789012345678901), (8, 0, 0), (9, 0.0001, 0.001), (10, 1.2345678e10, 1e23);
INSERT INTO reals VALUES (11, -1e-60, -0e0), (12, -0e0, -1e-300 * 1e-300);
CREATE TABLE dressed (
  id INT(8) ZEROFILL PRIMARY KEY, f FLOAT(7,3), d DOUBLE(12,4) UNSIGNED, z DECIMAL(8,2) ZEROFILL, after_them TINYINT
);
INSERT INTO dressed VALUES (7, 1234.567, 0.1, 1.5, -1), (4294967295, -0.001, 99999999.9999, 0, -128);
