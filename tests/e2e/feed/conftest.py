import pytest

from feed.changefeed import DOGS, Changefeed
from feed.destinations import Folder, Prefix
from harness.http_proxy import HttpProxy
from harness.minio import Minio


@pytest.fixture(scope="session")
def minio():
    with Minio() as running:
        yield running


@pytest.fixture
def prefix(minio):
    return Prefix(minio.bucket())


@pytest.fixture
def s3_proxy(minio):
    with HttpProxy(minio.port) as proxy:
        yield proxy


@pytest.fixture
def dogs(db):
    """`db`, with two rows in its table `dogs`."""
    db.sql(DOGS)
    return db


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
