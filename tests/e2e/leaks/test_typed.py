"""A secret in an argument, a setting or a statement is not repeated, wherever it is put."""

import shlex
from pathlib import Path

import pytest

from harness import PASSWORD
from leaks.uris import malformed_uris, well_formed_uris

# SERVER is a URL that refuses connections, and URI is what is tried.
COMMANDS = """
    check URI
    check SERVER URI
    tail URI
    tail SERVER --since URI
    tail SERVER --with URI
    run SERVER URI
    run SERVER "CREATE CHANGEFEED FOR t INTO 'URI' WITH nonsense"
    run SERVER "CREATE CHANGEFEED FOR t INTO 'nodelocal://1/t' WITH cursor = 'URI'"
    run SERVER "CREATE CHANGEFEED FOR t INTO 'nodelocal://1/t'" --store URI
    serve --check URI
    serve --check --store URI
    serve --check --listen URI
    serve --check --config URI
    sql -e "SHOW JOBS" --url URI
    move-jobs URI other.db
    verify URI SERVER db.t
    verify SERVER URI db.t
    verify SERVER SERVER db.t --rename URI
    copy SERVER SERVER db.t --primary URI --max-lag 1s
    copy --ghostferry-config URI
    mirror URI
    mirror verify --source BROKER --target BROKER --group g --alias a --source-config URI
    adopt maxwell URI
    TAILRACE_SOURCE=URI serve --check
    TAILRACE_STORE=URI serve --check
    TAILRACE_CONFIG=URI serve --check
    TAILRACE_ARCHIVE=URI serve --check
    TAILRACE_LISTEN=URI serve --check
"""


@pytest.mark.parametrize("command", [line.strip() for line in COMMANDS.strip().splitlines()])
def test_a_malformed_uri_in_a_command(tailrace, closed_port, command):
    place = f"127.0.0.1:{closed_port}"
    words = shlex.split(command.replace("SERVER", f"mysql://u@{place}/db").replace("BROKER", place))
    leaking = []
    for uri in malformed_uris(closed_port):
        arguments = [word.replace("URI", uri) for word in words]
        env = dict([arguments.pop(0).split("=", 1)]) if command.startswith("TAILRACE") else {}
        process = tailrace.run(*arguments, env=env, expect=None)
        if PASSWORD in process.stderr + process.stdout:
            leaking.append(process)
    assert not leaking
    assert not list(tailrace.folder.rglob(f"*{PASSWORD}*"))


@pytest.mark.servers("mariadb")
def test_a_malformed_uri_in_a_statement(dogs, serve, closed_port):
    serving = serve(dogs.url())
    feed = "CREATE CHANGEFEED FOR dogs INTO 'nodelocal://1/out' WITH "
    options = ["source", "cursor", "resolved", "format", "exclude_tables", "webhook_sink_config"]
    statements = [
        "CREATE CHANGEFEED FOR dogs INTO 'URI'",
        "CREATE CHANGEFEED FOR dogs INTO URI",
        "CREATE EXTERNAL CONNECTION c AS 'URI'",
        "DROP EXTERNAL CONNECTION 'URI'",
        *(f"{feed}{option} = 'URI'" for option in options),
    ]
    answers = []
    for uri in malformed_uris(closed_port):
        for statement in statements:
            body = {"sql": statement.replace("URI", uri)}
            with serving.open("POST", "/api/v1/sql", body) as response:
                assert 400 <= response.status < 500, body
                answers.append(response.read().decode())
    assert not [answer for answer in answers if PASSWORD in answer]
    for uri in well_formed_uris(closed_port):
        assert "a connection's name" in serving.refusal(f"{feed}source = '{uri}'")


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("tail SERVER -pSECRET", "-p"),
        ("tail SERVER -p SECRET", "-p"),
        ("run SERVER statement --password SECRET", "--password"),
        ("serve --passwordSECRET", "--password"),
        ("sql --token=SECRET", "--token"),
        ("sql --tokenSECRET", "unknown flag"),
        ("cdc-user name SECRET", "not expected"),
        ("serve --check=SECRET", "--check"),
        ("serve --insecure=SECRET", "--insecure"),
        ("adopt SECRET file", "debezium"),
        ("mirror verify --replication-factor SECRET", "--replication-factor"),
        ("generate SECRET", "bash"),
    ],
)
def test_an_unexpected_argument(tailrace, closed_port, arguments, shown):
    words = arguments.replace("SERVER", f"mysql://u@127.0.0.1:{closed_port}").split()
    process = tailrace.run(*(word.replace("SECRET", PASSWORD) for word in words), expect=2)
    assert PASSWORD not in process.assert_error(shown).stderr


def arguments_in_ps(pid):
    return Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ").split()[1:]


def test_ps_shows_only_the_command(serve, closed_port):
    serving = serve(f"mysql://u:{PASSWORD}@127.0.0.1:{closed_port}")
    assert arguments_in_ps(serving.process.popen.pid) == ["serve"]


@pytest.mark.servers("mariadb")
def test_ps_does_not_show_a_hook(tailrace, dogs, shared_server, kind):
    target = shared_server(kind, "--server-id=2").database()
    hook = f"cat /proc/$$/cmdline /proc/$PPID/cmdline > seen; env >> seen; : {PASSWORD}"
    root = {"user": "root", "password": None}
    flags = ("--cutover", "auto", "--lock", hook, "--leave", "triggers")
    tailrace.run("copy", dogs.url(), target.url(**root), "dogs", *flags)
    seen = (tailrace.folder / "seen").read_text()
    assert "copy" in seen
    assert PASSWORD not in seen
    target.drop()
