"""A test that uses `lake` runs on a folder. `@in_every_lake` adds a bucket and a catalog."""

import pytest

from feed.conftest import changefeed  # noqa: F401
from harness.catalog import CatalogProxy
from lake.lakes import BucketLake, CatalogLake, FolderLake

in_every_lake = pytest.mark.parametrize("lake", ["folder", "bucket", "catalog"], indirect=True)
in_a_catalog = pytest.mark.parametrize("lake", ["catalog"], indirect=True)


@pytest.fixture
def catalog_proxy(catalog):
    """What stands between a feed and the `lake` that is a catalog."""
    with CatalogProxy(catalog.port) as proxy:
        yield proxy


@pytest.fixture
def lake(request, tmp_path):
    """Give it to `changefeed` as `into`."""
    place, fixture = getattr(request, "param", "folder"), request.getfixturevalue
    if place == "bucket":
        return BucketLake(fixture("minio").bucket())
    if place == "catalog":
        return CatalogLake(fixture("catalog"), fixture("catalog_proxy").port)
    return FolderLake(tmp_path / "lake")


@pytest.fixture
def another_lake(tmp_path):
    return FolderLake(tmp_path / "another")
