-- servers: mysql mariadb
-- Every kind of geometry, nested and empty collections, and reference systems that GeoJSON must name.
CREATE TABLE shapes (id INT PRIMARY KEY, g GEOMETRY, note VARCHAR(9) CHARACTER SET latin1 DEFAULT 'é');
INSERT INTO shapes (id, g) VALUES
  (1, ST_GeomFromText('POINT(0.1 -1e-7)')), (2, ST_GeomFromText('LINESTRING(0 0,100000 1e21)')),
  (3, ST_GeomFromText('POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))')),
  (4, ST_GeomFromText('MULTIPOINT(1 2,3 4)')), (5, ST_GeomFromText('MULTILINESTRING((0 0,1 1),(2 2,3 3,4 5))')),
  (6, ST_GeomFromText('MULTIPOLYGON(((0 0,1 0,1 1,0 0)),((5 5,6 5,6 6,5 5)))')),
  (7, ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 2),GEOMETRYCOLLECTION(LINESTRING(0 0,1 1)))', 3857)),
  (8, ST_GeomFromText('GEOMETRYCOLLECTION EMPTY')), (9, ST_GeomFromText('POINT(48.8 2.3)', 4326)),
  (10, ST_GeomFromText('POINT(1 2)', 3857)), (11, NULL);
CREATE TABLE typed (
  id INT PRIMARY KEY, p POINT, l LINESTRING, a POLYGON,
  mp MULTIPOINT, ml MULTILINESTRING, ma MULTIPOLYGON, c GEOMETRYCOLLECTION
);
INSERT INTO typed (id) VALUES (1);
UPDATE typed SET
  p = (SELECT g FROM shapes WHERE id = 1), l = (SELECT g FROM shapes WHERE id = 2), a = (SELECT g FROM shapes WHERE id = 3),
  mp = (SELECT g FROM shapes WHERE id = 4), ml = (SELECT g FROM shapes WHERE id = 5),
  ma = (SELECT g FROM shapes WHERE id = 6), c = (SELECT g FROM shapes WHERE id = 7);
