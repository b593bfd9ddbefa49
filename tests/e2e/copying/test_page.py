"""What a copy's page, its API and its terminal say, and what becomes of a request for a cutover."""

import json
import os
import pty
import signal
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from copying.move import MARIADB, NOTE, PAGE, outcome, page_url, press_button, report
from feed.changefeed import DOGS
from harness.browser import chromium

pytestmark = pytest.mark.servers(MARIADB)
expect.set_options(timeout=30_000)

# A lock that lasts until the test lets it go.
HELD = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    faults = []
    with browser.new_context() as context:

        def open_page(process):
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(error.stack))
            page.goto(page_url(process))
            page.locator("#stage").wait_for()
            return page

        yield open_page
    assert not faults


def click_cutover(page):
    page.click("#cutover")
    page.get_by_role("dialog").get_by_role("button", name="Cut over").click()


def expect_end(page, stage):
    expect(page.locator("#stage")).to_have_text(stage)
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator("#cutover")).to_be_hidden()


def refusal(process):
    """Asks for a cutover. Empty if that has begun."""
    try:
        urllib.request.urlopen(f"{page_url(process)}/api/v1/copy/cutover", b"").close()
    except urllib.error.HTTPError as refused:
        return json.load(refused)["error"]
    return ""


def await_stage(process, stage):
    return process.wait_for(lambda: (now := report(process))["stage"] == stage and now, stage)


def test_a_failed_cutover_is_shown_and_then_a_finished_one(move, tailrace, visit):
    move.source.sql(DOGS)
    move.copy("--listen", "0.0.0.0:0", expect=2).assert_error(fix="TAILRACE_TOKEN")
    running = move.follow(*PAGE, "--lock", "test -e go")
    foreign = urllib.request.Request(
        f"{page_url(running)}/api/v1/copy/cutover", b"", {"Origin": "http://elsewhere.invalid"}
    )
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(foreign)
    page, other_page = visit(running), visit(running)
    page.get_by_text("verified · 2 rows").wait_for()
    click_cutover(page)
    expect(page.locator("#trouble")).to_contain_text("the cutover failed")

    (tailrace.folder / "go").touch()
    click_cutover(page)
    printed = outcome(running.wait())
    for each in (page, other_page):
        expect_end(each, "cut over")
        expect(each.locator("#trouble")).to_be_hidden()
        for name in ("source_coordinate", "target_coordinate"):
            expect(each.locator("#result")).to_contain_text(printed[name])


def test_a_second_request_is_refused_and_the_api_tells_the_end(move, tailrace):
    move.source.sql(DOGS)
    running = press_button(move.follow(*PAGE, "--lock", HELD, "--max-pause", "60s"))
    assert "under way already" in refusal(running)
    (tailrace.folder / "go").touch()
    last = await_stage(running, "cut over")
    assert last["has_ended"]
    assert outcome(running.wait()).items() <= last.items()


def test_a_table_that_differs_is_not_verified_and_the_failure_is_shown(move, tailrace, visit):
    move.source.sql(f"{DOGS}; CREATE TABLE cats (id INT PRIMARY KEY)")
    running = move.follow(*PAGE, "--lock", "true")
    page = visit(running)
    move.target.sql("UPDATE dogs SET name = 'meddled' WHERE id = 2")
    page.get_by_text("differs · 2 rows · 1 difference").wait_for()
    assert [table["state"] for table in report(running)["tables"]] == ["verified", "differs"]
    assert "1 rows differ" in refusal(running)
    running.stop()
    expect_end(page, "stopped")

    move.verify("--repair")
    running = move.start_cutover(*PAGE, "--lock", HELD, "--max-pause", "60s")
    page = visit(running.wait_for_stderr("cutting over"))
    move.target.sql("DELETE FROM dogs WHERE id = 2")
    (tailrace.folder / "go").touch()
    running.wait(1)
    expect_end(page, "failed")
    expect(page.locator("#trouble")).to_contain_text("so there was no cutover")


def test_a_pause_is_shown_with_its_cause_and_the_way_on(move, visit):
    move.source.sql(DOGS)
    running = move.follow(*PAGE, "--lock", "true")
    page = visit(running)
    move.source.session().sql("SET binlog_format = STATEMENT; UPDATE dogs SET name = 'unseen'")
    running.wait(3)
    expect_end(page, "paused")
    cause, fix = (page.inner_text(f"#trouble .{part}") for part in ("cause", "fix"))
    assert "--rescan" in fix
    running.assert_error(cause, fix=fix)


@pytest.mark.parametrize("side", ["source", "target"])
def test_with_a_server_down_requests_are_refused_and_not_kept(side, move, proxy_to, steps):
    move.source.sql(DOGS)
    port = getattr(move, side).server.port
    proxy = proxy_to(port)
    url = getattr(move, f"{side}_url")
    setattr(move, f"{side}_url", url.replace(f":{port}/", f":{proxy.port}/"))
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys:
        running = move.follow(*PAGE, "--lock", NOTE, stdin=terminal)
        os.close(terminal)
        proxy.refuse()
        assert f":{proxy.port}" in refusal(running)
        down = await_stage(running, "waiting for a server")
        assert not down["is_ready"]
        assert f":{proxy.port}" in down["error"]
        keys.write(b"\n")
        running.wait_for_stderr("not ready for a cutover")

        proxy.restore()
        running.wait_for_stderr("ready to cut over", 2)
        move.source.sql("INSERT INTO dogs VALUES (3, 'still followed')")
        move.await_target(running, "SELECT COUNT(*) FROM dogs", [(3,)])
        assert not steps()
        running.wait_for(lambda: not refusal(running), "a request to be taken")
        running.wait()
    assert steps() == ["lock"]
    move.assert_equal()


def test_a_silent_server_is_not_ready(move, steps):
    move.source.sql(DOGS)
    running = move.follow(*PAGE, "--lock", NOTE)
    os.kill(move.source.server.pid, signal.SIGSTOP)
    try:
        assert "does not answer" in refusal(running)
        assert report(running)["stage"] == "waiting for a server"
    finally:
        os.kill(move.source.server.pid, signal.SIGCONT)
    await_stage(running, "ready")
    assert not steps()


def test_a_request_ends_with_an_outage_before_the_lock(move, proxy_to, steps):
    move.source.sql(DOGS)
    proxy = proxy_to(move.source.server.port)
    move.source_url = move.source.url(port=proxy.port)
    running = move.follow(*PAGE, "--lock", NOTE)
    with move.target.session() as holder:  # The last comparison waits for it.
        holder.sql("LOCK TABLES dogs WRITE")
        press_button(running)
        proxy.refuse()
    running.wait_for_stderr("the copy goes on following")
    proxy.restore()
    assert f":{proxy.port}" in await_stage(running, "ready")["error"]
    assert not steps()
