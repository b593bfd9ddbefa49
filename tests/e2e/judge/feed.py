"""A feed on trial, as its consumer knows it."""

from judge.evidence import Message, ScanRequest
from judge.tables import TABLES

_OPTIONS = ["updated", "diff", "resolved", "ddl", "scan_markers", "min_checkpoint_frequency='50ms'"]


class Feed:
    tables = tuple(table.name for table in TABLES)
    common_options = _OPTIONS

    def __init__(self, sink, mode):
        self.sink = sink
        self.options = {"coordinates": mode}
        self.messages = []
        self.scan_requests = [ScanRequest(table.name, 0) for table in TABLES]
        self.unscanned = {table.name for table in TABLES}  # No scan of these has ended yet.

    @property
    def backfills(self):
        return self.options.get("schema_change_policy", "backfill") == "backfill"

    def option_list(self):
        own = (f"{name} = '{value}'" for name, value in self.options.items())
        return [*self.common_options, *self.sink.options, *own]

    def poll(self):
        new = [Message(*delivery) for delivery in self.sink.poll()]
        self.unscanned -= {message.topic for message in new if message.fields.get("scan") == "end"}
        self.messages += new

    def expect_scans(self, tables):
        """Call it just before asking for them."""
        self.poll()
        self.scan_requests += [ScanRequest(table.name, len(self.messages)) for table in tables]

    def is_resolved_past(self, wall):
        last = self.messages[-1] if self.messages else None
        return last and last.is_resolved and last.time.wall > wall
