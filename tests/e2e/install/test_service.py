"""The package and `cmake --install`, each in a folder that stands for a machine's root."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from feed.changefeed import QUICK, add_dogs
from feed.destinations import Folder
from harness import PASSWORD, leave_out
from harness.serving import listening_url
from kafka.clusters import Topics

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.xdist_group("install")]
UNIT = "lib/systemd/system/tailrace.service"
TOKEN = PASSWORD + "-as-a-token"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def package(build_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output("cpack", "-G", "DEB", "-B", folder, cwd=build_folder)
    (made,) = folder.glob("tailrace_*.deb")
    return made


@pytest.fixture
def root(package, tailrace):
    folder = tailrace.folder / "root"
    output("dpkg-deb", "--raw-extract", package, folder)
    (folder / "etc").mkdir()
    return folder


def run_script(root, name, action):
    output(root / "DEBIAN" / name, action, env=os.environ | {"DPKG_ROOT": str(root)})


def settings_in(path):
    return dict(re.findall(r"^(\w+)=(.*)$", path.read_text(), re.MULTILINE))


def assert_serves_a_changefeed(tailrace, dogs, program, arguments, example):
    """With the example's settings, filled in. The test's folder is the state directory."""
    ours = {
        "TAILRACE_SOURCE": dogs.url(password=None),
        "MYSQL_PWD": PASSWORD,
        "TAILRACE_TOKEN": TOKEN,
        "TAILRACE_LISTEN": "127.0.0.1:0",
    }
    assert all(f"\n#{name}=" in example.read_text() for name in ours)
    service = tailrace.start(*arguments, executable=program, env=ours)
    client = {"TAILRACE_URL": listening_url(service), "TAILRACE_TOKEN": TOKEN}
    assert Path(f"/proc/{service.popen.pid}/exe").samefile(program)
    statement = f"CREATE CHANGEFEED FOR dogs INTO 'nodelocal://1/dogs' WITH {QUICK}"
    tailrace.run("sql", "-e", statement, executable=program, env=client)
    out = Folder(tailrace.folder / "extern/dogs")
    service.wait_for(lambda: out.ids() == [1, 2], "the scan")
    service.stop()
    add_dogs(dogs, 3)
    service = tailrace.start(*arguments, executable=program, env=ours)
    service.wait_for(lambda: out.ids() == [1, 2, 3], "the change, after a restart")


def kafka_library(prefix):
    (library,) = prefix.glob("lib/tailrace/librdkafka*")
    return library


@pytest.mark.parametrize("kind", ["mariadb"])
def test_the_package_and_an_installed_program_log_in_to_kafka_4_with_scram(
    root, installed, dogs, kafka, tailrace
):
    login = {"sasl_enabled": "true", "sasl_user": "root", "sasl_password": PASSWORD}
    for prefix, mechanism in ((root / "usr", "SCRAM-SHA-256"), (installed, "SCRAM-SHA-512")):
        out = Topics(kafka, f"installed-{mechanism}-")
        uri = out.uri(kafka.ports["SASL_PLAINTEXT"], **login, sasl_mechanism=mechanism)
        how = {"executable": prefix / "bin/tailrace", "env": {"LD_DEBUG": "files"}}
        statement = f"CREATE CHANGEFEED FOR dogs INTO '{uri}'"
        run = tailrace.run("run", dogs.url(), statement, "--until", "now", **how)
        assert out.ids() == [1, 2]
        (loaded,) = re.findall(r"calling init: (.*librdkafka.*)", run.stderr)
        assert Path(loaded).resolve() == kafka_library(prefix)
        assert (prefix / "share/doc/tailrace/librdkafka/LICENSE").exists()


@pytest.mark.parametrize("kind", ["mariadb"])
def test_the_package_has_what_parquet_needs(root, dogs, tailrace):
    out = Folder(tailrace.folder / "out")
    statement = f"CREATE CHANGEFEED FOR dogs INTO '{out.uri()}' WITH format = 'parquet'"
    how = {"executable": root / "usr/bin/tailrace", "env": {"LD_DEBUG": "files"}}
    run = tailrace.run("run", dogs.url(), statement, "--until", "now", **how)
    assert out.data_names()
    loaded = re.findall(r"calling init: (.*(?:parquet|arrow)\.so.*)", run.stderr)
    own = set((root / "usr/lib/tailrace").iterdir())
    assert {Path(path).resolve() for path in loaded} == own - {kafka_library(root / "usr")}
    assert (root / "usr/share/doc/tailrace/apache-arrow/NOTICE.txt").exists()

    (root / "usr/lib/tailrace/libtailrace_parquet.so").write_text("damaged")
    del how["env"]
    run = tailrace.run("run", dogs.url(), statement, "--store", "another.db", expect=1, **how)
    run.assert_error("cannot load the Parquet module", fix="install tailrace")


def test_the_package_runs_a_changefeed(root, dogs, tailrace):
    if not shutil.which("systemd-sysusers"):
        leave_out("systemd-sysusers")
    run_script(root, "postinst", "configure")
    unit = settings_in(root / "usr" / UNIT)
    account = rf"^{unit['User']}:x:\d+:\d+:[^:]*:{unit['WorkingDirectory']}:.*nologin$"
    assert re.search(account, (root / "etc/passwd").read_text(), re.MULTILINE)
    assert unit["WorkingDirectory"] == f"/var/lib/{unit['StateDirectory']}"
    settings = root / unit["EnvironmentFile"].lstrip("/")
    assert settings.stat().st_mode & 0o777 == 0o600
    program, *arguments = shlex.split(unit["ExecStart"])
    assert program == "/usr/bin/tailrace"
    assert_serves_a_changefeed(tailrace, dogs, root / program[1:], arguments, settings)

    settings.write_text("TAILRACE_TOKEN=edited")
    for step in ["prerm upgrade", "postrm upgrade", "postinst configure", "postrm remove"]:
        run_script(root, *step.split())
    assert settings.read_text() == "TAILRACE_TOKEN=edited"
    run_script(root, "postrm", "purge")
    assert not settings.parent.exists()


def test_the_package_depends_on_each_library_and_holds_only_roots_files(package, root):
    depends = output("dpkg-deb", "--field", package, "Depends")
    named = {entry.split()[0] for entry in depends.split(",")}
    dynamic = output("readelf", "--dynamic", root / "usr/bin/tailrace")
    libraries = re.findall(r"Shared library: \[(.*)\]", dynamic)
    assert "libmariadb.so.3" in libraries
    libraries.remove(kafka_library(root / "usr").name)
    owners = output("dpkg-query", "--search", *(f"*/{name}" for name in libraries))
    for library in libraries:
        assert named & set(re.findall(rf"^([^:]+):.*/{re.escape(library)}$", owners, re.MULTILINE))
    assert re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic) == ["$ORIGIN/../lib/tailrace"]
    listing = output("dpkg-deb", "--contents", package)
    assert "./usr/share/zsh/vendor-completions/_tailrace" in listing
    for line in listing.splitlines():
        assert re.fullmatch(r"(.rwxr-xr-x|-rw-r--r--) root/root .* \./usr/.*", line)


def test_an_installed_program_runs_a_changefeed(installed, dogs, tailrace):
    program, *arguments = shlex.split(settings_in(installed / UNIT)["ExecStart"])
    assert Path(program) == installed / "bin/tailrace"
    example = installed / "share/tailrace/tailrace.env"
    assert_serves_a_changefeed(tailrace, dogs, program, arguments, example)


def test_systemd_accepts_the_unit(installed):
    if not shutil.which("systemd-analyze"):
        leave_out("systemd-analyze")
    search = os.environ | {"MANPATH": str(installed / "share/man")}
    assert "tailrace" not in output("systemd-analyze", "verify", installed / UNIT, env=search)
