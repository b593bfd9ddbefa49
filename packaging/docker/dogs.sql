CREATE USER dogs IDENTIFIED BY 'dogs-reader';
GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO dogs;

CREATE DATABASE cdc_demo;
CREATE TABLE cdc_demo.office_dogs (id INT PRIMARY KEY, name TEXT);
INSERT INTO cdc_demo.office_dogs VALUES (1, 'Petee H'), (2, 'Carl');
