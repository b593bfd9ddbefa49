-- servers: mariadb
-- MariaDB's NO PAD and UCA 14 collations have numbers that MySQL does not know, and that need two bytes.
CREATE TABLE t (
  id INT PRIMARY KEY,
  a VARCHAR(9) COLLATE utf8mb4_uca1400_ai_ci, b VARCHAR(9) COLLATE utf16_uca1400_swedish_nopad_as_cs,
  c CHAR(9) COLLATE latin1_swedish_nopad_ci, d TEXT COLLATE ucs2_croatian_ci, e CHAR(9) COLLATE utf32_nopad_bin,
  f ENUM('å', 'ö') COLLATE utf8mb3_uca1400_as_ci
);
INSERT INTO t VALUES (1, 'å ', 'å ', 'å ', 'å ', 'å ', 'ö');
