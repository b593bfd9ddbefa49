"""Real servers, the program under test and a faulty network, for the end-to-end tests."""

from harness.installs import CACHE, KINDS, ROOT, leave_out
from harness.process import Process, Tailrace
from harness.proxy import Proxy
from harness.server import (
    DEFAULT_SETTINGS,
    PASSWORD,
    READER,
    Database,
    Server,
    Session,
    quote_name,
)
from harness.serving import Serving
from harness.waiting import free_port, wait_until

__all__ = [
    "CACHE",
    "DEFAULT_SETTINGS",
    "KINDS",
    "PASSWORD",
    "READER",
    "ROOT",
    "Database",
    "Process",
    "Proxy",
    "Server",
    "Serving",
    "Session",
    "Tailrace",
    "free_port",
    "leave_out",
    "quote_name",
    "wait_until",
]
