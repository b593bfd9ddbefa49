"""Where the servers are installed, and their data folders as first initialised."""

import fcntl
import functools
import getpass
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
CACHE = Path(os.environ.get("TAILRACE_CACHE") or Path.home() / ".cache/tailrace")
KINDS = ("mariadb", "mysql-8.0", "mysql-8.4", "mysql-9")
# Only tests that name it run on it. With TAILRACE_MARIADB=mariadb-11, it stands in for Debian's.
NEWER_MARIADB = "mariadb-11"
NOT_INSTALLED = "not installed: "

# What the files of a data folder depend on, so it is the same when initialising and running.
_STORAGE_OPTIONS = {
    "mariadb": ["--innodb-log-file-size=32M"],
    "mysql": ["--innodb-redo-log-capacity=32M"],
}


def leave_out(what):
    """Skips the test for want of `what`, which the summary then lists. In CI, fails it."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed, and CI must run every test", pytrace=False)
    pytest.skip(NOT_INSTALLED + what)


def flavor_of(kind):
    return kind.partition("-")[0]


def _unpacked_mariadb(kind):
    """The `usr` folder of a MariaDB in the cache; None for other servers."""
    if kind == "mariadb":
        kind = os.environ.get("TAILRACE_MARIADB")
    return CACHE / "servers" / kind / "usr" if kind == NEWER_MARIADB else None


def server_program(kind):
    if unpacked := _unpacked_mariadb(kind):
        found = shutil.which("mariadbd", path=unpacked / "sbin")
    elif kind == "mariadb":
        found = shutil.which("mariadbd", path=os.environ["PATH"] + ":/usr/sbin")
    else:
        found = shutil.which("mysqld", path=CACHE / "servers" / kind / "bin")
    return found or leave_out(kind)


def application_files(name, path):
    """A folder of the Debian package that scripts/setup has unpacked."""
    folder = CACHE / "apps" / name / path
    return folder if folder.exists() else leave_out(name)


def base_options(kind):
    """The options that every run of a server starts with; --no-defaults must come first."""
    usr = _unpacked_mariadb(kind)
    return [
        "--no-defaults",
        *([f"--basedir={usr}", f"--plugin-dir={usr}/lib/mysql/plugin"] if usr else []),
        f"--user={getpass.getuser()}",
        "--innodb-buffer-pool-size=64M",
        "--innodb-doublewrite=0",
        "--innodb-use-native-aio=0",
        "--performance-schema=OFF",
        *_STORAGE_OPTIONS[flavor_of(kind)],
    ]


@functools.cache
def data_template(kind):
    """A data folder to copy. Initialising takes seconds, so it is kept between test runs."""
    program = server_program(kind)
    version = subprocess.check_output([program, "--no-defaults", "--version"], text=True)
    digest = hashlib.sha256(repr([version, base_options(kind)]).encode()).hexdigest()[:12]
    template = CACHE / "templates" / f"{kind}-{digest}"
    template.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{template}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not template.exists():
            unfinished = Path(f"{template}.new")
            shutil.rmtree(unfinished, ignore_errors=True)
            _initialise(kind, unfinished)
            unfinished.rename(template)
    return template


def _initialise(kind, folder):
    options = [*base_options(kind), f"--datadir={folder}"]
    if flavor_of(kind) == "mariadb":
        usr = _unpacked_mariadb(kind)
        program = usr / "bin/mariadb-install-db" if usr else "mariadb-install-db"
        # With --force, it does not look up this machine's name.
        command = [program, *options, "--skip-test-db", "--skip-name-resolve", "--force"]
        command.append("--auth-root-authentication-method=normal")
    else:
        command = [server_program(kind), *options, "--initialize-insecure", "--skip-log-bin"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"could not initialise {kind}:\n{done.stdout}{done.stderr}"
    # Without this file each copy makes up its own server UUID.
    (folder / "auto.cnf").unlink(missing_ok=True)
