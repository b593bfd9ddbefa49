"""What the harness's servers have in common."""

import shutil
import subprocess


class Daemon:
    """Has a `folder` of its own. Use it in a `with` block, or call start() and remove()."""

    _process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.remove()
            raise

    def __exit__(self, *_):
        self.remove()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def remove(self):
        if self._process:
            self.kill()
        shutil.rmtree(self.folder)

    def _launch(self, command, environment=None):
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
