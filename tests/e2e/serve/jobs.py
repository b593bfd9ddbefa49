"""A job of a server under test, with its output."""

from feed.changefeed import QUICK
from feed.destinations import Folder


class Job:
    def __init__(self, serving, tables="dogs", *options, folder="out", into=None):
        self.serving = serving
        self.out = into or Folder(serving.io_dir / folder)
        uri = into.uri() if into else f"nodelocal://1/{folder}"
        self.id = serving.create(
            f"CREATE CHANGEFEED FOR TABLE {tables} INTO '{uri}' WITH {', '.join([QUICK, *options])}"
        )

    def do(self, statement):
        """`{}` stands for the job's id."""
        return self.serving.result(statement.format(self.id))

    def refusal(self, statement):
        return self.serving.refusal(statement.format(self.id))

    @property
    def shown(self):
        (row,) = self.serving.sql(f"SHOW CHANGEFEED JOB {self.id}")
        return row

    def wait_for_ids(self, expected, topic=None):
        self.serving.process.wait_for(
            lambda: len(self.out.ids(topic)) >= len(expected), f"the rows {expected}"
        )
        assert self.out.ids(topic) == expected

    def wait_for_status(self, status):
        return self.serving.wait_for_status(self.id, status)
