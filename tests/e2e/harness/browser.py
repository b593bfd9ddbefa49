"""Headless Chromium, for the web page."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

from harness.installs import leave_out


@contextlib.contextmanager
def chromium():
    """Gives a Playwright browser that can reach nothing but this machine's loopback."""
    program = shutil.which("chromium") or leave_out("chromium")
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)
