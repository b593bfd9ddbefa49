-- Turns a store of format version 2 into one of version 3. This file never changes either.
PRAGMA user_version = 3;
INSERT INTO jobs VALUES(3,8,'shop.dogs INTO webhook://h:443#25fdabbbcf5d0d6aee76e4c39b85e40a9e3851bd68ce71335c4919072e77795e',
  'a webhook','',1,X'',X'',X'','',2007102857,X'');
