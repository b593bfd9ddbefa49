"""`copy`, `verify` and the MySQL sink."""
