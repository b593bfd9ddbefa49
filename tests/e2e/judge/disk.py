"""A folder on a disk of its own, which a test can fill."""

import contextlib
import shutil
import subprocess

from harness import wait_until

_SIZE_BYTES = 4 << 30


def _mount(*arguments):
    return subprocess.run(["mount", *arguments], capture_output=True, check=False).returncode == 0


class Disk:
    """Use it in a `with` block. Where mounting is not allowed it is a plain folder."""

    def __init__(self, path):
        self.path = path
        self.can_fill = False

    def __enter__(self):
        self.path.mkdir()
        self.can_fill = _mount("-t", "tmpfs", "-o", f"size={_SIZE_BYTES}", "tmpfs", self.path)
        return self

    def __exit__(self, failure, *_):
        if not self.can_fill:
            return
        if failure:
            shutil.copytree(self.path, f"{self.path}-at-failure")
        subprocess.run(["umount", "--lazy", self.path], check=True)

    @contextlib.contextmanager
    def full(self):
        # Shrinking fails if more was written since the measuring.
        wait_until(
            lambda: self._resize(shutil.disk_usage(self.path).used + 1), "the disk to shrink"
        )
        yield
        assert self._resize(_SIZE_BYTES)

    def _resize(self, size):
        return _mount("-o", f"remount,size={size}", self.path)
