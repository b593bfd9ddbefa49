"""Follows the containers' part of docs/install.md, with the fixtures' servers in their place."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from harness import CACHE, ROOT, Server, leave_out, wait_until
from harness.minio import Minio
from harness.serving import listening_url

FOLDER = ROOT / "packaging/docker"
SERVICES = yaml.safe_load((FOLDER / "compose.yaml").read_text())["services"]
DOCKERFILE = (FOLDER / "Dockerfile").read_text()


@pytest.fixture
def mariadb():
    """It starts as the image's does, without a binlog, before the file's flags."""
    service = SERVICES["mariadb"]
    plain = ["--skip-log-bin", "--binlog-format=MIXED", "--binlog-row-metadata=NO_LOG"]
    with Server("mariadb", *plain, *service["command"]) as server:
        (volume,) = service["volumes"]
        server.sql((FOLDER / volume.split(":")[0]).read_text())
        yield server


@pytest.fixture
def store():
    settings = SERVICES["minio"]["environment"]
    with Minio(settings["MINIO_ROOT_USER"], settings["MINIO_ROOT_PASSWORD"]) as running:
        yield running


def test_the_image_is_built_from_files_that_exist_and_wants_a_token(tailrace):
    build = SERVICES["tailrace"]["build"]
    assert (FOLDER / build["context"] / build["dockerfile"]).samefile(FOLDER / "Dockerfile")
    image = dict(re.findall(r"^ENV (\w+)=(.*)", DOCKERFILE, re.MULTILINE))
    tailrace.run("serve", "--check", env=image, expect=2).assert_error(fix="TAILRACE_TOKEN")
    settings = tailrace.run("serve", "--check", env=image | SERVICES["tailrace"]["environment"])
    (ports,) = SERVICES["tailrace"]["ports"]
    assert f"0.0.0.0:{ports.rpartition(':')[2]}" in settings.stdout


def test_the_commands_deliver_a_change(mariadb, store, tailrace):
    mc = shutil.which("mc", path=CACHE / "servers/minio-client/bin") or leave_out("minio-client")

    def local(text):
        text = text.replace("mariadb:3306", f"127.0.0.1:{mariadb.port}")
        return re.sub(r"(minio|127\.0\.0\.1):9000", f"127.0.0.1:{store.port}", text)

    def environment(service):
        return {name: local(value) for name, value in SERVICES[service]["environment"].items()}

    def execute(service, program, *arguments):
        if service == "tailrace":
            return tailrace.run(*arguments, env=environment(service) | {"TAILRACE_URL": url}).stdout
        own = ["--no-defaults", f"--socket={mariadb.socket}", "--user=root"]
        if "--host=127.0.0.1" in arguments:
            own = ["--no-defaults", f"--port={mariadb.port}"]
        return subprocess.check_output(
            [program, *(own if service == "mariadb" else []), *arguments],
            env=environment(service)
            | {"HOME": str(tailrace.folder), "PATH": f"{os.path.dirname(mc)}:{os.environ['PATH']}"},
            text=True,
            timeout=60,
        )

    for service in SERVICES["tailrace"]["depends_on"]:
        execute(service, *SERVICES[service]["healthcheck"]["test"][1:])
    settings = environment("tailrace")
    assert "FAILED" not in tailrace.run("check", settings["TAILRACE_SOURCE"], env=settings).stdout
    url = listening_url(tailrace.start("serve", "--listen", "127.0.0.1:0", env=settings))

    page = (ROOT / "docs/install.md").read_text()
    steps = re.findall(r"^\$ docker compose exec (.*)\n(\{.*\n)?", page, re.MULTILINE)
    *first, (last, shown) = ((shlex.split(local(typed)), shown) for typed, shown in steps)
    for words, _ in first:
        execute(*words)
    assert "Carl H" in shown
    wait_until(lambda: shown in execute(*last), shown)
