"""The web page in Chromium, against a real server."""

import json
import re

import pytest
from playwright.sync_api import expect

from harness import PASSWORD, quote_name, wait_until
from harness.browser import chromium
from harness.minio import Minio
from leaks.uris import malformed_uris, well_formed_uris
from serve.family import SLOW, make_family

pytestmark = pytest.mark.servers("mariadb")
expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)>"
ODD_TABLE = MARKUP + "`'*"
ODD = quote_name(ODD_TABLE)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """visit(serving, "#/new"): the page. Each test thereby checks what must never happen in it.

    `failures` matches the requests that the test makes fail, which Chromium logs.
    """
    context = browser.new_context()
    faults = []

    def open_page(serving, view="", failures=None):
        def on_console(message):
            is_meant = failures and re.match(f"Failed to load resource.*{failures}", message.text)
            if message.type in ("error", "warning") and not is_meant:
                faults.append(message.text)

        def on_request(request):
            if not request.url.startswith(serving.url + "/"):
                faults.append(request.url)

        page = context.new_page()
        page.on("console", on_console)
        page.on("request", on_request)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.goto(f"{serving.url}/ui/{view}")
        return page

    with context:
        yield open_page
        for page in context.pages:
            assert page.locator("body img").count() == 1, "text became markup"
            assert PASSWORD not in page.content()
    assert not faults


@pytest.fixture
def serving(db, serve):
    db.sql("CREATE TABLE dogs (id INT PRIMARY KEY, name TEXT); INSERT INTO dogs VALUES (1, 'Rex')")
    return serve(db.url())


def create(serving, table="dogs", options="initial_scan = 'no'"):
    folder = f"nodelocal://1/feed{len(serving.jobs())}"
    options += ", min_checkpoint_frequency = '50ms'"
    return serving.create(f"CREATE CHANGEFEED FOR {table} INTO '{folder}' WITH {options}")


def card_of(page, job):
    return page.get_by_role("article", name=f"Job {job}", exact=True)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def delivered(folder):
    files = sorted(folder.rglob("*.ndjson"))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def watch(page, table):
    page.get_by_role("combobox", name="Table").select_option(label=table)
    button(page, "Watch").click()
    expect(page.locator("#live-state")).to_have_text("Watching")
    return page.locator("#changes tbody tr")


def test_pause_resume_and_cancel_by_keyboard(serving, visit):
    job = create(serving)
    page = visit(serving)
    card = card_of(page, job)
    expect(page.locator("#total-running")).to_have_text("1 of 1")
    expect(page.locator("#sources")).to_contain_text("is up")

    button(card, "Pause").focus()
    for status, label in [("paused", "Resume"), ("running", "Pause")]:
        page.keyboard.press("Enter")
        expect(card.locator(".status")).to_have_text(status)
        expect(button(card, label)).to_be_focused()
        expect(button(card, label)).to_be_enabled()
        assert serving.job(job)["status"] == status

    page.keyboard.press("Tab")
    for way_back in ["Escape", "Enter"]:
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("cannot be resumed")
        page.keyboard.press(way_back)
        expect(button(card, "Cancel")).to_be_focused()
    assert serving.job(job)["status"] == "running"

    for key in ["Enter", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(card.locator(".status")).to_have_text("canceled")
    expect(card.get_by_role("button")).to_have_count(0)
    expect(card.get_by_role("link")).to_be_focused()


def test_a_gap_offers_rescan_or_skip_and_its_error_stays_text(db, serving, visit):
    db.sql(f"CREATE TABLE {ODD} (id INT PRIMARY KEY)")
    jobs = rescanned, skipped = create(serving, ODD), create(serving, ODD)
    db.sql(f"TRUNCATE {ODD}; INSERT INTO {ODD} VALUES (7)")
    reports = [serving.wait_for_status(job, "paused") for job in jobs]
    page = visit(serving)
    expect(page.locator("#total-troubled")).to_have_text("2")
    for report in reports:
        card = card_of(page, report["id"])
        expect(card.get_by_role("link")).to_contain_text(MARKUP)
        expect(card.locator(".cause")).to_contain_text(MARKUP)
        expect(card.locator(".fix")).to_have_text(report["fix"])
        expect(card.get_by_role("button")).to_have_text(["Cancel", "Rescan", "Skip"])

    button(card_of(page, rescanned), "Rescan").click()
    button(card_of(page, skipped), "Skip").click()
    expect(page.get_by_role("dialog")).to_contain_text("never reaches the sink")
    button(page, "Skip the gap").click()
    expect(page.locator("#total-troubled")).to_have_text("0")
    for job, word in [(rescanned, "rescan"), (skipped, "skip")]:
        report = serving.wait_for_job(job, lambda job: job["decisions"])
        assert word in report["decisions"][0]
    card_of(page, skipped).get_by_role("link").click()
    expect(page.locator(".facts")).to_contain_text(report["decisions"][0])


def test_the_index_of_cascades(db, serving, visit):
    make_family(db)
    job = create(serving, "child", ", ".join(["initial_scan = 'no'", *SLOW]))
    page = visit(serving, f"#/jobs/{job}")
    card = card_of(page, job)
    expect(card).to_contain_text(f"Building the index of cascades for {db.name}.child.")
    expect(card.locator(".status")).to_have_text("running")
    expect(card.get_by_role("progressbar")).to_have_count(0)
    expect(page.locator(".facts")).to_contain_text("B; 0 rows delivered")
    db.sql("DELETE FROM parent WHERE id = 1")
    expect(card.locator(".cause")).to_contain_text("not built yet")
    expect(card.get_by_role("button")).to_have_text(["Cancel", "Rescan", "Skip"])
    expect(card).not_to_contain_text("Building")

    page = visit(serving, "#/new")
    page.get_by_label("child", exact=True).check()
    page.get_by_label("Folder name").fill("other")
    page.get_by_label("What to deliver").select_option("no")
    page.get_by_label("Rows that foreign keys").select_option("gap")
    expect(page.locator("#statement")).to_contain_text("on_cascade = 'gap'")
    page.get_by_label("Rows that foreign keys").select_option("")
    button(page, "Create feed").click()
    expect(page.get_by_text("starts without a scan. So it pauses")).to_be_visible()


def test_polling_keeps_focus_and_selection_while_jobs_change_places(serving, visit):
    oldest, middle, newest = (create(serving) for _ in range(3))
    page = visit(serving)
    route = card_of(page, oldest).locator(".hint")
    route.select_text()
    button(card_of(page, middle), "Pause").focus()
    assert page.evaluate("getSelection().toString()") == route.text_content()

    serving.sql(f"CANCEL JOB {newest}")
    expect(page.get_by_role("article").last).to_contain_text(f"Job {newest} ")
    assert page.evaluate("getSelection().toString()") == route.text_content()
    expect(button(card_of(page, middle), "Pause")).to_be_focused()


def test_many_jobs_can_be_filtered(serving, visit):
    jobs = [create(serving) for _ in range(7)]
    page = visit(serving)
    page.get_by_label("Filter jobs").fill("DOGS feed3")
    expect(page.get_by_role("article")).to_contain_text([f"Job {jobs[3]} "])
    expect(page.get_by_role("article")).to_have_count(1)
    page.get_by_label("Filter jobs").fill("cats")
    expect(page.get_by_text("No job matches")).to_be_visible()


def test_a_scan_shows_progress_and_charts_that_can_be_read(db, serving, visit):
    db.sql("INSERT INTO dogs SELECT seq, 'a' FROM seq_2_to_20000; ANALYZE TABLE dogs")
    job = create(serving, options="scan_rate = 200, scan_chunk_rows = 50")
    page = visit(serving)
    card = card_of(page, job)
    expect(card.locator(".status")).to_have_text("scanning")
    expect(card.locator(".scan")).to_contain_text(re.compile(r"dogs: [1-9][\d,]* of about [\d,]+"))
    assert 0 < card.get_by_role("progressbar").evaluate("bar => bar.value") < 1
    expect(card.locator(".line").last).to_have_attribute(
        "points", re.compile(r"^[\d., ]+ [\d.,]+$")
    )

    card.get_by_role("link").click()
    expect(page.locator("#job pre")).to_have_text(serving.job(job)["description"])
    lag, rate = (page.get_by_role("group", name=name) for name in ["Lag over", "Throughput over"])
    expect(lag).to_contain_text(re.compile(r"0 s.*\d\d:\d\d:\d\d"))
    rate.hover(position={"x": rate.bounding_box()["width"] - 5, "y": 50})
    expect(rate.locator("output")).to_have_text(re.compile(r"^[1-9][\d.]* rows/s at [\d:]{8}$"))
    lag.press("Home")
    first = lag.locator("output").text_content()
    assert re.fullmatch(r"[\d.]+ m?s at [\d:]{8}", first)
    lag.press("ArrowRight")
    expect(lag.locator("output")).not_to_have_text(first)

    page.goto(f"{serving.url}/ui/#/jobs/{job + 1}")
    expect(page.get_by_text("There is no such job")).to_be_visible()


def test_the_form_creates_a_feed_from_odd_text(db, serving, visit):
    db.sql(f"CREATE TABLE {ODD} (id INT PRIMARY KEY, `it's` INT); INSERT INTO {ODD} VALUES (1, 2)")
    page = visit(serving, failures="status of 4")
    expect(page.get_by_text("No changefeeds yet")).to_be_visible()
    page.get_by_role("link", name="Create a feed").click()
    folder = "o'; brien? 100%"
    page.get_by_label("Folder name").fill(folder)
    button(page, "Create feed").click()
    expect(page.get_by_role("alert")).to_contain_text("No table is chosen")

    page.get_by_label("Find a table").fill(f"{db.name}.<IMG")
    expect(page.get_by_label("dogs")).to_have_count(0)
    page.get_by_label(ODD_TABLE, exact=True).check()
    page.get_by_label("Columns to leave out").fill("`it's`")
    page.get_by_label("The row as it was").check()
    page.get_by_label("Write files").fill(MARKUP)
    expect(page.locator("#statement")).to_contain_text(f"FOR TABLE {db.name}.{ODD}")
    button(page, "Create feed").click()
    expect(page.get_by_role("alert")).to_contain_text("min_checkpoint_frequency")

    page.get_by_label("Write files").fill("50ms")
    page.keyboard.press("Enter")
    expect(page.locator("#job .job")).to_contain_text(MARKUP)
    messages = wait_until(lambda: delivered(serving.io_dir / folder), "the scan")
    assert messages == [{"after": {"id": 1}, "before": None, "key": [1]}]


def test_the_form_exports_a_database_of_another_source_to_s3(db, serve, visit):
    db.sql("CREATE TABLE dogs (id INT PRIMARY KEY); INSERT INTO dogs VALUES (1)")
    serving = serve(db.server.url())
    serving.sql(f"CREATE EXTERNAL CONNECTION second AS '{db.url()}'")
    page = visit(serving, "#/new")
    statement = page.locator("#statement")
    page.get_by_role("combobox", name="Source").select_option("second")
    page.get_by_label(f"{db.name} all its tables").check()
    page.get_by_label("Commit time").check()
    page.get_by_label("What to deliver").select_option("only")
    page.get_by_label("Format").select_option("csv")
    page.get_by_label("Compression").select_option("gzip")

    page.get_by_label("Any URI").check()
    page.get_by_label("Sink URI").fill(f"s3://u:{PASSWORD}@b?AUTH=specified&Key=a&{PASSWORD}")
    expect(statement).to_contain_text("'s3://u:redacted@b?AUTH=specified&Key=redacted&redacted'")

    with Minio() as minio:
        bucket = minio.bucket()
        page.get_by_label("S3 bucket").check()
        page.get_by_label("Bucket and prefix").fill(f"{bucket.name}/out")
        page.get_by_label("Endpoint").fill(minio.endpoint)
        expect(statement).to_contain_text("AUTH=implicit")
        page.get_by_label("Access key id").fill(minio.key_id)
        page.get_by_label("Secret access key").fill(minio.secret)
        expect(statement).to_contain_text(f"FOR TABLE {db.name}.* INTO 's3://{bucket.name}/out?")
        expect(statement).to_contain_text("AWS_SECRET_ACCESS_KEY=redacted&")
        expect(statement).to_contain_text("WITH source = 'second', initial_scan = 'only', format")
        button(page, "Create feed").click()
        expect(page.locator("#job .status")).to_have_text("succeeded")
        [written] = bucket.keys("out/")
    assert written.endswith(".csv.gz")
    assert page.get_by_label("Secret access key").input_value() == ""


def test_a_uri_in_the_wrong_field_or_malformed_shows_no_secret(db, serving, visit):
    page = visit(serving, "#/new", failures="status of 400")
    page.get_by_label(f"{db.name} all its tables").check()
    for kind, field in [("Folder", "Folder name"), ("S3 bucket", "Bucket and prefix")]:
        page.get_by_role("radio", name=kind).check()
        for uri in malformed_uris(1) + well_formed_uris(1):
            page.get_by_label(field).fill(uri)
            assert PASSWORD not in page.locator("#statement").text_content()
        button(page, "Create feed").click()
        expect(page.locator("#feed-problem")).to_contain_text("looks like a URI")
    assert not serving.jobs()

    page.get_by_label("Bucket and prefix").fill("s3://lake/day=1")
    for field in ["Endpoint", "Region", "Access key id", "Sink URI"]:
        if field == "Sink URI":
            page.get_by_label("Any URI").check()
        for uri in malformed_uris(1) + well_formed_uris(1):
            page.get_by_label(field).fill(uri)
            assert PASSWORD not in page.locator("#statement").text_content()
    for uri in ["kafka://a:9092,b:9092", "file:///a/day=1", "mysql://u@[::1]:3306/db"]:
        page.get_by_label("Sink URI").fill(uri)
        expect(page.locator("#statement")).to_contain_text(f"INTO '{uri}'")


def test_live_changes_are_exact_and_stay_text(db, serving, visit):
    columns = f"id BIGINT UNSIGNED PRIMARY KEY, j JSON, price DECIMAL(30, 4), {ODD} TEXT"
    db.sql(f"CREATE TABLE {ODD} ({columns}); INSERT INTO {ODD} (id) VALUES (1)")
    page = visit(serving, "#/live")
    rows = watch(page, f"{db.name}.{ODD_TABLE}")
    expect(page.get_by_text("Waiting for a change")).to_be_visible()

    key, price = str(2**64 - 1), "12345678901234567890.1000"
    text, document = MARKUP + '\\", "é": {', '{"a": [9007199254740993, {"b": "}"}]}'
    db.sql(f"INSERT INTO {ODD} VALUES (%s, %s, %s, %s)", [key, document, price, text])
    db.sql(f"UPDATE {ODD} SET price = price + 0.0001 WHERE id > 1; DELETE FROM {ODD} WHERE id = 1")
    expect(rows).to_have_count(3)
    header = ["Time", "Change", "Key", ODD_TABLE, "id", "j", "price"]
    expect(page.locator("#changes th")).to_have_text(header)
    assert [row.locator("td").all_text_contents()[1:] for row in rows.all()] == [
        ["delete", "[1]", "NULL", "1", "NULL", "NULL"],
        ["update", f"[{key}]", text, key, document, f"{price} {price[:-1]}1"],
        ["insert", f"[{key}]", text, key, document, price],
    ]
    expect(page.locator(".changed ins")).to_have_text([price[:-1] + "1"])


def test_live_changes_show_a_gap_among_the_rows(db, serving, visit):
    page = visit(serving, "#/live")
    rows = watch(page, f"{db.name}.dogs")
    db.sql("TRUNCATE dogs; INSERT INTO dogs VALUES (7, 'Rex')")
    expect(rows).to_have_count(2)
    assert [row.locator("td").all_text_contents()[1:3] for row in rows.all()] == [
        ["insert", "[7]"],
        ["gap", "truncate: rows not shown"],
    ]


def test_live_changes_are_bounded_and_follow_new_columns(db, serving, visit):
    page = visit(serving, "#/live")
    rows = watch(page, f"{db.name}.dogs")
    db.sql("INSERT INTO dogs SELECT seq, REPEAT('é', 600) FROM seq_2_to_3000")
    expect(page.locator("#live-count")).to_contain_text("2,999 changes")
    db.sql("ALTER TABLE dogs ADD age INT; INSERT INTO dogs VALUES (0, '', 3)")
    expect(rows.first.locator("td")).to_contain_text(["insert", "[0]", "0", "empty", "3"])
    expect(rows).to_have_count(200)
    expect(rows.nth(1)).to_contain_text("é" * 500 + " and 100 more characters")

    button(page, "Clear").click()
    expect(rows).to_have_count(0)
    with page.expect_event("requestfailed"):
        button(page, "Stop").click()
    expect(page.locator("#live-state")).to_have_text("Stopped")
    watch(page, f"{db.name}.dogs")
    with page.expect_event("requestfailed"):
        page.get_by_role("link", name="Jobs").click()


def test_it_asks_for_the_token(db, serve, visit):
    page = visit(serve(db.url(), env={"TAILRACE_TOKEN": PASSWORD}), "#/new", "status of 401")
    page.get_by_label("Token", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The server refused that token.")
    page.get_by_label("Token", exact=True).fill(PASSWORD)
    button(page, "Continue").click()
    expect(page.get_by_role("combobox", name="Source")).to_have_value("default")
    page.reload()
    expect(page.get_by_role("combobox", name="Source")).to_have_value("default")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_it_says_when_the_server_is_gone_and_recovers(db, serving, visit):
    page = visit(serving, "#/live", failures="net::ERR_")
    watch(page, f"{db.name}.dogs")
    serving.process.kill()
    expect(page.locator("#live-problem")).to_contain_text("cannot be reached")
    expect(page.locator("#live-state")).to_have_text("Stopped")
    page.get_by_role("link", name="Jobs").click()
    expect(page.locator("#offline")).to_contain_text("cannot be reached")
    serving.start()
    expect(page.locator("#offline")).to_be_hidden()


def test_a_missing_or_unreachable_source_is_explained(serve, closed_port, visit):
    page = visit(serve(), "#/new")
    expect(page.get_by_role("alert")).to_contain_text("CREATE EXTERNAL CONNECTION")
    page = visit(serve(f"mysql://u:{PASSWORD}@127.0.0.1:{closed_port}"))
    expect(page.locator("#sources")).to_have_text(f"default at 127.0.0.1:{closed_port} is down")
    expect(page.locator("#source-problems")).to_contain_text(str(closed_port))


def test_the_theme_follows_the_system_until_it_is_switched(serve, visit):
    page = visit(serve())
    root = page.locator("html")
    light, dark = "rgb(244, 246, 248)", "rgb(14, 20, 24)"
    expect(root).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(root).to_have_css("background-color", dark)
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(root).to_have_css("background-color", light)


def test_every_view_fits_a_phone(db, serving, visit):
    name = "long" * 16
    db.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY, {name} TEXT)")
    job = create(serving, name)
    db.sql(f"TRUNCATE {name}")
    serving.wait_for_status(job, "paused")
    page = visit(serving)
    page.set_viewport_size({"width": 340, "height": 700})

    def assert_fits(content):
        expect(content).to_be_visible()
        assert page.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")

    assert_fits(button(page, "Rescan"))
    card_of(page, job).get_by_role("link").click()
    assert_fits(page.locator(".facts"))
    page.get_by_role("link", name="New feed").click()
    assert_fits(page.get_by_role("checkbox", name=name))
    page.get_by_role("link", name="Live changes").click()
    rows = watch(page, f"{db.name}.{name}")
    db.sql(f"INSERT INTO {name} VALUES (1, '{name}')")
    assert_fits(rows)
