import pytest

from feed.changefeed import Changefeed
from feed.destinations import Folder


@pytest.fixture
def changefeed(tailrace, tmp_path):
    """changefeed(db, *options): with a new store, and a new folder unless `into` is given."""
    made = []

    def make(db, *options, into=None, **more):
        into = into or Folder(tmp_path / f"out{len(made)}")
        made.append(Changefeed(tailrace, db.url(), into, options, **more))
        made[-1].store = tmp_path / f"store{len(made)}.db"
        return made[-1]

    yield make
    for feed in made:
        feed.assert_store_has_no_secret()
