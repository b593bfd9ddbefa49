"""After a failover, a managed server's name leads for a while to a reader, or to nothing."""

import os

import pytest

from copying.move import PAGE, press_button
from feed.changefeed import DOGS, QUICK, Changefeed, add_dogs, assert_says
from feed.destinations import Folder
from harness import Server, wait_until
from harness.installs import leave_out
from harness.network import Network

pytestmark = pytest.mark.default_settings


def start_feed(tailrace, source_url, target_url, *options, **how):
    statement = ", ".join(
        [f"CREATE CHANGEFEED FOR dogs INTO '{target_url}' WITH {QUICK}", *options]
    )
    return tailrace.start("run", source_url, statement, **how)


def await_dogs(process, db, count):
    process.wait_for(
        lambda: db.sql("SHOW TABLES") and db.value("SELECT COUNT(*) FROM dogs") == count,
        f"{count} rows on the target",
    )


def test_a_read_only_target_is_waited_out(tailrace, move, target_server):
    target_server.sql("SET GLOBAL read_only = ON")
    refused = start_feed(tailrace, move.source_url, move.target_url).wait(1)
    refused.assert_error("read-only", fix="give the primary")
    target_server.sql("SET GLOBAL read_only = OFF")

    process = start_feed(tailrace, move.source_url, move.target_url)
    await_dogs(process, move.target, 2)
    target_server.sql("SET GLOBAL read_only = ON")
    add_dogs(move.source, 3)
    process.wait_for(lambda: process.stderr.count("(error 1290); trying again") > 2, "retries")
    target_server.sql("SET GLOBAL read_only = OFF")
    await_dogs(process, move.target, 3)
    process.stop()
    move.assert_equal()


@pytest.mark.servers("mariadb")
def test_a_copy_leaves_the_reader_that_its_target_has_become(move, target_server):
    process = move.follow("--lock", "true", *PAGE)
    target_server.sql("SET GLOBAL read_only = ON")
    add_dogs(move.source, 3)
    process.wait_for(lambda: process.stderr.count("(error 1290); trying again") > 2, "retries")
    target_server.sql("SET GLOBAL read_only = OFF")
    press_button(process).wait(0)
    move.assert_equal()


def test_a_source_that_leads_to_a_reader_is_waited_out(tailrace, fresh_server, proxy_to):
    writer = fresh_server()
    reader = fresh_server("--server-id=2", "--skip-log-bin")
    dogs = writer.database()
    dogs.sql(DOGS)
    endpoint = proxy_to(writer.port)
    feed = Changefeed(tailrace, dogs.url(port=endpoint.port), Folder(tailrace.folder / "out"))
    process = feed.follow(2)

    def lead_to(server):
        endpoint.target_port = server.port
        endpoint.cut()

    for number in (3, 4):
        lead_to(reader)
        if number == 4:  # Also a feed that starts again meanwhile.
            process.stop()
            process = feed.start()
        process.wait_for_stderr("keeps no binlog; trying again")
        add_dogs(dogs, number)
        lead_to(writer)
        feed.wait_for_lines(process, number)
    assert feed.out.ids() == [1, 2, 3, 4]

    # One that takes writes, if only an admin's, is no reader, and those are lost to every feed.
    reader.sql("SET GLOBAL read_only = ON")
    reader.database().sql(DOGS)
    lead_to(reader)
    assert_says(process.wait(3), "has taken writes, which are in no binlog")


@pytest.mark.servers("mariadb")
def test_a_reader_is_told_by_innodb_read_only(tailrace, fresh_server):
    server = fresh_server("--skip-log-bin")
    server.restart("--innodb-read-only")
    process = tailrace.run("check", server.url(), expect=1)
    assert "this is a reader" in process.stdout
    assert "cluster's endpoint" in process.stdout


def test_a_target_that_vanishes_without_a_reset_is_given_up(tailrace):
    with Network() as network, Server("mariadb") as source, Server("mariadb") as target:
        if not network.can_cut:
            leave_out("a network namespace")
        dogs, copies = source.database(), target.database()
        dogs.sql(DOGS)
        group = os.getgid() + 4242
        target_url = copies.url(user="root", password=None, timeout="1s")
        # A second connection that is being opened at the cut would fail first.
        process = start_feed(tailrace, dogs.url(), target_url, "scan_parallelism = 1", group=group)
        await_dogs(process, copies, 2)

        # The feed has sent its row, and only waits for the answer.
        holder = copies.session()
        holder.sql("BEGIN; INSERT INTO dogs VALUES (3, 'in the way')")
        add_dogs(dogs, 3)
        waiting = "SHOW STATUS LIKE 'Innodb_row_lock_current_waits'"
        wait_until(lambda: target.sql(waiting)[0][1] != "0", "the feed to wait")
        with network.cut(group, [target.port]):
            process.wait_for_stderr("lost the connection")
        holder.sql("ROLLBACK")
        await_dogs(process, copies, 3)
