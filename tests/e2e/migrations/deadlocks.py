"""Writing beside other sessions."""

import pymysql
from pymysql.constants import ER


def run_allowing_deadlocks(session, statement):
    """The server then undoes the statement."""
    try:
        session.sql(statement)
    except pymysql.OperationalError as error:
        if error.args[0] != ER.LOCK_DEADLOCK:
            raise
