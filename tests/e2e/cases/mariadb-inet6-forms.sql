-- servers: mariadb
-- The server shortens IPv6 addresses by rules of its own, and stores some UUIDs with their parts swapped.
CREATE TABLE hosts (v6 INET6 PRIMARY KEY, token UUID);
INSERT INTO hosts (v6) VALUES
  ('::1'), ('::1.2.3.4'), ('::ffff:0.0.0.0'), ('::0.1.0.0'), ('::ffff'), ('1:0:2:3:4:5:6:7'), ('1:0:0:2:0:0:3:4'),
  ('1:0:0:2:0:0:0:3'), ('0:1:2:3:4:5:6:7'), ('1:2:3:4:5:6:7:0'), ('::fffe:1.2.3.4'), ('64:ff9b::1.2.3.4'), ('ABCD:EF::');
UPDATE hosts SET token = '018f3c5e-7b2a-7c3d-9e4f-a1b2c3d4e5f6' WHERE v6 = '::1';
UPDATE hosts SET token = '6ccd780c-baba-1026-9564-5b8c656024db' WHERE v6 = '::ffff';
