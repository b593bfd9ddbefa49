"""Runs the program under test."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from harness.installs import ROOT
from harness.isolation import isolated
from harness.server import PASSWORD
from harness.waiting import wait_until

PROGRAM = Path(os.environ.get("TAILRACE") or ROOT / "build/release/tailrace").resolve()


class Process:
    """One run. Its output goes to files, so it never waits for the test to read."""

    def __init__(self, program, arguments, output_stem, **popen_options):
        self.arguments = arguments
        self.stdout_path = output_stem.with_suffix(".out")
        self._stderr_path = output_stem.with_suffix(".err")
        with open(self.stdout_path, "wb") as stdout, open(self._stderr_path, "wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.popen = subprocess.Popen([program, *arguments], **streams | popen_options)

    def __repr__(self):
        return f"<tailrace {self.arguments}, exit {self.returncode}, stderr:\n{self.stderr}>"

    @property
    def returncode(self):
        """None while it runs."""
        return self.popen.poll()

    @property
    def stdout(self):
        return self.stdout_path.read_bytes().decode()

    @property
    def stderr(self):
        return self._stderr_path.read_bytes().decode(errors="replace")

    @property
    def lines(self):
        """The whole lines of stdout so far."""
        return [line.decode() for line in self.stdout_path.read_bytes().split(b"\n")[:-1]]

    @property
    def messages(self):
        return [json.loads(line) for line in self.lines]

    @property
    def warnings(self):
        return re.findall(r"^tailrace: warning: (.*(?:\n  .*)*)", self.stderr, re.MULTILINE)

    def assert_error(self, *cause, fix=""):
        """Checks that it gave one error, whose cause and fix hold these texts."""
        pattern = r"^tailrace: error: (.*(?:\n(?!  fix: ).*)*)\n  fix: (.+)"
        errors = re.findall(pattern, self.stderr, re.MULTILINE)
        assert len(errors) == 1, f"expected one error with a fix: {self}"
        assert all(str(text) in errors[0][0] for text in cause), f"expected {cause}: {self}"
        assert fix in errors[0][1], f"expected {fix!r} in the fix: {self}"
        return self

    @property
    def stopped_at(self):
        return re.findall(r"^tailrace: stopped at ?(.*)$", self.stderr, re.MULTILINE)[-1]

    def wait_for(self, condition, what="the condition", timeout=60):
        """Like wait_until, but fails at once if the process ends first."""

        def met():
            has_ended = self.returncode is not None
            result = condition()
            assert result or not has_ended, f"ended before {what}: {self}"
            return result

        return wait_until(met, lambda: f"{what}: {self}", timeout)

    def wait_for_stderr(self, text, count=1):
        self.wait_for(lambda: self.stderr.count(text) >= count, f"{text!r} on stderr")
        return self

    def wait_for_stdout(self, text):
        self.wait_for(lambda: text.encode() in self.stdout_path.read_bytes(), f"{text!r} on stdout")
        return self

    def wait_for_messages(self, count):
        self.wait_for(lambda: len(self.lines) >= count, f"{count} messages")
        return self.messages

    def wait(self, expect=0, timeout=60):
        """Waits for the end, and checks the exit status unless `expect` is None."""
        wait_until(lambda: self.returncode is not None, lambda: f"the end of {self}", timeout)
        assert expect is None or self.returncode == expect, f"expected exit {expect}: {self}"
        return self

    def stop(self, how=signal.SIGTERM):
        """Asks for a clean stop, and checks that it is one."""
        self.popen.send_signal(how)
        return self.wait()

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Tailrace:
    """Starts processes in `folder`, which is also their home, so no real option file is read."""

    def __init__(self, folder):
        assert PROGRAM.exists(), f"{PROGRAM} is missing: build it, or set TAILRACE"
        self.folder = folder
        self.program = PROGRAM
        self._outputs = folder / "outputs"
        self._outputs.mkdir()
        self._strays = self._outputs / "strays"
        self._processes = []

    def start(self, *arguments, env=None, **popen_options):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name == "PATH" or name.endswith("SAN_OPTIONS")
        }
        process = Process(
            self.program,
            [str(argument) for argument in arguments],
            self._outputs / str(len(self._processes)),
            cwd=self.folder,
            env=inherited | isolated(self._strays) | {"HOME": str(self.folder)} | (env or {}),
            **popen_options,
        )
        self._processes.append(process)
        return process

    def run(self, *arguments, expect=0, timeout=60, **options):
        return self.start(*arguments, **options).wait(expect, timeout)

    def follow(self, *arguments, **options):
        """Starts `tail`, and returns once later changes are sure to be streamed."""
        return self.start("tail", *arguments, **options).wait_for_stderr("streaming from")

    def close(self):
        """Ends what still runs. So every test checks for the password, strays and sanitizers."""
        for process in self._processes:
            process.kill()
        assert not self._strays.exists(), self._strays.read_text()
        for process in self._processes:
            assert PASSWORD not in process.stderr
            assert not re.search(r"\w+Sanitizer:|: runtime error: ", process.stderr), process
            with open(process.stdout_path, "rb") as stdout:
                assert not any(PASSWORD.encode() in line for line in stdout)
