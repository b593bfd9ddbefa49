"""Follows docs/tutorial.md, on the fixtures' ports."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess

from harness import CACHE, ROOT, leave_out, wait_until
from harness.minio import Minio
from harness.serving import listening_url
from serve.terminal import CTRL_C, Terminal

PROMPT = r"^(\$|mysql>|tailrace\S*>) "
JOB_ID = r"\b\d{1,16}(?=\n\(1 row\))"


def steps():
    """Each is a prompt, what is typed at it, and what is shown in answer."""
    page = (ROOT / "docs/tutorial.md").read_text()
    transcript = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    parts = re.split(PROMPT, transcript, flags=re.MULTILINE)[1:]
    for prompt, text in zip(parts[::2], parts[1::2], strict=True):
        typed, shown = re.fullmatch(r"(.*(?:\n +-> .*)*)\n((?s:.*))", text).groups()
        yield prompt, re.sub(r"\n +-> ", "\n", typed), shown


def alike(text):
    """Without what differs from run to run."""
    text = re.sub(r"\d{4}-\d\d-\d\d/\d{33}-[0-9a-f]{16}", "NAME", text)
    text = re.sub(r"\d{19}\.\d{10}", "TIME", text)
    return re.sub(rf"-+\n +{JOB_ID}", "ID", text)


class Reader:
    """Does what the page says."""

    def __init__(self, server, tailrace, stack):
        self.server, self.tailrace, self.stack = server, tailrace, stack
        self.tools = CACHE / "servers/minio-client/bin"
        if not shutil.which("mc", path=self.tools):
            leave_out("minio-client")
        self.ours = {":3306": f":{server.port}"}

    def do(self, prompt, typed, shown):
        for theirs, ours in self.ours.items():
            typed = typed.replace(theirs, ours)
        if prompt == "mysql>":
            self.mysql.sql(typed)
        elif prompt != "$":
            self.type_in_shell(typed, shown)
        elif typed.startswith("mc "):
            self.run_mc(typed, shown)
        else:
            self.start(shlex.split(typed))

    def start(self, words):
        match words:
            case [user, password, "minio", "server", *_]:
                keys = (setting.partition("=")[2] for setting in (user, password))
                self.ours[":9000"] = f":{self.stack.enter_context(Minio(*keys)).port}"
            case ["mysql", *_]:
                self.mysql = self.stack.enter_context(self.server.session())
            case ["tailrace", "serve", source]:
                serving = self.tailrace.start("serve", source, "--listen", "127.0.0.1:0")
                self.url = listening_url(serving)
            case ["tailrace", "sql"]:
                self.shell = self.stack.enter_context(Terminal(self.tailrace, self.url))
            case _:
                raise AssertionError(f"the test does not know {words}")

    def run_mc(self, command, shown):
        env = {"HOME": str(self.tailrace.folder), "PATH": f"{self.tools}:{os.environ['PATH']}"}
        outputs = []

        def matches():
            outputs.append(subprocess.check_output(shlex.split(command), env=env, text=True))
            return not shown or alike(outputs[-1]) == alike(shown)

        wait_until(matches, lambda: f"{shown}, not {outputs[-1]}", timeout=30)

    def type_in_shell(self, typed, shown):
        *first_lines, last_line = typed.split("\n")
        for line in first_lines:
            self.shell.enter(line, until=r"-> \Z")
        if shown.endswith("^C\n"):
            shown = shown.removesuffix("^C\n")
            output = self.shell.enter(last_line, until=re.escape(shown))
            self.shell.type(CTRL_C)
            self.shell.read_until(r"> \Z")
        else:
            output = self.shell.enter(last_line)
        assert alike(output) == alike(shown)
        if job_id := re.search(JOB_ID, shown):
            self.ours[job_id[0]] = re.search(JOB_ID, output)[0]


def test_the_tutorial(server, tailrace):
    with contextlib.ExitStack() as stack:
        stack.callback(server.sql, "DROP DATABASE IF EXISTS cdc_demo")
        reader = Reader(server, tailrace, stack)
        for step in steps():
            reader.do(*step)
        assert "canceled" in reader.shell.enter("SELECT status FROM [SHOW JOBS];")
