"""The installed man page and completions."""

import contextlib
import os
import re
import shlex
import subprocess

import pytest

pytestmark = pytest.mark.xdist_group("install")

# What is typed before Tab, and what it then becomes.
COMPLETIONS = {
    "ver": "verify",
    "--vers": "--version",
    "verify --despite": "verify --despite-cutover",
    "copy --cutover a": "copy --cutover auto",
    "mirror roll": "mirror rollback",
    "adopt max": "adopt maxwell",
    "adopt debezium deb": "adopt debezium debezium.json",
    "adopt debezium --worker sett": "adopt debezium --worker settings.yaml",
    "generate z": "generate zsh",
    "serve --config sett": "serve --config settings.yaml",
    "run --archive bin": "run --archive binlogs",
    "tail sett": "tail settings.yaml",
    "tail --despite": "tail --despite",
    "copy --rate sett": "copy --rate sett",
}


def test_the_man_page_has_each_flag_under_its_command(installed, tailrace):
    page = subprocess.run(
        ["man", "--warnings", "--manpath", installed / "share/man", "tailrace"],
        env={"PATH": os.environ["PATH"], "MANWIDTH": "400", "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert not page.stderr
    _, *parts = re.split(r"^   ([\w-]+)\n", page.stdout, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    listed = tailrace.run("--help").stdout.partition("Subcommands:")[2]
    assert [*sections] == re.findall(r"^  ([\w-]+)", listed, re.MULTILINE)
    for command, section in sections.items():
        flag = r"^ +(?:-\w, ?)?(--[\w-]+)"
        options = tailrace.run(command, "--help").stdout.partition("Options:")[2]
        assert ["--help", *re.findall(flag, section, re.M)] == re.findall(flag, options, re.M)
    assert "tailrace tail [OPTION...] SOURCE [TABLE...]" in sections["tail"]
    assert "INTO 'file:///folder'" in sections["run"]


def type_into(command, lines, folder):
    """All that a shell shows on its terminal, until it exits."""
    ours, theirs = os.openpty()
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "xterm"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with (
        subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **streams),
        open(ours, "r+b", buffering=0) as terminal,
    ):
        os.close(theirs)
        terminal.write("".join(f"{line}\n" for line in [*lines, "exit"]).encode())
        shown = b""
        with contextlib.suppress(OSError):
            while more := terminal.read(1 << 16):
                shown += more
    return shown.decode()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "settings.yaml").touch()
    (tmp_path / "debezium.json").touch()
    (tmp_path / "binlogs").mkdir()
    (tmp_path / "binlogs.txt").touch()
    return tmp_path


@pytest.mark.parametrize("shell", ["bash --norc", "zsh -f"])
def test_tab_completes(shell, installed, folder):
    share = shlex.quote(str(installed / "share"))
    load = {
        "bash --norc": f"source {share}/bash-completion/completions/tailrace",
        "zsh -f": f"fpath=({share}/zsh/site-functions $fpath); autoload compinit; compinit -u -D",
    }
    echo = 'tailrace() { printf "%s<%s>\\n" ran "$*"; }'
    typed = [f"tailrace {start}\t" for start in COMPLETIONS]
    shown = type_into(shell.split(), [load[shell], echo, *typed], folder)
    assert re.findall(r"ran<(.*?)/?>", shown) == [*COMPLETIONS.values()], shown


def test_fish_completes(installed, folder):
    script = "source $argv[1]; for line in $argv[2..]; complete -C $line; echo ---; end"
    file = installed / "share/fish/vendor_completions.d/tailrace.fish"
    shown = subprocess.check_output(
        ["fish", "--no-config", "-c", script, file, *(f"tailrace {s}" for s in COMPLETIONS)],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        text=True,
    )
    for (start, end), offer in zip(COMPLETIONS.items(), shown.split("---\n")[:-1], strict=True):
        words = [line.split("\t")[0].rstrip("/") for line in offer.splitlines()]
        # It also offers words that hold the typed letters further in.
        words = [word for word in words if word.startswith(start.split()[-1])]
        assert words == ([] if start == end else [end.split()[-1]]), start
