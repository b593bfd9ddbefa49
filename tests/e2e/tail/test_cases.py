"""Each script in cases/, replayed from `tail`, must give exactly what SELECT gives.

A script's statements end with a semicolon at the end of a line. Comment lines may say:

    -- servers: mysql mariadb      where it runs; also one version, such as mysql-9
    -- globals: name=value ...     server settings while it runs
"""

import re
import shutil
from pathlib import Path

import pytest

from harness import KINDS, ROOT
from harness.installs import flavor_of
from tail.judging import DEFAULT_METADATA, judge_afterwards, judge_live

FUZZ_SEEDS = ROOT / "build/fuzz-seeds/binlog_fuzz"
LARGEST_SEED_BYTES = 64 << 10


class Case:
    def __init__(self, path):
        self.name = path.stem
        text = path.read_text(encoding="utf-8")
        header = dict(re.findall(r"^-- (servers|globals): (.*)$", text, re.MULTILINE))
        self.kinds = [k for k in KINDS if {k, flavor_of(k)} & set(header["servers"].split())]
        self.globals = {
            name: int(value) if value.isdigit() else value
            for name, value in re.findall(r"(\w+)=(\S+)", header.get("globals", ""))
        }
        code = re.sub(r"^-- .*\n", "", text, flags=re.MULTILINE)
        self.statements = [part.strip() for part in code.split(";\n") if part.strip()]


CASES = [Case(path) for path in sorted((Path(__file__).parents[1] / "cases").glob("*.sql"))]

every_case = pytest.mark.parametrize(
    ("case", "kind"),
    [pytest.param(case, kind, id=f"{case.name}-{kind}") for case in CASES for kind in case.kinds],
)


@every_case
def test_with_full_metadata(case, db, tailrace, set_global):
    set_global(**case.globals)
    binlog = db.server.rotate()
    judge_afterwards(tailrace, db, case.statements)

    if binlog.stat().st_size <= LARGEST_SEED_BYTES:
        FUZZ_SEEDS.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(binlog, FUZZ_SEEDS / f"{case.name}-{db.server.kind}")


@every_case
def test_with_default_metadata(case, db, tailrace, set_global):
    set_global(binlog_row_metadata=DEFAULT_METADATA[db.server.flavor], **case.globals)
    judge_live(tailrace, db, case.statements)


@pytest.mark.long
@every_case
def test_with_default_metadata_afterwards(case, db, tailrace, set_global):
    set_global(binlog_row_metadata=DEFAULT_METADATA[db.server.flavor], **case.globals)
    judge_afterwards(tailrace, db, case.statements)
