"""A network namespace of a test's own, in which it may cut links."""

import contextlib
import ctypes
import os
import shutil
import subprocess

from harness.installs import leave_out

_NEW_NETWORK = 0x40000000
_OWN_NAMESPACE = "/proc/thread-self/ns/net"


def _run(program, *arguments, text=None):
    path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin") or leave_out(program)
    subprocess.run([path, *arguments], input=text, text=True, check=True)


class Network:
    """Inside its `with` block, this thread and all that it starts have a new, private loopback.

    So no shared fixture may be used there. Where namespaces are not allowed, it is the usual
    network, and cannot be cut.
    """

    def __enter__(self):
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._outside = os.open(_OWN_NAMESPACE, os.O_RDONLY)
        self.can_cut = self._libc.unshare(_NEW_NETWORK) == 0
        if self.can_cut:
            try:
                _run("ip", "link", "set", "lo", "up")
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *_):
        assert not self.can_cut or self._libc.setns(self._outside, _NEW_NETWORK) == 0
        os.close(self._outside)

    def add_address(self, address):
        assert os.stat(_OWN_NAMESPACE).st_ino != os.fstat(self._outside).st_ino
        _run("ip", "address", "add", address, "dev", "lo")

    @contextlib.contextmanager
    def cut(self, group, ports):
        """Silently drops what the processes of this group id send to or from these ports."""
        assert os.stat(_OWN_NAMESPACE).st_ino != os.fstat(self._outside).st_ino
        listed = ", ".join(map(str, ports))
        rules = f"""table inet cut {{
            chain out {{
                type filter hook output priority 0
                meta skgid {group} tcp dport {{ {listed} }} drop
                meta skgid {group} tcp sport {{ {listed} }} drop
            }}
        }}"""
        _run("nft", "-f", "-", text=rules)
        try:
            yield
        finally:
            _run("nft", "delete", "table", "inet", "cut")
