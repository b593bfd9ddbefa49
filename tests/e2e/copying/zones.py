"""Time zones for servers that have none loaded."""

import contextlib
from datetime import UTC, datetime

TOKYO = "+09:00"
# Four hours behind UTC from 10 March 2024, 07:00 UTC, until 3 November, 06:00 UTC; else five.
WITH_DST = "Test/New_York"
SPRING, FALL = 1710054000, 1730613600
# Seconds past 1970, in pairs that have one local time, and around both changes of the clock.
INSTANTS = [
    *(FALL + offset for offset in (-3601, -3600, -1800, -1, 0, 1800, 3599, 3600)),
    *(SPRING + offset for offset in (-1, 0)),
    1,
    2**31 - 1,
]

_LOAD = f"""
    SET sql_log_bin = 0;
    INSERT IGNORE INTO mysql.time_zone VALUES (1, 'N');
    INSERT IGNORE INTO mysql.time_zone_name VALUES ('{WITH_DST}', 1);
    INSERT IGNORE INTO mysql.time_zone_transition_type
        VALUES (1, 0, -18000, 0, 'EST'), (1, 1, -14400, 1, 'EDT');
    INSERT IGNORE INTO mysql.time_zone_transition VALUES (1, {SPRING}, 1), (1, {FALL}, 0);
    SET sql_log_bin = 1"""


@contextlib.contextmanager
def in_zone(zone, *databases):
    """Gives `zone` to new sessions of these databases' servers, and to their own sessions."""
    try:
        for db in databases:
            db.server.sql(_LOAD)
            db.sql("SET GLOBAL time_zone = %s, SESSION time_zone = %s", [zone, zone])
        yield
    finally:
        for db in databases:
            db.server.sql("SET GLOBAL time_zone = 'SYSTEM'")


def at_instant(db, seconds, statement):
    """Runs it with that instant for `{0}`, which a local time could not always name."""
    if db.server.is_mariadb:
        db.sql(f"SET STATEMENT timestamp = {seconds} FOR {statement.format('NOW(6)')}")
    else:
        db.sql(statement.format(f"'{datetime.fromtimestamp(seconds, UTC)}'"))
