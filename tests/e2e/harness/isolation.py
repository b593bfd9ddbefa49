"""Keeps the tests away from this machine's cloud logins, and from every other host."""

import functools
import hashlib
import os
import socket
import subprocess

from harness.installs import CACHE, ROOT

CLOUD_PREFIXES = ("AWS_", "AZURE_", "GOOGLE_", "GCE_", "IDENTITY_", "COCKROACH_AZURE_")
_GUARD_SOURCE = ROOT / "tests/loopback_only.cpp"

# It never listens, and being ours it is nobody else's.
_closed = socket.socket()
_closed.bind(("127.0.0.1", 0))
_CLOSED = f"127.0.0.1:{_closed.getsockname()[1]}"

NO_CLOUD = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{_CLOSED}",
    "AWS_ENDPOINT_URL": f"http://{_CLOSED}",
    "AZURE_AUTHORITY_HOST": f"http://{_CLOSED}",
    "AZURE_POD_IDENTITY_AUTHORITY_HOST": f"http://{_CLOSED}",
    "GCE_METADATA_HOST": _CLOSED,
    "NO_GCE_CHECK": "true",
}


def leave_clouds():
    """For the libraries in this process, such as boto3, and for the servers that it starts."""
    for name in [name for name in os.environ if name.startswith(CLOUD_PREFIXES)]:
        del os.environ[name]
    os.environ.update(NO_CLOUD, AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull)


@functools.cache
def _guard():
    digest = hashlib.sha256(_GUARD_SOURCE.read_bytes()).hexdigest()[:12]
    library = CACHE / f"loopback_only-{digest}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = library.with_suffix(f".{os.getpid()}")
        flags = ["-std=c++20", "-O1", "-shared", "-fPIC", "-Wl,--as-needed"]
        subprocess.run(["g++", *flags, _GUARD_SOURCE, "-o", unfinished], check=True)
        unfinished.rename(library)
    return library


def isolated(strays):
    """Variables under which a program reaches only loopback, and lists other tries in `strays`."""
    return NO_CLOUD | {"LD_PRELOAD": str(_guard()), "TAILRACE_STRAYS": str(strays)}
