-- A store of format version 2. Every later tailrace must open it, so this file never changes.
PRAGMA application_id = 1416393315;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE decisions (
  number     INTEGER PRIMARY KEY,
  job_id     INTEGER NOT NULL REFERENCES jobs (id),
  decided_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
  decision   TEXT NOT NULL
);
INSERT INTO "decisions" VALUES(1,4611686018427387905,'2024-01-02 15:04:05','skipped a TRUNCATE');
CREATE TABLE jobs (
  number        INTEGER PRIMARY KEY,
  id            INTEGER NOT NULL UNIQUE,
  identity      TEXT NOT NULL UNIQUE,
  description   TEXT NOT NULL,
  options       TEXT NOT NULL,
  epoch         INTEGER NOT NULL,
  checkpoint    BLOB NOT NULL,
  sink_notes    BLOB NOT NULL,
  pause         BLOB NOT NULL,
  pause_message TEXT NOT NULL,
  checksum      INTEGER NOT NULL
);
INSERT INTO "jobs" VALUES(1,4611686018427387905,'shop.dogs into file:///var/feed','CREATE CHANGEFEED FOR dogs INTO ''file:///var/feed''','resolved = ''10s'', updated',3,X'636865636B706F696E74',X'6E6F746573',X'7061757365','shop.dogs was truncated',153255833);
ALTER TABLE jobs ADD served BLOB NOT NULL DEFAULT X'';
CREATE TABLE connections (
  name     TEXT NOT NULL PRIMARY KEY,
  uri      TEXT NOT NULL,
  checksum INTEGER NOT NULL
);
INSERT INTO connections VALUES('lake','nodelocal://1/lake',2644940107);
INSERT INTO jobs VALUES(2,7,'served 1','a job','diff',2,CAST('checkpoint' AS BLOB),X'',X'','',3413220404,
  CAST('{"version": 1, "status": "paused", "reason": "lunch", "source": "default", "tables": "shop.dogs", "sink_uri": "external://lake", "shown_sink_uri": "external://lake", "created": "2024-01-02T15:04:05Z", "modified": "2024-01-02T16:00:00.5Z", "finished": null, "error": "", "fix": "", "awaits_answer": false}' AS BLOB));
COMMIT;
