"""The config file, and the environment and the flags over it."""

import re

import pytest

from harness import PASSWORD, ROOT
from harness.serving import listening_url
from tail.certificates import Authority

MANUAL = (ROOT / "docs/server.md").read_text()
DEFAULTS = {
    "listen": "127.0.0.1:8080",
    "listen.format": "sse",
    "skip_headers": "true",
    "store": "tailrace.db",
    "external_io_dir": "extern",
    "streamable": "*.*",
    "insecure": "false",
    "log_format": "text",
}


@pytest.fixture
def check(tailrace):
    """check(text, *flags): runs `serve --check` with that config file."""

    def run(text, *flags, **options):
        path = tailrace.folder / "tailrace.yml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return tailrace.run("serve", "--check", "--config", path.name, *flags, **options)

    return run


def settings(run):
    return dict(line.split(": ", 1) for line in run.lines)


def test_the_manuals_file_sets_every_key(check, tmp_path):
    (tmp_path / "tls").mkdir()
    Authority(tmp_path / "tls", "authority").issue("server")
    (tmp_path / "maxscale-users").touch()
    assert settings(check(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])) == {
        "source": "mysql://cdc@db.internal:3306/shop",
        "sources.billing": "mysql://cdc@billing.internal:3306/billing",
        "listen": "127.0.0.1:8443",
        "listen.format": "json",
        "skip_headers": "false",
        "cdc_listen": "127.0.0.1:4001",
        "cdc_users": "maxscale-users",
        "store": "/var/lib/tailrace/tailrace.db",
        "external_io_dir": "/var/lib/tailrace/files",
        "archive": "/backup/binlogs",
        "streamable": "shop.*, *.audit",
        "implicit_auth_endpoints": "http://minio.internal:9000, https://*.s3.example.com, "
        "kafka://*.shop.a1b2c3.c2.kafka.eu-west-1.amazonaws.com:9098",
        "token": "(set)",
        "insecure": "false",
        "tls.cert": "tls/server.pem",
        "tls.key": "tls/server.key",
        "log_format": "json",
    }


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "tls:\nsources:\n"])
def test_an_empty_file_gives_the_defaults(check, text):
    assert settings(check(text)) == DEFAULTS


@pytest.mark.parametrize(
    "text",
    [
        "listen: 127.0.0.1:9000",
        "\ufefflisten: 127.0.0.1:9000\r\nstore: tailrace.db\r\n",
        "# old\rlisten: 127.0.0.1:9000\r",
        "---\nlisten: '127.0.0.1:9000'  # quoted\n...\n",
        'listen:\r\n    host: 127.0.0.1\r\n    port: "9000"\r\n',
        "listen: {port: 9000}\nlog_format: TEXT\ninsecure: No\n---\n",
    ],
)
def test_a_file_works_however_it_was_saved(check, text):
    assert settings(check(text)) == DEFAULTS | {"listen": "127.0.0.1:9000"}


def test_flags_override_variables_which_override_the_file(check):
    text = "store: file\narchive: file\nexternal_io_dir: file\nlog_format: json\nsource: file"
    env = {
        "TAILRACE_STORE": "variable",
        "TAILRACE_ARCHIVE": "variable",
        "TAILRACE_SOURCE": "variable",
        "TAILRACE_STREAMABLE": "a.*,b.c",
        "TAILRACE_LOG_FORMAT": "",
    }
    run = check(text, f"mysql://me:{PASSWORD}@db", "--store", "flag", env=env)
    assert settings(run) == DEFAULTS | {
        "source": "mysql://me@db",
        "store": "flag",
        "archive": "variable",
        "external_io_dir": "file",
        "streamable": "a.*, b.c",
        "log_format": "json",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("store: a\r\n\r\nlistne: x\r\n", "line 3: unknown key listne; did you mean listen?"),
        ("tls:\n  certs: a", "line 2: unknown key tls.certs; did you mean tls.cert?"),
        ("log-format: json", "line 1: unknown key log-format; did you mean log_format?"),
        ("colour: red", "line 1: unknown key colour"),
        ("store: a\ntoken: b\nstore: c", "line 3: store is already set on line 1"),
        ("sources:\n  a: x\n  a: y", "line 3: sources.a is already set on line 2"),
        ("sources:\n  default: x", "line 2: sources.default: that name is taken"),
        ("listen:\n  port: 70000", "line 2: listen.port: the port is not a number"),
        ("listen: 8080", "line 1: listen: it is not HOST:PORT"),
        ("token:\nstore: a", "line 1: token: it is empty"),
        ("streamable: []", "line 1: streamable: it is empty"),
        ("streamable: [orders]", "line 1: streamable: "),
        ("streamable: *.*", "line 1: malformed YAML"),
        ("store: [a, b]", "line 1: store takes one value"),
        ("store: “a”", "line 1: store: it starts with a curly quote"),
        ("tls: true", "line 1: tls is not a map"),
        ("insecure: maybe", "line 1: insecure: it is neither true nor false"),
        ("tls:\n\tcert: a", "line 2 has a tab in its indent"),
        ("store:\u00a0a\ntoken: b", "line 1 has a no-break space"),
        ("store: a\n---\ntoken: b", "line 3: malformed YAML"),
        ("  store: a\ntoken: b", "line 2: malformed YAML"),
        ("store: 'a\ntoken: b\n", "a quote that is never closed"),
        (",", "line 1: malformed YAML"),
        pytest.param("store: " + "[" * 100_000, "malformed YAML", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_line(check, text, cause):
    check(text, expect=2).assert_error("tailrace.yml", cause)


@pytest.mark.parametrize(
    "text",
    [
        "token:SECRET",
        "tokn: SECRET",
        "token: *SECRET",
        "token: !SECRET",
        "token: SECRET x",
        'token: "\\qSECRET"',
        "{token: a,SECRET}",
        "source: mysql://me:SECRET@db:port",
        "source mysql://me:SECRET@db: x",
        "sources:\n  mysql://me:SECRET@db:",
        "sources: [mysql://me:SECRET@db]",
        "listen: me:SECRET@db:80",
        "store: etcd://me:SECRET@db?lease=0",
        "store: redis://me:SECRET@db",
        "tls:\n  cert: a\n  key: |\n    -----BEGIN PRIVATE KEY-----\n    SECRET\n",
    ],
)
def test_an_error_never_quotes_a_secret(check, text):
    run = check(text.replace("SECRET", PASSWORD), expect=2).assert_error("line ")
    assert PASSWORD[1:] not in run.stderr


def test_a_wrong_flag_or_variable_is_named(check, tailrace):
    check("", "--log-format", "xml", expect=2).assert_error("--log-format: it is neither")
    check("", env={"TAILRACE_LISTEN": "x"}, expect=2).assert_error("TAILRACE_LISTEN: it is not")
    check("store: a".encode("utf-16"), expect=1).assert_error("UTF-16", fix="UTF-8")
    tailrace.run("serve", "--check", "--config", "no.yml", expect=1).assert_error("open no.yml")


def test_a_server_runs_from_the_file_alone(tailrace, tmp_path):
    (tmp_path / "a.yml").write_text("listen: {host: localhost, port: '0'}\nstore: jobs.db\n")
    process = tailrace.start("serve", env={"TAILRACE_CONFIG": "a.yml"})
    assert listening_url(process).startswith("http://localhost:")
    assert (tmp_path / "jobs.db").exists()


@pytest.mark.servers("mariadb")
def test_the_files_sources_and_streamable_tables_are_served(serve, db, tmp_path):
    db.sql("CREATE TABLE shown (id INT PRIMARY KEY); CREATE TABLE hidden (id INT PRIMARY KEY)")
    (tmp_path / "a.yml").write_text(f"sources:\n  shop: {db.url()}\nstreamable: {db.name}.shown\n")
    serving = serve(None, "--config", "a.yml")
    [source] = serving.get("/api/v1/sources").json["sources"]
    assert (source["name"], source["database"]) == ("shop", db.name)
    tables = serving.get("/api/v1/tables?source=sh%6Fp").json["tables"]
    assert tables == [{"database": db.name, "table": "shown"}]
