"""The web page of a cluster."""

import pytest
from playwright.sync_api import expect

from harness.browser import chromium
from serve.jobs import Job


@pytest.mark.servers("mariadb")
def test_the_page_lists_the_nodes_and_all_their_jobs(nodes):
    first, second = nodes.add(), nodes.add()
    Job(first)
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{second.url}/ui/")
        chips = page.get_by_role("list", name="Nodes").get_by_role("listitem")
        texts = [f":{first.port} runs 1 job", f":{second.port} runs 0 jobs"]
        expect(chips).to_contain_text(texts, timeout=30_000)
        expect(page.locator("#total-running")).to_have_text("1 of 1")
        first.process.stop()
        expect(chips).to_contain_text([f":{second.port} runs 1 job"], timeout=30_000)
