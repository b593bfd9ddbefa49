-- Turns store_version_1.sql into a store of format version 2. This file never changes either.
PRAGMA user_version = 2;
ALTER TABLE jobs ADD served BLOB NOT NULL DEFAULT X'';
CREATE TABLE connections (
  name     TEXT NOT NULL PRIMARY KEY,
  uri      TEXT NOT NULL,
  checksum INTEGER NOT NULL
);
INSERT INTO connections VALUES('lake','nodelocal://1/lake',2644940107);
INSERT INTO jobs VALUES(2,7,'served 1','a job','diff',2,CAST('checkpoint' AS BLOB),X'',X'','',3413220404,
  CAST('{"version": 1, "status": "paused", "reason": "lunch", "source": "default", "tables": "shop.dogs", "sink_uri": "external://lake", "shown_sink_uri": "external://lake", "created": "2024-01-02T15:04:05Z", "modified": "2024-01-02T16:00:00.5Z", "finished": null, "error": "", "fix": "", "awaits_answer": false}' AS BLOB));
