import contextlib
from pathlib import Path

import pytest

from harness import CACHE, leave_out

_LINES = Path(__file__).with_name("releases.txt").read_text().splitlines()
RELEASES = [line for line in _LINES if line and not line.startswith("#")]


@pytest.fixture(params=RELEASES, ids=lambda commit: commit[:7])
def released(request, tailrace):
    """In a `with released():` block, `tailrace` starts a released program."""
    program = CACHE / "releases" / request.param / "tailrace"
    if not program.exists():
        leave_out(f"release {request.param[:7]} (from scripts/build-releases)")

    @contextlib.contextmanager
    def in_charge():
        todays, tailrace.program = tailrace.program, program
        yield
        tailrace.program = todays

    return in_charge
