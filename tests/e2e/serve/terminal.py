"""`tailrace sql` on a terminal."""

import contextlib
import fcntl
import os
import re
import termios

CTRL_C, CTRL_D, UP, LEFT = "\x03", "\x04", "\x1b[A", "\x1b[D"
PROMPT = r"(?m)^tailrace(:\S+)?> \Z"


class Terminal:
    """Use it in a `with` block, which starts at the first prompt."""

    def __init__(self, tailrace, url, *flags, columns=200, env=None):
        self._ours, theirs = os.openpty()
        os.set_blocking(self._ours, False)
        termios.tcsetwinsize(self._ours, (24, columns))
        self._unread = b""
        self.process = tailrace.start(
            *("sql", "--url", url, *flags),
            env={"TERM": "xterm"} | (env or {}),
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    def __enter__(self):
        self.greeting = self.read_until(PROMPT)
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        if self._ours is not None:
            os.close(self._ours)
        self._ours = None

    @property
    def edits_lines(self):
        return not termios.tcgetattr(self._ours)[3] & termios.ICANON

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def read_until(self, pattern):
        """All that was shown since the last call, once it holds `pattern`."""

        def shown():
            with contextlib.suppress(OSError):
                self._unread += os.read(self._ours, 1 << 16)
            text = self._unread.decode(errors="replace").replace("\r", "")
            return re.search(pattern, text) and text

        try:
            text = self.process.wait_for(shown, pattern, timeout=30)
        except (AssertionError, TimeoutError) as error:
            error.add_note(f"the terminal shows {self._unread}")
            raise
        self._unread = b""
        # The prompt is shown a moment before the editor takes over the keys.
        if text.endswith("> "):
            self.process.wait_for(lambda: self.edits_lines, "the editor")
        return text

    def enter(self, line, until=PROMPT):
        """What a line brings, without its echo, the timing and the next prompt."""
        self.type(line + "\n")
        shown = self.read_until(until).partition("\n")[2]
        return re.sub(r"Time: \d+ ms\n\n", "", re.sub(PROMPT, "", shown))
