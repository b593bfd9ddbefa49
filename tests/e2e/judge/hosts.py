"""What runs a feed on trial: `tailrace run`, or `tailrace serve` with the feed as a job."""

import abc
import time

from harness import Serving


def statement_for(feed):
    return (
        f"CREATE CHANGEFEED FOR TABLE {', '.join(feed.tables)}"
        f" INTO '{feed.sink.uri}' WITH {', '.join(feed.option_list())}"
    )


class Host(abc.ABC):
    feed_count = 1

    def __init__(self, trial, tailrace):
        self._trial = trial
        self._tailrace = tailrace
        self.store = trial.disk.path / "store.db"

    @abc.abstractmethod
    def start(self, *flags, env, **popen_options):
        """A new process, which goes on with the trial's feeds. The first one creates them."""

    @abc.abstractmethod
    def unset(self, option):
        """The running feed goes on without this option."""

    @abc.abstractmethod
    def catch_up(self, *flags):
        """With no process running: delivers all that has been committed, and leaves none."""

    @abc.abstractmethod
    def resume(self):
        """After a fault that may have stopped the feeds, and a new start."""

    @abc.abstractmethod
    def check(self):
        """Fails if a feed has stopped by itself."""

    @abc.abstractmethod
    def end(self):
        """For good."""


class Run(Host):
    def start(self, *flags, **options):
        statement = statement_for(self._trial.feeds[0])
        arguments = ("run", self._trial.source_url, statement, "--store", self.store, *flags)
        return self._tailrace.start(*arguments, **options)

    def unset(self, option):
        del self._trial.feeds[0].options[option]
        self._trial.kill()
        self._trial.start()

    def catch_up(self, *flags):
        trial = self._trial
        trial.start("--until", trial.server.coordinate(trial.mode), *flags).wait(timeout=120)

    def resume(self):
        """Running it again has done that."""

    def check(self):
        assert self._trial.process.returncode is None, f"it ended by itself: {self._trial.process}"

    def end(self):
        self._trial.process.stop()


class Serve(Host):
    """The second job shares the source and the faults, but no statement is about it."""

    feed_count = 2

    def __init__(self, trial, tailrace):
        super().__init__(trial, tailrace)
        self._serving = None
        self._job_ids = []

    def start(self, *flags, env, **popen_options):
        if self._serving:
            self._serving.port = 0  # Another test may have taken the last one.
            return self._serving.launch(env, **popen_options)
        arguments = [self._trial.source_url, *flags]
        places = {"store": self.store, "io_dir": self._tailrace.folder}
        self._serving = Serving(self._tailrace, "serve", arguments, env, **places, **popen_options)
        self._job_ids = [self._serving.create(statement_for(feed)) for feed in self._trial.feeds]
        return self._serving.process

    def do(self, statement):
        """`{}` stands for the first job's id."""
        self._listening().sql(statement.replace("{}", str(self._job_ids[0])))

    def pause(self):
        """Returns the job's entry once it has stopped."""
        self.do("PAUSE JOB {}")
        return self._serving.wait_for_status(self._job_ids[0], "paused")

    def unset(self, option):
        self.pause()
        self.do(f"ALTER CHANGEFEED {{}} UNSET {option}; RESUME JOB {{}}")

    def catch_up(self, *flags):
        trial, now = self._trial, time.time_ns()
        trial.start(*flags)
        # A job resolves nothing while it has a scan to finish.
        trial.wait_for(lambda: trial.is_resolved_past(now), "the jobs to catch up")
        self._listening().process.stop()

    def resume(self):
        self.do("RESUME JOBS (SELECT job_id FROM [SHOW CHANGEFEED JOBS])")

    def check(self):
        jobs = self._listening().jobs()
        assert [job["status"] for job in jobs] == ["running"] * self.feed_count, jobs

    def end(self):
        """The store keeps a sink's secrets only while its job lives."""
        self.do("CANCEL JOBS (SELECT job_id FROM [SHOW CHANGEFEED JOBS])")
        for job_id in self._job_ids:
            self._serving.wait_for_status(job_id, "canceled")
        self._serving.process.stop()

    def _listening(self):
        self._serving.await_listening()
        return self._serving
