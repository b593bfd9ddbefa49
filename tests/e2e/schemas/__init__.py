"""Following DDL: random statements, held against the server's own catalog and SELECT."""
