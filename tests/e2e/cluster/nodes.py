"""The nodes of a cluster under test."""

import itertools
import re

from harness import Serving, wait_until


class Nodes:
    def __init__(self, tailrace, store, *arguments):
        self.store = store
        self._tailrace = tailrace
        self._arguments = arguments
        self._numbers = itertools.count()
        self._all = []

    def add(self, env=None, io_dir=None, **popen_options):
        places = {"store": self.store, "io_dir": io_dir or self._tailrace.folder}
        name = f"node{next(self._numbers)}"
        node = Serving(self._tailrace, name, self._arguments, env, **places, **popen_options)
        node.id = int(re.search(r"joined the cluster as node (\d+)", node.process.stderr)[1])
        self._all.append(node)
        return node

    @property
    def live(self):
        return [node for node in self._all if node.process.returncode is None]

    def other_than(self, node):
        return next(other for other in self.live if other is not node)

    def owner(self, job_id, asking=None):
        """The live node that has the job, once there is one."""

        def found():
            (shown,) = (asking or self.live[-1]).sql(f"SHOW JOB {job_id}")
            if shown["running_status"] == "waiting for a node":
                return None
            return next((node for node in self.live if node.id == shown["coordinator_id"]), None)

        return wait_until(found, f"a node to have job {job_id}")

    def wait_for_loads(self, expected):
        def loads():
            return sorted(row["running_jobs"] for row in self.live[-1].sql("SHOW NODES"))

        wait_until(lambda: loads() == expected, lambda: f"the loads {expected}, not {loads()}")
