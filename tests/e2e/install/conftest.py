import subprocess

import pytest

from harness import leave_out
from harness.process import PROGRAM


@pytest.fixture(scope="session")
def build_folder():
    if not PROGRAM.with_name("CPackConfig.cmake").exists():
        leave_out("the program's build folder")
    return PROGRAM.parent


@pytest.fixture(scope="session")
def installed(build_folder, tmp_path_factory):
    """The prefix of a `cmake --install`."""
    prefix = tmp_path_factory.mktemp("installed") / "a prefix"
    subprocess.run(["cmake", "--install", build_folder, "--prefix", prefix], check=True)
    return prefix
