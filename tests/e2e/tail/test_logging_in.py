"""Ways to reach a server, and places that a password may come from."""

import pytest

from harness import PASSWORD, READER
from tail.reading import ids, insert


@pytest.fixture
def log_in(reader, t):
    """log_in(source): `tail`, which must stream a row unless it is expected to fail."""
    insert(t, 1)

    def run(source, expect=0, **options):
        tail = reader.read(source=source, expect=expect, **options)
        assert ids(tail) == ([] if expect else [1])
        return tail

    return run


@pytest.mark.servers("all")
@pytest.mark.parametrize("ssl_mode", ["DISABLED", "PREFERRED"])
def test_a_first_login_with_the_default_plugin(log_in, server, ssl_mode):
    server.sql("FLUSH PRIVILEGES")  # Empties the cache of caching_sha2_password.
    log_in(server.url(ssl_mode=ssl_mode))


def test_a_socket(log_in, server, closed_port):
    log_in(server.url(port=closed_port, socket=server.socket))
    log_in(f"mariadb://{READER}:{PASSWORD}@/?socket={server.socket}")


def test_a_password_with_every_kind_of_character(log_in, server, account):
    password = PASSWORD + " @:/?#%&'\"\\é"
    log_in(server.url(user=account(password=password), password=password))


def test_the_url_comes_before_the_environment_and_that_before_option_files(
    log_in, server, tmp_path
):
    bare = server.url(password=None)
    log_in(bare, expect=1).assert_error("Access denied", fix="MYSQL_PWD")
    (tmp_path / ".my.cnf").write_text(f"[client]\npassword={PASSWORD}\n")
    log_in(bare)
    log_in(bare, env={"MYSQL_PWD": "wrong"}, expect=1)
    (tmp_path / ".my.cnf").write_text("[client]\npassword=wrong\n")
    log_in(bare, env={"MYSQL_PWD": PASSWORD})
    log_in(server.url(), env={"MYSQL_PWD": "wrong"})


@pytest.mark.servers("mariadb")
@pytest.mark.parametrize(
    "text",
    [
        '[client]\npassword = "{password}"  # Quoted.\n',
        "\ufeff[client]\r\npassword='{password}'\r\n",
        "[client]\npassword=old\npassword={password}\n[mysqldump]\npassword=wrong\n",
        "[client]\nuser=other\nport={port}\nno-such-option\npassword={password}",
        "!include {folder}/conf.d/secret.cnf\n",
        "[mysqld]\n!includedir {folder}/conf.d\n",
    ],
)
def test_option_files(log_in, server, tmp_path, closed_port, text):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d/secret.cnf").write_text(f"[client]\npassword={PASSWORD}\n")
    filled = text.format(password=PASSWORD, port=closed_port, folder=tmp_path)
    (tmp_path / ".my.cnf").write_bytes(filled.encode())
    log_in(server.url(password=None))


def test_server_id_is_the_one_that_the_server_sees(tailrace, t):
    first = tailrace.follow(t.url(server_id=4242), "t")
    # MariaDB drops the older of two readers with one id; MySQL does too, if they send no UUID.
    tailrace.follow(t.url(server_id=4242), "t")
    first.wait_for(lambda: first.warnings or "error" in first.stderr)
    assert "server-id" in first.stderr or "server_id" in first.stderr


def test_global_settings_do_not_change_what_is_read(log_in, server, set_global):
    set_global(sql_mode="ANSI,NO_BACKSLASH_ESCAPES", time_zone="+09:00", autocommit=0)
    set_global(sql_select_limit=0)
    try:
        log_in(server.url())
    finally:
        server.sql("SET GLOBAL sql_select_limit = DEFAULT")
