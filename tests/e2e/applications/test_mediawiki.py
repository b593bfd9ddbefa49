"""MediaWiki, by its own installer and code: binary columns, and a MyISAM search index."""

import shutil
import subprocess
from pathlib import Path

import pytest

from applications.moving import move_under_writes, program, routes
from copying.move import MARIADB, MYSQL
from harness.installs import application_files, leave_out

EDITOR = Path(__file__).with_name("wiki_editor.php")


class Wiki:
    def __init__(self, db, folder):
        self._php = shutil.which("php") or leave_out("php")
        self._code = application_files("mediawiki", "usr/share/mediawiki")
        self._settings = folder / "LocalSettings.php"
        installer = self._code / "maintenance/install.php"
        database = ["--dbserver", f"127.0.0.1:{db.server.port}", "--dbname", db.name]
        flags = ["--dbuser", "root", "--confpath", folder, "--server", "http://127.0.0.1"]
        subprocess.run(
            [self._php, installer, *database, *flags, "--pass", "not-a-secret", "Wiki", "Admin"],
            check=True,
        )

    def editor(self, db):
        """See wiki_editor.php."""
        with open(self._settings, "a") as settings:
            print(f"$wgDBserver = '127.0.0.1:{db.server.port}';", file=settings)
        place = f"MW_INSTALL_PATH={self._code}"
        return program("env", place, self._php, EDITOR, "--conf", self._settings)


@pytest.mark.timeout(900)
@routes(quick=(MARIADB, MYSQL))
def test_mediawiki_moves_under_edits_and_runs_on_the_target(move, tailrace):
    wiki = Wiki(move.source, tailrace.folder)
    with wiki.editor(move.source) as ask:
        for number in range(1, 5):
            ask(f"edit {number}")
        move_under_writes(move, tailrace.folder, lambda number: ask(f"edit {4 + number}"))
        found = ask("search aardvark")
    assert found
    assert move.target.value("SELECT COUNT(*) FROM archive")

    with wiki.editor(move.target) as ask:
        assert ask("search aardvark") == found
        assert "<b>Zürich</b> 犬" in ask(f"read {found[0]}")
        ask("edit 1000000")
        assert "Page 1000000" in ask("search aardvark")
