"""Each finding must go away once its own fix is carried out, exactly as printed."""

import re
from dataclasses import dataclass

import pytest

from harness import PASSWORD


@dataclass
class Finding:
    severity: str
    text: str
    fix: str

    @property
    def sql(self):
        statements = re.findall(r"\b(?:SET GLOBAL|GRANT|ALTER TABLE) [^;]*;", self.fix)
        assert statements, self
        return " ".join(statements)

    @property
    def server_options(self):
        lines = re.search(r"put (.*) under \[mysqld\]", self.fix)[1].split(" and ")
        return ["--" + line.replace(" = ", "=") for line in lines]


@pytest.fixture
def check(tailrace):
    """check(source, about): the findings other than `ok` that mention `about`."""

    def run(source, about, *tables):
        process = tailrace.run("check", source, *tables, expect=None)
        parts = re.findall(r"^(ok|warning|FAILED) +(.*)\n(?: +fix: (.*)\n)?", process.stdout, re.M)
        findings = [Finding(*part) for part in parts if part[0] != "ok"]
        assert len(parts) > len(findings), process
        assert all(finding.fix for finding in findings)
        assert process.returncode == any(finding.severity == "FAILED" for finding in findings)
        return [finding for finding in findings if about in finding.text]

    return run


@pytest.mark.servers("all")
def test_a_ready_server(tailrace, db, set_global):
    set_global(sync_binlog=1)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    end = db.server.coordinate()
    process = tailrace.run("check", db.url(), "t")
    assert not [line for line in process.lines if line.startswith(("warning", "FAILED"))]
    version = db.value("SELECT VERSION()")
    for subject in (version, "log_bin", "binlog_format", "REPLICATION SLAVE", "kept", "key"):
        assert any(line.startswith("ok") and subject in line for line in process.lines), subject
    assert db.server.coordinate() == end


@pytest.mark.servers("all")
@pytest.mark.parametrize(
    ("setting", "value", "severity", "about"),
    [
        ("binlog_format", "MIXED", "FAILED", "binlog_format=MIXED"),
        ("binlog_row_image", "NOBLOB", "FAILED", "binlog_row_image=NOBLOB"),
        ("binlog_checksum", "NONE", "warning", "binlog_checksum=NONE"),
        ("sync_binlog", 0, "warning", "sync_binlog=0"),
        ("binlog_expire_logs_seconds", 36000, "warning", "kept for 10h"),
    ],
)
def test_settings(check, server, set_global, setting, value, severity, about):
    set_global(**{setting: value})
    [finding] = check(server.url(), about)
    assert finding.severity == severity
    server.sql(finding.sql)
    assert not check(server.url(), about.partition("=")[0].removesuffix(" 10h"))


def test_config_lines_mend_a_server_that_is_wrong_in_every_way(check, fresh_server):
    wrong = ["--binlog-format=STATEMENT", "--binlog-row-image=MINIMAL", "--binlog-checksum=NONE"]
    wrong += ["--binlog-expire-logs-seconds=60"]
    server = fresh_server(*wrong, "--loose-gtid-mode=OFF")
    server.database().sql("CREATE TABLE t (id INT PRIMARY KEY)")
    findings = check(server.url(), "")
    assert len(findings) == (5 if server.is_mariadb else 6), findings
    server.restart(*(option for finding in findings for option in finding.server_options))
    assert not check(server.url(), "")


def test_no_binlog(tailrace, check, fresh_server):
    server = fresh_server("--skip-log-bin")
    [finding] = check(server.url(), "log_bin")
    assert finding.severity == "FAILED"
    tailrace.run("tail", server.url(), expect=1).assert_error("log_bin=OFF", fix="log_bin")
    server.restart(*finding.server_options)
    assert not check(server.url(), "log_bin")


@pytest.mark.servers("mysql-8.4")
def test_gtids_are_turned_on_without_a_restart(check, fresh_server):
    server = fresh_server("--gtid-mode=OFF", "--enforce-gtid-consistency=OFF")
    [finding] = check(server.url(), "gtid_mode")
    assert finding.severity == "warning"
    server.sql(finding.sql)
    assert not check(server.url(), "gtid_mode")


@pytest.mark.servers("all")
@pytest.mark.parametrize("grant", ["SELECT", "REPLICATION SLAVE", "REPLICATION CLIENT"])
def test_grants(check, db, account, grant):
    db.sql("CREATE TABLE `odd``name` (id INT PRIMARY KEY)")
    source = db.url(user=account(without=grant))
    [finding] = check(source, "this user", "`odd``name`")
    assert (finding.severity, grant in finding.text) == ("FAILED", True)
    db.sql(finding.sql)
    assert not check(source, "this user", "`odd``name`")


def test_grants_that_come_through_a_role(check, db, account):
    user = account(without="REPLICATION SLAVE")
    default = f"FOR {user}" if db.server.is_mariadb else f"TO {user}"
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); CREATE ROLE feeds")
    try:
        db.sql(f"GRANT REPLICATION SLAVE ON *.* TO feeds; GRANT feeds TO {user}")
        db.sql(f"SET DEFAULT ROLE feeds {default}")
        assert not check(db.url(user=user), "this user", "t")
    finally:
        db.sql("DROP ROLE feeds")


@pytest.mark.servers("all")
def test_tables_without_a_key(check, db):
    db.sql("""
        CREATE TABLE keyed (id INT PRIMARY KEY);
        CREATE TABLE promoted (id INT NOT NULL UNIQUE);
        CREATE TABLE nullable (id INT UNIQUE);
        CREATE TABLE `a heap` (id INT);
        INSERT INTO `a heap` VALUES (1), (1);
        CREATE VIEW recent AS SELECT * FROM keyed""")
    findings = check(db.url(), "no key", "*")
    assert [finding.severity for finding in findings] == ["warning"] * 2
    assert f"{db.name}.a heap" in findings[0].text
    assert f"{db.name}.nullable" in findings[1].text
    assert not check(db.url(), "no key", "keyed")
    for finding in findings:
        db.sql(finding.sql)
    assert not check(db.url(), "no key", "*")


@pytest.mark.servers("all")
@pytest.mark.parametrize("tables", ["*", "*.*"])
def test_a_wildcard_that_reaches_further_than_select(check, db, account, tables):
    db.sql("CREATE TABLE shown (id INT PRIMARY KEY); CREATE TABLE hidden (id INT PRIMARY KEY)")
    user = account(without="SELECT")
    db.sql(f"GRANT SELECT ON shown TO {user}")
    source = db.url(user=user)
    assert not check(source, "may match", "shown")
    [finding] = check(source, "may match", tables)
    db.sql(finding.sql)
    assert not check(source, "may match", tables)


def test_a_locked_table_exists(tailrace, db):
    db.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, p INT,
          FOREIGN KEY (p) REFERENCES t (id) ON DELETE CASCADE)""")
    db.session().sql("LOCK TABLES t WRITE")
    assert f"{db.name}.t to {db.name}.t" in tailrace.run("check", db.url(timeout="2s"), "t").stdout


def test_a_table_that_is_not_there(check, db):
    db.sql("CREATE TABLE orders (id INT PRIMARY KEY)")
    [finding] = check(db.url(), f"{db.name}.ordres", "ordres")
    assert (finding.severity, f"{db.name}.orders" in finding.fix) == ("FAILED", True)
    [finding] = check(db.url(), "matches", "later*")
    assert finding.severity == "warning"


@pytest.mark.servers("mariadb")
def test_a_database_kept_out_of_the_binlog(tailrace, check, fresh_server):
    server = fresh_server("--binlog-ignore-db=hidden")
    for name in ("hidden", "shown"):
        server.database(name).sql("CREATE TABLE t (id INT PRIMARY KEY)")
    [finding] = check(server.url(), "binlog_ignore_db")
    assert (finding.severity, "hidden" in finding.text) == ("FAILED", True)
    [finding] = check(server.url(), "binlog_ignore_db", "shown.*")
    assert "accept_binlog_filter" in finding.fix
    accepted = ("--with", "accept_binlog_filter")
    tailrace.run("tail", server.url(), "hidden.t", *accepted, expect=1).assert_error(
        "binlog_ignore_db"
    )


@pytest.mark.servers("mariadb")
def test_a_version_that_is_too_old(check, fresh_server):
    server = fresh_server("--version=10.4.34-MariaDB")
    [finding] = check(server.url(), "10.4.34")
    assert (finding.severity, "10.5" in finding.fix) == ("FAILED", True)


@pytest.mark.servers("mariadb")
def test_rds_is_told_the_parameter(check, fresh_server):
    """A MariaDB dressed up with the folder and the settings table that RDS has."""
    folders = ["--basedir=/rdsdbbin/mariadb", "--lc-messages-dir=/usr/share/mysql"]
    server = fresh_server(*folders, "--binlog-format=MIXED")
    server.sql("""
        CREATE TABLE mysql.rds_configuration (name VARCHAR(100), value VARCHAR(100));
        INSERT INTO mysql.rds_configuration VALUES ('binlog retention hours', NULL)""")
    [finding] = check(server.url(), "binlog_format")
    assert "parameter group" in finding.fix
    assert "SET GLOBAL" not in finding.fix
    [finding] = check(server.url(), "binlog files")
    assert "CALL mysql.rds_set_configuration('binlog retention hours'" in finding.fix
    server.sql("UPDATE mysql.rds_configuration SET value = 168")
    assert not check(server.url(), "binlog files")


def test_a_server_that_cannot_be_examined(tailrace, server, closed_port):
    for source in (server.url(password=PASSWORD + "x"), server.url(port=closed_port)):
        tailrace.run("check", source, expect=1).assert_error("cannot connect")
    tailrace.run("check", server.binlog_folder, expect=2).assert_error(fix="mysql://")


def test_a_database_that_is_not_there(check, server):
    [finding] = check(server.url("shpo"), "shpo")
    assert finding.severity == "warning"
